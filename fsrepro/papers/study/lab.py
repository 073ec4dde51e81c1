"""A JupyterLab pre-save hook, so that opening a notebook does not modify its file."""

import json
from pathlib import Path
from typing import Any

KERNEL_METADATA_KEYS = ("kernelspec", "language_info")


def restore_metadata(model: dict[str, Any], path: str, contents_manager: Any, **_: Any) -> None:
    """Copy the kernel metadata, such as the Python version, from the file at `path` to `model`."""
    file = Path(contents_manager.root_dir, path)
    if model["type"] == "notebook" and file.is_file():
        saved = json.loads(file.read_bytes())["metadata"]
        if "fsrepro" in saved:
            restored = {key: saved[key] for key in KERNEL_METADATA_KEYS if key in saved}
            model["content"]["metadata"] |= restored
