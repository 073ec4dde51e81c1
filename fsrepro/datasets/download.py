"""Locate UCI's original files in `FSREPRO_DATA` or the per-user cache, or download them."""

import os
import warnings
from pathlib import Path

with warnings.catch_warnings():
    # In a kernel without ipywidgets, pooch's import of tqdm would print a warning.
    warnings.filterwarnings("ignore", message="IProgress not found")
    import pooch

BASE_URL = "https://archive.ics.uci.edu/ml/machine-learning-databases/"
# Connect and read timeout of a download. A convention.
TIMEOUT_SECONDS = 10
SHA256 = {
    "statlog/australian/australian.dat": (
        "3abe5af151afa50b999a9ba21cbc884e80d80a4050b716cf88b34a2e6ecb731c"
    ),
    "thyroid-disease/ann-train.data": (
        "3da53a156bda36cb0c97e9f4b6b111c9226c54c4aa00230de5604b787c47e3a6"
    ),
    "thyroid-disease/ann-test.data": (
        "c649ea19416e78c7996cfaaa2a9e281cb597d4b075aaa68c494fc3e4ee3aa30b"
    ),
    "thyroid-disease/dis.data": (
        "a3bd9146673142d1f0cf0322b2a9d4a933015b99e7194512a98e24c1c8ac56c4"
    ),
    "thyroid-disease/dis.test": (
        "e6a1151e2a4c5f5b59cbd2d5932f488e9f28968e426956982a398319427fd383"
    ),
    "thyroid-disease/sick.data": (
        "81d4e8ae85233d453afc3ac721cfc5af8d83c0e8cd39d70aa9923089022f2c02"
    ),
    "thyroid-disease/sick.test": (
        "e618b0a41f6df17ff297c8fbf7d15e8d97b37397d26e784e708ebb2297613018"
    ),
}


class DatasetUnavailable(Exception):
    """The download of a data set failed, or `FSREPRO_DATA` lacks its files."""


class DatasetCorrupt(Exception):
    """A file does not match its pinned hash. Callers must not fall back on stored results."""


def fetch_files(*files: str) -> list[Path]:
    """Return the path of a hash-verified local copy of each file, given relative to `BASE_URL`."""
    mirror = os.environ.get("FSREPRO_DATA")
    directory = Path(mirror).expanduser() if mirror else Path(pooch.os_cache("fsrepro"))
    missing = [file for file in files if not (directory / file).is_file()]

    # Existing files are verified first, so that a missing file cannot mask a corrupt one.
    for file in files:
        path = directory / file
        if file not in missing and (digest := pooch.file_hash(str(path))) != SHA256[file]:
            remedy = f"Replace it with {BASE_URL}{file}" if mirror else "Delete it and try again"
            raise DatasetCorrupt(f"{path} has SHA-256 {digest}; expected {SHA256[file]}. {remedy}.")

    if missing and mirror:
        raise DatasetUnavailable(
            f"The FSREPRO_DATA directory ({mirror}) lacks {' and '.join(missing)}. "
            f"Copy from {BASE_URL}, or unset FSREPRO_DATA to download."
        )
    for file in missing:
        _download_file(file, directory / file)
    return [directory / file for file in files]


def _download_file(file: str, target: Path) -> None:
    url = BASE_URL + file
    # Silence pooch, so that a notebook's output does not depend on the state of the cache.
    logger = pooch.get_logger()
    was_disabled, logger.disabled = logger.disabled, True
    try:
        pooch.retrieve(
            url,
            known_hash=SHA256[file],
            fname=target.name,
            path=target.parent,
            downloader=pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS),
        )
    except OSError as error:  # Covers all requests exceptions, some of which are ValueErrors too.
        raise DatasetUnavailable(
            f"Could not download {url} ({error}). "
            f"To work offline, set FSREPRO_DATA to a directory that contains {file}."
        ) from error
    except ValueError as error:
        raise DatasetCorrupt(f"{url} does not match its pinned SHA-256: {error}") from error
    finally:
        logger.disabled = was_disabled
