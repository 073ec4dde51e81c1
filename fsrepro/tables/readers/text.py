"""Read a delimited text file, such as CSV or TSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import IO

import numpy as np

from fsrepro.tables.messages import build_diagnostic, build_error
from fsrepro.tables.readers.cells import TablePredicate, collect_rows
from fsrepro.tables.readers.decoding import Decoder, describe_encoding
from fsrepro.tables.readers.grid import Grid, RawSheet
from fsrepro.tables.readers.limits import (
    HEAD_ROWS,
    MAX_BYTES,
    MAX_CELLS,
    MAX_COLUMNS,
    MAX_ROWS,
    check_limit,
)
lazy from fsrepro.tables.readers.packed_text import pack_rows

MAX_LINE_BYTES = 5_000_000  # 50 bytes for each of MAX_COLUMNS cells
# The size from which bulk parsing saves more time than importing Polars costs.
MIN_PACKED_BYTES = 300_000
# In a tie the earlier wins: commas also occur inside numbers, and spaces inside any value.
SEPARATORS = "\t;,| "
_NO_SEPARATOR = "\0"  # for a file of one column; `_iter_lines` rejects a file that contains it
_SAMPLE_LENGTH = 2_000_000  # characters, which hold the first rows of even the widest table
_CHUNK_SIZE = 2**20  # bounds the temporary memory; a convention
_COMMENT_OR_BLANK = re.compile(r"(#.*|[ \t]*)\n")
_LINE_END = re.compile(r"\r\n?|\n|\z")


def read_text(file: IO[bytes], is_table: TablePredicate, decoder: Decoder) -> RawSheet:
    """Decode a seekable file, detect its separator, and split it into rows."""
    size = _check_file_size(file)
    file.seek(0)
    text, encoding = decoder.decode_bytes(file.read())
    lines, notes = _iter_lines(text), describe_encoding(encoding)
    del text  # a large file's text is freed once its lines are read
    preamble: list[str] = []
    sample_lines: list[str] = []
    sample_length = 0
    for line in lines:
        if not sample_lines and _COMMENT_OR_BLANK.fullmatch(line):
            preamble.append(line)
            continue
        sample_lines.append(line)
        sample_length += len(line)
        if sample_length - len(sample_lines[0]) > _SAMPLE_LENGTH:
            break
    sample = "".join(sample_lines)
    start, separator = _locate_table(preamble, sample, is_table)
    if any(map(str.strip, preamble[:start])):
        notes.append(build_diagnostic("leading_comments_skipped"))
    rows = _split_lines(chain(["\n"] * start, preamble[start:], sample_lines, lines), separator)
    empty_rows: dict[int, int] = {}
    if size < MIN_PACKED_BYTES:
        all_rows = dict(rows)
        nonempty_rows = collect_rows(all_rows.items())
        empty_rows = {n: len(cells) for n, cells in all_rows.items() if n not in nonempty_rows}
        grid = Grid.from_rows(nonempty_rows)
    else:
        grid = pack_rows(rows, empty_rows)
    return RawSheet(grid, separator, sample.startswith('"'), notes=notes, empty_rows=empty_rows)


def _locate_table(preamble: list[str], sample: str, is_table: TablePredicate) -> tuple[int, str]:
    """Return the index of the table's first line, and its separator.

    `preamble` has the leading lines that are blank or start with #, and `sample` the next ones.
    """
    separator, has_header = _detect_separator(sample, is_table)
    indices = [index for index, line in enumerate(preamble) if line.strip()]
    # The header may start with #, as NumPy writes it, and so may the records below it.
    for index in [] if has_header else indices[:HEAD_ROWS]:
        candidate, is_header = _detect_separator(preamble[index], is_table)
        if is_header and candidate != " ":
            return index, candidate
    if indices and (
        _measure_width(preamble[indices[-1]], separator) == _measure_width(sample, separator)
        or not sample
    ):
        return indices[-1], separator
    return len(preamble), separator


def _check_file_size(file: IO[bytes]) -> int:
    """Return the size in bytes. Check the limits chunk by chunk, so as not to load a huge file."""
    size, line_length, break_count, row_count, first_chunk = 0, 0, 0, 0, b""
    cell_counts: Counter[str] = Counter()
    while chunk := file.read(_CHUNK_SIZE):
        size, first_chunk = size + len(chunk), first_chunk or chunk
        check_limit(size, MAX_BYTES, "bytes")
        codes = np.frombuffer(chunk.replace(b"\0", b""), np.uint8)  # UTF-16 pads ASCII with NUL
        is_break = (codes == ord("\n")) | (codes == ord("\r"))
        last_break = max(chunk.rfind(b"\n"), chunk.rfind(b"\r"))
        line_length = line_length + len(chunk) if last_break < 0 else len(chunk) - last_break
        check_limit(line_length, MAX_LINE_BYTES, "bytes on one line")
        break_count += int(np.count_nonzero(is_break))
        check_limit(break_count, 4 * MAX_ROWS, "line breaks")
        # Empty lines and cells are not counted. The exact limits apply later.
        row_count += int(np.count_nonzero(is_break[1:] > is_break[:-1]))
        check_limit(row_count, MAX_ROWS, "rows", margin=HEAD_ROWS)
        for separator in SEPARATORS:
            if separator.encode() in chunk:
                ends_cell = is_break | (codes == ord(separator))
                cell_counts[separator] += int(np.count_nonzero(ends_cell[1:] > ends_cell[:-1]))
    if max(cell_counts.values(), default=0) > MAX_CELLS:
        separator, _ = _detect_separator(first_chunk.decode("latin-1"), lambda head: False)
        check_limit(cell_counts[separator], MAX_CELLS, "cells", margin=MAX_COLUMNS)
    return size


def _iter_lines(text: str) -> Iterator[str]:
    """Yield lines with universal newlines, in chunks, since StringIO takes 4 bytes a character."""
    if "\0" in text:
        raise build_error("nul_bytes")
    start = 0
    while start < len(text):
        end = next(_LINE_END.finditer(text, start + _CHUNK_SIZE)).end()
        yield from io.StringIO(text[start:end], newline=None)
        start = end


def _detect_separator(sample: str, is_table: TablePredicate) -> tuple[str, bool]:
    """Return the separator, and whether it gives a header that satisfies `is_table`."""
    # csv.Sniffer is no substitute: titles and decimal commas mislead it.
    scores = {separator: _score_separator(sample, separator, is_table) for separator in SEPARATORS}
    separator = max(scores, key=scores.__getitem__)
    has_header = scores[separator][0]
    if separator == " " or not has_header:
        head = collect_rows(_split_first_rows(sample, _NO_SEPARATOR)[:HEAD_ROWS])
        # Under a header of one column, spaces and commas are part of the values.
        rows = islice(head.items(), 1 if has_header else None)
        if any(is_table({line: cells}) for line, cells in rows):
            return _NO_SEPARATOR, True
    return separator, has_header


def _score_separator(text: str, separator: str, is_table: TablePredicate) -> tuple[bool, bool, int]:
    """Score by whether the split satisfies `is_table`, then by the number of equally wide rows."""
    rows = _split_first_rows(text, separator)
    width_counts = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    modal_count = max(width_counts.values(), default=0)
    is_regular = 2 * modal_count > sum(bool(cells) for _, cells in rows)
    head = collect_rows(rows[:HEAD_ROWS] if is_regular else [])
    # Unless it satisfies `is_table`, a space wins only if no other separator splits any row.
    return bool(head and is_table(head)), separator != " " and modal_count > 0, modal_count


def _split_lines(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the first line number and the cells of each row."""
    # Strict, or an unclosed quote would consume the rest of the file.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise build_error("malformed_csv", line=line, cause=str(error)) from None


def _split_first_rows(text: str, separator: str) -> list[tuple[int, list[str]]]:
    """Split the first rows, up to any that is malformed."""
    rows: list[tuple[int, list[str]]] = []
    with suppress(ValueError):
        rows.extend(islice(_split_lines(io.StringIO(text, None), separator), 4 * HEAD_ROWS))
    return rows


def _measure_width(text: str, separator: str) -> int | None:
    """Return the number of cells in the first row, or None if it is absent or malformed."""
    return next((len(cells) for _, cells in _split_first_rows(text, separator)), None)
