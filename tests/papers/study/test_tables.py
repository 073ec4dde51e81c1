import pandas as pd

from fsrepro.papers.study.tables import format_cells, to_csv, to_html


def test_format_cells_keeps_every_row_with_fixed_digits():
    table = pd.DataFrame({"n": range(500), "a": 0.5, "b": -1e-9, "c": None, "d": [[1, 2]] * 500})
    rows = format_cells(table, {"a": 2})
    assert len(rows) == 501
    assert rows[-1] == ["499", "0.50", "0.0000", "", "1 2"]


def test_format_cells_rounds_ties_independently_of_last_bit():
    _, below, above = format_cells(pd.DataFrame({"a": [0.125 - 1e-16, 0.125 + 1e-16]}), 2)
    assert below == above


def test_rendering_escapes_formulas_and_html():
    rows = [["<b>"], ["=1+1"], ["-SUM(A1)"], ["-0.5 (0.1)"]]
    assert to_csv(rows) == "<b>\n'=1+1\n'-SUM(A1)\n-0.5 (0.1)\n"
    assert "&lt;b&gt;" in to_html(rows)
