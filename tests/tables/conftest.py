import re
from contextlib import contextmanager

import pytest

from fsrepro._utils.diagnostics import DiagnosticError, format_flag


@pytest.fixture(scope="session")
def raises_diagnostic():
    @contextmanager
    def assert_raises(code, column=None, match="", **values):
        """Expect a `DiagnosticError` with these arguments, whose command-line text has `match`."""
        with pytest.raises(DiagnosticError) as raised:
            yield
        diagnostic = raised.value.diagnostic
        assert diagnostic.code == code
        assert column is None or diagnostic.columns == (column,)
        assert {name: diagnostic.values[name] for name in values} == values
        message = diagnostic.render(format_flag)
        assert re.search(match, message)
        # The message must also name the expected column, values and first line number.
        assert column is None or repr(column) in message
        for value in values.values():
            if isinstance(value, str | int):
                assert str(value) in message
        for line in values.get("lines", [])[:1]:
            assert f"line {line}" in message
        assert all(repr(sheet) in message for sheet in values.get("sheets", []))

    return assert_raises
