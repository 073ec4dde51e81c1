import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_notebook
from papermill.translators import PythonTranslator

from fsrepro.papers.study.parameters import parse_value, read_defaults, read_quick_values


@pytest.mark.parametrize(
    ("text", "default", "value"),
    [
        ("[3, 5]", [1], [3, 5]),
        ("3", [1], [3]),
        ("3,5", [1], [3, 5]),
        ("[heart, wdbc]", ["a"], ["heart", "wdbc"]),
        ('["a,b"]', ["a"], ["a,b"]),
        ("[None, 2]", [None, 1], [None, 2]),
        ("1e-3", 0.5, 0.001),
        ("007", "a", "007"),
        ("false", True, False),
        ("print(1)", None, "print(1)"),
    ],
)
def test_parse_value_follows_type_of_default(text, default, value):
    assert repr(parse_value("name", text, default)) == repr(value)


@pytest.mark.parametrize(
    ("text", "default"),
    [("many", 1), ("1e999", 0.5), ("true", 1), ("[]", [1]), ("[1, x]", [1]), ("2", True), ("", 1)],
)
def test_parse_value_rejects_wrong_type(text, default):
    with pytest.raises(ValueError, match="parameter ants"):
        parse_value("ants", text, default)


@given(st.text() | st.sampled_from(['"; print(1); "', '\\"\nprint(1)', "{x}"]))
def test_string_value_round_trips_through_papermill(text):
    source = PythonTranslator.codify({"name": parse_value("name", text, "a")})
    cell = new_code_cell(source, metadata={"tags": ["parameters"]})
    assert read_defaults(new_notebook(cells=[cell])) == {"name": text}


def test_read_quick_values_rejects_unknown_name():
    cell = new_code_cell("seeds: int = 20  # a = b", metadata={"tags": ["parameters"]})
    notebook = new_notebook(cells=[cell], metadata={"fsrepro": {"quick": {"seed": 2}}})
    with pytest.raises(ValueError, match="'seed'.*'seeds'"):
        read_quick_values(notebook)
