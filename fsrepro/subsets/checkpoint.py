"""The checkpoint file of a search: a NumPy archive with a JSON header and no pickles."""

import io
import json
import tempfile
import zipfile
from collections.abc import Collection
from contextlib import suppress
from os import PathLike
from pathlib import Path
from time import monotonic
from typing import Any, NoReturn

import numpy as np

from fsrepro._utils.files import write_file_atomically
from fsrepro.subsets.identity import Fingerprint, get_version
from fsrepro.subsets.protocols import Scorer

FORMAT_VERSION = 1
# Minimum interval between saves, which bounds the work lost in a crash. Heuristic.
SECONDS_BETWEEN_SAVES = 0.25
# Large files are saved less often, so that saving takes at most this fraction of the run time.
# Heuristic.
MAX_SAVE_TIME_FRACTION = 0.05
# Number of stored subsets that are rescored (heuristic). With unverified settings it is multiplied
# by the scorer's speedup, since the scores are the only evidence that the settings are unchanged.
N_VERIFIED_SUBSETS = 32
# An upgrade of one of these can change the scores of any estimator.
CORE_PACKAGES = ("fsrepro", "numpy", "scipy", "sklearn")


class CheckpointError(ValueError):
    """Raised when a checkpoint cannot be used. The file is not modified.

    Attributes
    ----------
    differing : tuple of str
        The sorted names of the settings that differ from the checkpoint's. Empty if the error has
        another cause, such as a corrupt file.
    """

    def __init__(self, message: str, differing: Collection[str] = ()) -> None:
        super().__init__(message)
        self.differing = tuple(sorted(differing))


class Checkpoint:
    """A checkpoint file, which is read on construction if ``path`` exists."""

    def __init__(self, path: str | PathLike[str], seed: int) -> None:
        self.path, self.seed = Path(path), seed
        self.identity: dict[str, str] = {}
        self.versions: dict[str, str] | None = None
        self.predates_upgrade = False
        self.unverified: list[str] = []
        """The settings whose digests differ, perhaps only because of an upgrade."""
        self.arrays: dict[str, np.ndarray] = {}
        self._next_save_time = 0.0
        if self.path.exists() and not self.path.is_file():
            raise CheckpointError(
                f"checkpoint must name a file, but {self.path} is a directory or a device."
            )
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.path.parent).close()
            with suppress(FileNotFoundError):
                self._read_file()
        except OSError as error:
            raise CheckpointError(
                f"The checkpoint {self.path} cannot be written: {error}"
            ) from error

    def bind_settings(self, settings: dict[str, Any]) -> None:
        """Record the digests of ``settings``, and raise CheckpointError if the file's differ.

        A difference that an upgrade could explain is listed in ``unverified``. The caller must
        then recompute some stored results, and call ``raise_mismatch`` if they differ.
        """
        fingerprints = {name: Fingerprint(value) for name, value in settings.items()}
        identity = {name: fingerprint.digest for name, fingerprint in fingerprints.items()}
        differing = [name for name, digest in self.identity.items() if digest != identity.get(name)]
        self.unverified = [
            name
            for name in differing
            if name in fingerprints and self._has_other_version(fingerprints[name].versions)
        ]
        if confirmed := set(differing).difference(self.unverified):
            self.raise_mismatch(confirmed)
        versions = {package: get_version(package) for package in CORE_PACKAGES}
        for fingerprint in fingerprints.values():
            versions |= fingerprint.versions
        self.predates_upgrade = self._has_other_version(versions)
        self.identity, self.versions = identity, versions

    def raise_mismatch(self, differing: Collection[str]) -> NoReturn:
        """Raise a CheckpointError that names the ``differing`` settings."""
        cause = ", or an upgrade has changed its results" * (differing == self.unverified)
        raise CheckpointError(
            f"The checkpoint {self.path} is from another search: it differs in "
            f"{', '.join(sorted(differing))}{cause}. Pass another checkpoint path, or delete "
            "the file to restart.",
            differing,
        )

    @property
    def is_due(self) -> bool:
        """Whether the interval since the last save has elapsed."""
        return monotonic() > self._next_save_time

    def discard_arrays(self) -> None:
        """Discard the loaded ``arrays``, so that the next save overwrites them."""
        self.arrays = {}

    def verify_scores(self, scorer: Scorer) -> None:
        """Rescore a sample of the stored subsets, if ``scorer`` is fast or after an upgrade.

        If the scores differ and some settings are unverified, raise CheckpointError. If they differ
        with equal settings, as after a bug fix in an encoder, discard the stale progress.
        """
        is_cheap = scorer.exact and scorer.cost.speedup > 1
        if not self.arrays or not (self.predates_upgrade or is_cheap):
            return
        n_subsets = N_VERIFIED_SUBSETS * (int(scorer.cost.speedup) if self.unverified else 1)
        step = -(-len(self.arrays["scores"]) // max(n_subsets, N_VERIFIED_SUBSETS))
        rows = slice(None, None, step)
        masks = np.unpackbits(self.arrays["masks"][rows], axis=1, count=scorer.n_features)
        # Other settings may have screened in more columns, so a truncated mask may be empty.
        if masks.any(axis=1).all():
            scores = scorer.fold_scores(masks.view(bool)).mean(axis=1)
            if np.allclose(scores, self.arrays["scores"][rows], rtol=1e-7, equal_nan=True):
                return
        if self.unverified:
            self.raise_mismatch(self.unverified)
        self.discard_arrays()

    def write_arrays(self, arrays: dict[str, np.ndarray]) -> None:
        """Replace the file atomically with the header and ``arrays``."""
        start_time = monotonic()
        header = {"format_version": FORMAT_VERSION, "seed": self.seed, "identity": self.identity}
        header["versions"] = self.versions
        buffer = io.BytesIO()
        np.savez(buffer, header=json.dumps(header), **arrays)  # type: ignore[arg-type]
        write_file_atomically(self.path, buffer.getvalue())
        now = monotonic()
        interval = max(SECONDS_BETWEEN_SAVES, (now - start_time) / MAX_SAVE_TIME_FRACTION)
        self._next_save_time = now + interval

    def _has_other_version(self, versions: dict[str, str]) -> bool:
        """Return whether the file's package versions are unknown or differ from ``versions``."""
        return any(
            self.versions is None or self.versions.get(package, version) != version
            for package, version in versions.items()
        )

    def _read_file(self) -> None:
        """Load the arrays and the header, and check the format version."""
        try:
            with self.path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
                self.arrays = dict(archive)
            header = json.loads(str(self.arrays.pop("header")))
            version = header["format_version"]
            if version == FORMAT_VERSION:
                self.seed, self.identity = header["seed"], header["identity"]
                self.versions = header.get("versions")
        except (ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise CheckpointError(
                f"{self.path} is not an fsrepro checkpoint, or is corrupt. It was not modified."
            ) from error
        if version != FORMAT_VERSION:
            raise CheckpointError(
                f"The checkpoint {self.path} has format version {version}, and this fsrepro "
                f"reads version {FORMAT_VERSION}. Upgrade fsrepro."
            )
