"""An on-disk cache of completed runs, from which an interrupted computation resumes."""

import json
import os
from contextlib import suppress
from pathlib import Path

from fsrepro.papers.study.experiments import Row, Runs


class RunCache:
    """Completed runs, in append-only JSON Lines files whose names include a provenance hash."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        # If the directory is not writable, as in some containers, runs are not cached.
        with suppress(OSError):
            directory.mkdir(parents=True, exist_ok=True)
            with (directory / ".gitignore").open("x") as file:
                file.write("*\n")
        self._is_writable = os.access(directory, os.W_OK)

    def read_runs(self, name: str) -> Runs:
        """Return the runs in the cache file `name`."""
        path = self.directory / f"{name}.jsonl"
        runs = {}
        for line in path.read_bytes().splitlines() if os.path.exists(path) else []:
            # A line truncated by an interruption is skipped, so its run is recomputed.
            with suppress(ValueError):
                key, rows = json.loads(line)
                runs[key] = rows
        return runs

    def append_run(self, name: str, key: str, rows: list[Row]) -> None:
        """Append one run to the cache file, in a single unbuffered write."""
        if self._is_writable:
            with (self.directory / f"{name}.jsonl").open("ab", buffering=0) as file:
                file.write(b"\n" + json.dumps([key, rows]).encode())
