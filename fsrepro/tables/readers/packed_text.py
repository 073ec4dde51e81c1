"""Store the rows of a large text file in flat buffers, and parse its plain numbers with Polars."""

import io
from array import array
from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
import polars as pl

from fsrepro.tables.readers.cells import WHITESPACE, normalize_cell
from fsrepro.tables.readers.grid import CellStore, Grid, NumberFormat
from fsrepro.tables.readers.limits import check_shape
from fsrepro.tables.readers.numbers import AMBIGUOUS_NUMBER, PLAIN_NUMBER

_BATCH_CELLS = 250_000  # cells per Polars call, which bounds the temporary memory; a heuristic
_DELIMITER = "\0"  # `read_text` rejects a file that contains it


def pack_rows(numbered_rows: Iterable[tuple[int, list[str]]], empty_rows: dict[int, int]) -> Grid:
    """Store the cells that `collect_rows` would, with no object for each, and fill `empty_rows`."""
    lines, widths = array("q"), array("q")
    text, ends, numbers, formats = (io.BytesIO() for _ in range(4))
    ends.write(np.uint32(0).tobytes())
    for batch in _iter_batches(numbered_rows, lines, widths, empty_rows):
        cells = pl.Series([batch]).str.split(_DELIMITER).explode()
        batch_ends = text.tell() + (cells.str.len_bytes() + 1).cum_sum()
        ends.write(batch_ends.to_numpy().astype("u4").data)
        text.write(f"{batch}{_DELIMITER}".encode())
        for buffer, values in zip((numbers, formats), _parse_plain_numbers(cells), strict=True):
            buffer.write(values.data)
    data, offsets = text.getvalue(), np.frombuffer(ends.getvalue(), np.uint32)

    def get_cells(indices: np.ndarray) -> np.ndarray:
        spans = zip(offsets[indices].tolist(), (offsets[indices + 1] - 1).tolist(), strict=True)
        codes, unique = pd.factorize(np.array([data[i:j] for i, j in spans], dtype=object))
        return np.array([normalize_cell(cell.decode()) for cell in unique], dtype=object)[codes]

    store = CellStore(
        np.frombuffer(formats.getvalue(), np.int8), np.frombuffer(numbers.getvalue()), get_cells
    )
    return Grid.from_store(store, np.array(lines), np.array(widths))


def _iter_batches(
    numbered_rows: Iterable[tuple[int, list[str]]],
    lines: array,
    widths: array,
    empty_rows: dict[int, int],
) -> Iterator[str]:
    """Yield the joined cells of the non-empty rows, and append each row to `lines` and `widths`."""
    batch, batch_cells, total_cells = [], 0, 0
    for line, cells in numbered_rows:
        joined = _DELIMITER.join(cells)
        if not joined or WHITESPACE.fullmatch(joined):
            empty_rows[line] = len(cells)
            continue
        batch.append(joined)
        lines.append(line)
        widths.append(len(cells))
        batch_cells += len(cells)
        if batch_cells > _BATCH_CELLS:
            total_cells += batch_cells
            check_shape(len(lines), total_cells // len(lines))
            yield _DELIMITER.join(batch)
            batch, batch_cells = [], 0
    yield _DELIMITER.join([*batch, ""])


def _parse_plain_numbers(cells: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's value, reading a point or comma as the decimal mark, and its format.

    Any other cell is UNPARSED, and left to `parse_number`.
    """
    cells = cells.str.strip_chars_end(" ")
    has_point, has_comma = (cells.str.contains(mark, literal=True).to_numpy() for mark in ".,")
    normalized = cells.str.replace(",", ".", literal=True) if has_comma.any() else cells
    numbers = normalized.cast(pl.Float64, strict=False).to_numpy()
    is_parsed = cells.str.contains(PLAIN_NUMBER).to_numpy() & np.isfinite(numbers)
    is_ambiguous = cells.str.contains(AMBIGUOUS_NUMBER).to_numpy()
    if is_ambiguous.any():  # 1000 * 1.234e-9 would be rounded twice
        is_parsed &= ~(is_ambiguous & cells.str.contains("[eE]").to_numpy())
    masks = {
        NumberFormat.UNPARSED: ~is_parsed,
        NumberFormat.COMMA_OR_THOUSANDS: is_ambiguous & has_comma,
        NumberFormat.POINT_OR_THOUSANDS: is_ambiguous,
        NumberFormat.COMMA: has_comma,
        NumberFormat.POINT: has_point,
    }
    formats = np.select(list(masks.values()), list(masks), NumberFormat.NO_MARK)
    return numbers, formats.astype(np.int8)
