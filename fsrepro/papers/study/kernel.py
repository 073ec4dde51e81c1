"""Execution of one notebook with papermill, and removal of its nondeterministic output."""

import json
import logging
import os
import sys
from dataclasses import asdict
from typing import Any

import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbformat import NotebookNode

from fsrepro.papers.study.session import CONTEXT_VARIABLE, CommandContext

# Identical to what JupyterLab writes, as is the language_info that the kernel reports.
KERNEL_SPEC = {"display_name": "Python 3 (ipykernel)", "language": "python", "name": "python3"}


def execute_notebook(
    notebook: NotebookNode, parameters: dict[str, Any], context: CommandContext
) -> NotebookNode:
    """Execute `notebook` and return it. A failing cell raises `PapermillExecutionError`."""
    # The launcher drops the first entry of sys.path if it is the working directory. That entry
    # must not be the one from which the command itself imported fsrepro.
    python_path = [context.staging_directory, os.environ.get("PYTHONPATH")]
    environment = os.environ | {
        CONTEXT_VARIABLE: json.dumps(asdict(context)),
        # Isolate the run from the user's IPython profile and from modules in the working directory.
        "IPYTHONDIR": os.path.join(context.staging_directory, "ipython"),
        "PYTHONSAFEPATH": "1",
        "PYTHONPATH": os.pathsep.join(filter(None, python_path)),
    }

    class CurrentInterpreterKernelManager(AsyncKernelManager):
        def __init__(self, **options: Any) -> None:
            # With no kernel directories, python3 resolves to the running interpreter.
            super().__init__(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]), **options)
            # By default it waits seconds for joblib's helper processes, which outlive the kernel
            # to clean up.
            self.shutdown_wait_time = 0.6

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(**options | {"env": environment})

    # papermill's warnings concern the parameters, which are already validated.
    logging.getLogger("papermill").setLevel(logging.ERROR)
    notebook.metadata.kernelspec = KERNEL_SPEC
    try:
        executed = papermill.execute_notebook(
            notebook,
            None,
            parameters,
            progress_bar=False,
            stderr_file=sys.stderr,
            kernel_manager_class=CurrentInterpreterKernelManager,
            extra_arguments=["--log-level=CRITICAL"],
        )
    except KeyboardInterrupt:
        # Otherwise asyncio logs the cancelled cell, with its traceback, at exit.
        logging.getLogger("asyncio").disabled = True
        raise
    return _normalize_notebook(executed)


def _normalize_notebook(notebook: NotebookNode) -> NotebookNode:
    """Remove execution metadata and stderr outputs, and merge consecutive stdout outputs."""
    notebook.metadata.pop("papermill", None)
    for cell in notebook.cells:
        cell.metadata.pop("papermill", None)
        cell.metadata.pop("execution", None)
        if not cell.metadata.get("tags"):
            cell.metadata.pop("tags", None)
        if cell.cell_type == "code":
            outputs: list[NotebookNode] = []
            for output in cell.outputs:
                if output.get("name") == "stdout" and outputs and "text" in outputs[-1]:
                    outputs[-1].text += output.text
                elif output.get("name") != "stderr":
                    outputs.append(output)
            cell.outputs = outputs
    return notebook
