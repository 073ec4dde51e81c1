"""Hide a kernel's stale variables, so that a notebook behaves as it does in a new kernel.

JupyterLab and nbval can run the cells after one that failed, and so can a user. Those cells would
otherwise display or save the objects of an earlier execution.
"""

import ast
import re
import symtable
import sys
from collections.abc import Collection
from typing import Any

lazy from IPython import get_ipython

CHECK_CALL = "from_parameters"


class StaleVariableGuard:
    """IPython event handlers that track which variables were computed from the parameters.

    They are hidden from the start of the parameters cell or the checking cell until the check
    passes. They are hidden again if a cell then fails to recompute one. Any other failure, such as
    a typo or an interrupt in a scratch cell, changes nothing.
    """

    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.parameter_names: set[str] = set()
        self.checked_values = ""
        # Whether the cell that last assigned each computed variable reads `study` or a parameter.
        self.is_direct: dict[str, bool] = {}
        # The computed variables that have not been assigned since the last check.
        self.outdated_names: set[str] = set()
        self.hidden_values: dict[str, Any] = {}

    def handle_cell_start(self, info: Any) -> None:
        """Hide every computed variable if the cell sets or checks the parameters."""
        assigned, read = self._parse_cell(info.raw_cell)
        if CHECK_CALL in read or self._is_parameters_cell(assigned):
            self.outdated_names = set(self.is_direct)
            self._hide_outdated_variables()

    def handle_cell_end(self, result: Any) -> None:
        """Record the cell's variables, or hide the outdated ones if it failed to replace them."""
        if result is None or result.info is None:
            return
        assigned, read = self._parse_cell(result.info.raw_cell)
        if result.success:
            self._record_variables(assigned - self.parameter_names, read)
            if CHECK_CALL in read:
                self._restore_variables()
            return
        if CHECK_CALL in read or self._is_parameters_cell(assigned):
            # No later cell may use a value that has not passed the check.
            for name in assigned | self.parameter_names:
                self.shell.user_ns.pop(name, None)
        elif assigned & self.outdated_names:
            self._hide_outdated_variables()
        error = result.error_in_exec
        if isinstance(error, NameError) and error.name in (
            self.outdated_names | self.parameter_names
        ):
            print(
                f"{error.name} is out of date, because the parameters were set again or an earlier "
                "cell failed. Correct any error above, and run all cells.",
                file=sys.stderr,
            )

    def _is_parameters_cell(self, assigned: set[str]) -> bool:
        """Return whether a cell assigns `out` and, if the notebook has one, another parameter."""
        min_count = min(2, len(self.parameter_names))
        return "out" in assigned and len(assigned & self.parameter_names) >= min_count

    def _record_variables(self, names: set[str], read: set[str]) -> None:
        is_direct = bool(read & {CHECK_CALL, "study", *self.parameter_names})
        is_computed = is_direct or bool(read & self.is_direct.keys())
        self.outdated_names -= names
        for name in names:
            self.hidden_values.pop(name, None)
            self.is_direct.pop(name, None)
            value = self.shell.user_ns.get(name)
            # A function or class stays visible, because a monkeypatch may still refer to it.
            if is_computed and not (callable(value) and hasattr(value, "__name__")):
                self.is_direct[name] = is_direct

    def _hide_outdated_variables(self) -> None:
        for name in self.outdated_names & self.shell.user_ns.keys():
            self.hidden_values[name] = self.shell.user_ns.pop(name)

    def _restore_variables(self) -> None:
        """Restore the hidden variables, except the direct results of other parameter values.

        A copy that the user made, as by `before = result`, is thus kept for comparison.
        """
        values = repr([self.shell.user_ns.get(name) for name in sorted(self.parameter_names)])
        for name, value in self.hidden_values.items():
            if values == self.checked_values or not self.is_direct[name]:
                self.shell.user_ns.setdefault(name, value)
        self.checked_values, self.hidden_values = values, {}

    def _parse_cell(self, cell: str) -> tuple[set[str], set[str]]:
        """Return the global names that `cell` assigns, and the names and attributes it reads."""
        try:
            tree = ast.parse(source := self.shell.transform_cell(cell))
            symbols = symtable.symtable(source, "<cell>", "exec").get_symbols()
        except SyntaxError:
            return set(re.findall(r"(?m)^(\w+) *=", cell)), set()
        nodes = list(ast.walk(tree))
        read = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
        read |= {n.attr for n in nodes if isinstance(n, ast.Attribute) and n.attr == CHECK_CALL}
        return {symbol.get_name() for symbol in symbols if symbol.is_assigned()}, read


def watch_kernel(namespace: dict[str, Any], parameter_names: Collection[str]) -> None:
    """Register a `StaleVariableGuard`, once, if `namespace` is that of an IPython shell."""
    shell: Any = get_ipython()
    if shell is None or shell.user_ns is not namespace:
        return
    if not hasattr(shell, "fsrepro_guard"):
        shell.fsrepro_guard = guard = StaleVariableGuard(shell)
        shell.events.register("pre_run_cell", guard.handle_cell_start)
        shell.events.register("post_run_cell", guard.handle_cell_end)
    shell.fsrepro_guard.parameter_names = set(parameter_names)
