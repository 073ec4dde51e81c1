"""Large files read the same as small ones, and oversized files are rejected before loading."""

import gzip
import tracemalloc

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fsrepro.tables import AmbiguousTableError, read_study
from fsrepro.tables.checks import similarity
from fsrepro.tables.readers import limits, text

CELLS = st.sampled_from(
    ["1", "007", "-0", "+2", "1.50", "1.5", "2,5", "1.234", "-1,234", "0.123", "1e3", "1.234e2"]
    + ["1e999", "-999", "-999,0", "1.234.567", "9007199254740993", " 3 ", "", "NA", "-", "<5"]
    + ["10³", "5%", "3a", "word", "#DIV/0!", "1:30:00"]
) | st.floats(allow_nan=False).map(repr)
OPTIONS = [{}, {"decimal": ","}, {"decimal": "."}, {"categorical": ["a"]}]
OPTIONS += [{"missing": ["-999", "1234", "word"]}]


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(CELLS, min_size=2, max_size=5), st.sampled_from(OPTIONS), st.booleans())
def test_packed_reader_matches_cell_parser(tmp_path_factory, cells, options, has_many_numbers):
    path = tmp_path_factory.mktemp("any") / "table"
    cells = [*cells, *map(str, range(20, 32 * has_many_numbers))]
    path.write_bytes("\n".join(["a;y", *(f"{c};{i % 2}" for i, c in enumerate(cells))]).encode())

    def read_column(min_packed_bytes):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(text, "MIN_PACKED_BYTES", min_packed_bytes)
            try:
                table = read_study(path, "y", groups=False, time=False, **options)
            except ValueError as error:
                return str(error)
        return table.X["a"].tolist(), table.notes

    np.testing.assert_equal(read_column(0), read_column(np.inf))


@pytest.mark.parametrize("line_ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("chunk_size", range(1, 8))
def test_line_numbers_are_independent_of_chunk_size(tmp_path, monkeypatch, line_ending, chunk_size):
    (tmp_path / "table").write_text("a,y\n1,p\n\n22,q\n333,p", newline=line_ending)
    monkeypatch.setattr(text, "_CHUNK_SIZE", chunk_size)
    assert read_study(tmp_path / "table", "y").X["a"].to_dict() == {2: 1, 4: 22, 5: 333}


@pytest.mark.parametrize("kind", ["drift", "replicates"])
def test_ambiguity_is_independent_of_block_size(tmp_path, monkeypatch, kind):
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(150, 6))
    subjects = rng.normal(size=(50, 6))[rng.permutation(np.arange(150) % 50)]
    values = noise.cumsum(axis=0) if kind == "drift" else subjects + noise / 50
    pl.DataFrame(values, schema=list("abcdey")).write_csv(tmp_path / "table")
    messages = set()
    for cells in (similarity.BLOCK_CELLS, 300):
        monkeypatch.setattr(similarity, "BLOCK_CELLS", cells)
        with pytest.raises(AmbiguousTableError) as raised:
            read_study(tmp_path / "table", "y")
        assert raised.value.kind == kind
        messages.add(str(raised.value))
    assert len(messages) == 1


@pytest.mark.parametrize(
    ("unit", "block", "count"),
    [
        ("bytes on one line", b"1," * 500_000, 95),
        ("line breaks", b"\n" * 10**6, 21),
        ("rows", b"1,2\n" * 250_000, 21),
        ("cells", (b"1," * 999 + b"1\n") * 500, 101),
    ],
    ids=["line", "blank", "rows", "cells"],
)
def test_oversized_file_is_rejected_in_bounded_memory(
    tmp_path, unit, block, count, raises_diagnostic
):
    (tmp_path / "table").write_bytes(gzip.compress(block) * count)
    tracemalloc.start()
    try:
        with raises_diagnostic("limit_exceeded", unit=unit):
            read_study(tmp_path / "table", "y")
        assert tracemalloc.get_traced_memory()[1] < 40e6
    finally:
        tracemalloc.stop()


def test_column_limit_is_enforced(tmp_path, raises_diagnostic):
    (tmp_path / "table").write_text(("1," * (limits.MAX_COLUMNS + 99) + "1\n") * 2)
    with raises_diagnostic("limit_exceeded", unit="columns"):
        read_study(tmp_path / "table", "y")


def test_parquet_row_limit_is_checked_from_metadata(tmp_path, raises_diagnostic):
    pl.select(y=pl.zeros(limits.MAX_ROWS + 99, pl.Int8)).write_parquet(tmp_path / "table")
    with raises_diagnostic("limit_exceeded", unit="rows"):
        read_study(tmp_path / "table", "y")
