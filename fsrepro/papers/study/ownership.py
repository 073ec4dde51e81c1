"""The overwrite guard: only unmodified files that fsrepro wrote may be replaced."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any


def compute_signature(file: str, content: bytes) -> str:
    """Hash `content`. For a notebook, hash only the cell sources, which execution preserves."""
    if file.endswith(".ipynb"):
        with suppress(ValueError, KeyError, TypeError):
            cells = json.loads(content)["cells"]
            content = json.dumps(["".join(cell["source"]) for cell in cells]).encode()
    return hashlib.sha256(content).hexdigest()[:16]


def is_unmodified_output(root: Path, manifest: Mapping[str, Any], file: str) -> bool:
    """Return whether `manifest` lists `file` with its current signature.

    Older manifests have no signatures, so there the file's name is sufficient.
    """
    signature = compute_signature(file, (root / file).read_bytes())
    return any(
        entry.get("signatures", {}).get(file, signature) == signature
        for name, entry in manifest["notebooks"].items()
        if file == f"notebooks/{name}" or file in entry.get("files", [])
    )


def check_replaceable(root: Path, manifest: Mapping[str, Any], files: list[str]) -> None:
    """Raise ValueError if a user created or modified any of `files` under `root`."""
    protected = [
        str(root / file)
        for file in files
        if (root / file).exists() and not is_unmodified_output(root, manifest, file)
    ]
    if protected:
        raise ValueError(
            f"Cannot overwrite {', '.join(protected)}, which fsrepro did not write or which has "
            "been modified since. Move it, or choose another output directory."
        )
