"""Rendering of diagnostics for each interface, and the consistency of the catalogue."""

import ast
import inspect
import pickle
import re
from dataclasses import replace
from pathlib import Path
from string import Formatter

import pytest

from fsrepro._utils.diagnostics import MESSAGES, format_flag, format_keyword
from fsrepro.tables import AmbiguousTableError, messages, read_study
from fsrepro.tables.messages import build_diagnostic, build_error

TABLES = Path(messages.__file__).parent
SOURCES = [*TABLES.rglob("*.py"), *(TABLES.parent / "workflow").glob("*_input.py")]


@pytest.mark.parametrize(
    ("format_option", "advice"),
    [
        (format_flag, " Use --groups COLUMN or --no-groups if it does not."),
        (format_keyword, " Use groups=COLUMN or groups=False if it does not."),
        (None, ""),
    ],
)
def test_render_formats_advice_for_interface(format_option, advice):
    statement = "'id' repeats, so it was taken to name the patient or unit."
    assert build_diagnostic("grouped_by_key", "id").render(format_option) == statement + advice


def test_exclusion_reason_agrees_with_column_count():
    reason = build_diagnostic("date", "a")
    assert str(reason) == "it is a date"
    assert str(replace(reason, columns=("a", "b"))) == "each is a date"


def test_render_does_not_interpret_braces_in_values():
    note = build_diagnostic("case_ignored", "{option:a=B}", cells=["{0}"])
    assert "'{option:a=B}'" in str(note) and "'{0}'" in str(note)


def test_diagnostics_deduplicate_by_value():
    notes = [build_diagnostic("hidden_rows", lines=[line]) for line in (3, 3, 4)]
    assert list(dict.fromkeys(notes)) == notes[1:]


def test_ambiguous_table_error_survives_pickling():
    error = pickle.loads(pickle.dumps(build_error("ambiguous_task", "y", levels=[1, 2, 3])))
    assert isinstance(error, AmbiguousTableError) and error.kind == "task"
    assert "task='regression'" in str(error)


def test_tables_package_names_no_command_flag():
    assert [path for path in SOURCES if re.search(r"--[a-z]", path.read_text("utf-8"))] == []


def test_recommended_options_are_keywords():
    catalogues = "".join(path.read_text("utf-8") for path in TABLES.rglob("messages.py"))
    options = set(re.findall(r"\{option:(\w+)=", catalogues))
    assert options <= {*inspect.signature(read_study).parameters, "default_cost"}


def test_call_sites_supply_template_fields():
    calls = [
        node
        for path in SOURCES
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call)
        and ast.unparse(node.func) in ("build_diagnostic", "build_error")
        and isinstance(node.args[0], ast.Constant)
    ]
    assert calls
    for call in calls:
        template = " ".join(MESSAGES[call.args[0].value].args)
        fields = {field for _, field, _, _ in Formatter().parse(template)} - {None, "option"}
        supplied = {keyword.arg for keyword in call.keywords}
        supplied |= {"column", "columns", "it"} if call.args[1:] else set()
        assert None in supplied or fields <= supplied, ast.unparse(call)  # None is **values
