"""Size limits, which reject a file before it can exhaust the memory."""

from fsrepro.tables.messages import build_error

# Round numbers, listed in docs/command.md.
MAX_BYTES = 1_000_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 50_000_000
HEAD_ROWS = 50  # rows inspected to find the separator, the sheet and the header; a heuristic


def check_limit(count: int, limit: int, unit: str, margin: int = 0) -> None:
    """Raise an error if `count` exceeds `limit` by more than `margin`."""
    if count > limit + margin:
        raise build_error("limit_exceeded", limit=limit, unit=unit)


def check_shape(n_rows: int, n_columns: int) -> None:
    """Check the limits with a margin for titles. They apply exactly once the header is known."""
    check_limit(n_columns, MAX_COLUMNS, "columns", margin=HEAD_ROWS)
    check_limit(n_rows, MAX_ROWS, "rows", margin=HEAD_ROWS)
    check_limit(n_rows * n_columns, MAX_CELLS, "cells", margin=HEAD_ROWS * n_columns)
