import pytest

from fsrepro._utils.spreadsheet import escape_formula


@pytest.mark.parametrize(
    "cell", ["=1+1", " =A1", "@A1", "+A1", "-2+3", "-1,234", "-1 (A1)", "\t1", "\r1", "＝1", " -A1"]
)
def test_escape_formula_prefixes_formulas(cell):
    assert escape_formula(cell) == f"'{cell}"


@pytest.mark.parametrize(
    "cell",
    [
        "",
        "a=b",
        "+",
        "-",
        "-1.5e-3",
        "-inf",
        "+3.2%",
        "-5 to -1",
        "-0.5 ± 0.1",
        "-0.5 (0.1)",
        "+0.2 (-0.1 to +0.5)",
    ],
)
def test_escape_formula_keeps_text_and_signed_results(cell):
    assert escape_formula(cell) == cell
