"""Atomic file writes, and a guard against replacing files that a user created or modified.

Each output is stored with a digest of its contents. An existing file is replaced only while it
still has that digest. A format that has room for the digest embeds it, so that copies keep it.
"""

import errno
import hashlib
import os
import re
import shutil
import stat
import sys
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import BinaryIO

# The extended attribute that holds the digest. Without extended attributes, a hidden file does.
DIGEST_ATTRIBUTE = "user.fsrepro.sha256"
# How long a write to a named pipe waits for a reader, and the polling interval. Heuristics.
PIPE_TIMEOUT_SECONDS, PIPE_POLL_SECONDS = 5.0, 0.02
STDOUT_DESCRIPTOR, STDERR_DESCRIPTOR = 1, 2


def write_file_atomically(
    path: str | os.PathLike[str], data: bytes, permissions_from: Path | None = None
) -> None:
    """Replace the file that `path` resolves to with `data`, and keep its permissions.

    A new file gets those of `permissions_from` or of the umask. A missing parent is created.
    """
    check_regular_file(Path(path))
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    # In the same directory, because a rename is atomic only within one file system.
    temporary_path = target.with_name(f".{uuid.uuid4().hex}.tmp")
    status = _get_status(source := permissions_from or target)
    mode = 0o666 if status is None else status.st_mode & 0o600
    try:
        with open(temporary_path, "xb", opener=partial(os.open, mode=mode)) as file:
            if status is not None:
                _copy_permissions(source, status, temporary_path)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(target)
    finally:
        temporary_path.unlink(missing_ok=True)


@dataclass(frozen=True)
class FileKind:
    """A type of file that fsrepro writes.

    Attributes
    ----------
    name : str
    trailer : bytes
        The end of the file, with %b for the embedded digest. Empty if the format has no room.
    legacy_signature : bytes
        A regular expression for the start of the files that version 0.1.0 wrote with no digest.
    """

    name: str
    trailer: bytes = b""
    legacy_signature: bytes = b""

    def compute_digest(self, data: bytes) -> bytes:
        """Hash `name` and `data`, so that an output of another type has a different digest."""
        digest = hashlib.sha256(f"{self.name}\n".encode())
        digest.update(data)
        return digest.hexdigest().encode()

    def embed_digest(self, data: bytes) -> bytes:
        """Return `data` with its `trailer`, if there is one."""
        if not self.trailer:
            return data
        data = _normalize_newlines(data)
        return data + self.trailer % self.compute_digest(data)

    def check_replaceable(self, path: Path, new_data: bytes = b"") -> bool:
        """Raise ValueError if replacing `path` with `new_data` could destroy a user's data.

        Return whether it needs a backup first, since a legacy file may have been edited.
        """
        check_regular_file(path)
        if not path.exists():
            return False
        if not os.access(path, os.W_OK):
            raise ValueError(f"{path} is read-only. Specify a different output path.")
        data = path.read_bytes()
        if data in (b"", new_data) or self._is_unedited(path, data):
            return False
        if self._is_legacy(data) and not _get_backup_path(path).exists(follow_symlinks=False):
            return True
        raise ValueError(
            f"{path} exists and is not an fsrepro {self.name} that is known to be unedited, "
            "so it was not replaced. Delete it, or specify a different output path."
        )

    def _is_unedited(self, path: Path, data: bytes) -> bool:
        if not self.trailer:
            return self.compute_digest(data) in _read_digests(path)
        data = _normalize_newlines(data)
        return data == self.embed_digest(data[: -len(self.embed_digest(b""))])

    def _is_legacy(self, data: bytes) -> bool:
        if not self.legacy_signature or self.trailer.partition(b"%b")[0].strip() in data:
            return False
        return re.match(self.legacy_signature, data, re.DOTALL) is not None


MODEL_SIGNATURE = rb'\s*\{\s*"format": "fsrepro model"'
# The trailer closes the JSON object.
MODEL_FILE = FileKind(
    "model", b',\n "sha256": "%b"\n}\n', MODEL_SIGNATURE + rb',\s*"format_version": 1,'
)


def check_regular_file(path: Path) -> None:
    """Raise ValueError if `path` exists and is not a regular file."""
    if (status := _get_status(path)) is not None and not stat.S_ISREG(status.st_mode):
        raise ValueError(f"{path} is a directory or a device. Give the path of a file.")


def find_standard_descriptor(path: Path) -> int | None:
    """Return the descriptor of standard output or standard error, if `path` refers to either."""
    for descriptor in (STDOUT_DESCRIPTOR, STDERR_DESCRIPTOR):
        with suppress(OSError):
            # On Windows, every device has the inode number 0.
            if (status := path.stat()).st_ino and os.path.samestat(status, os.fstat(descriptor)):
                return descriptor
    return None


def is_stream(path: Path) -> bool:
    """Return whether `path` is a pipe, a character device, standard output or standard error."""
    return path.is_fifo() or path.is_char_device() or find_standard_descriptor(path) is not None


def write_output_file(path: Path, data: bytes, kind: FileKind) -> None:
    """Write `data` to a stream or a file, or raise ValueError if `path` is not replaceable."""
    data = kind.embed_digest(data)
    if is_stream(path):
        with _open_stream(path) as stream:
            stream.write(data)
        return
    if kind.check_replaceable(path, data):
        write_file_atomically(_get_backup_path(path), path.read_bytes(), permissions_from=path)
    write_file_atomically(path, data)
    if kind.trailer:
        return
    try:
        os.setxattr(path, DIGEST_ATTRIBUTE, kind.compute_digest(data))
    except AttributeError, OSError:
        write_file_atomically(_get_digest_path(path), kind.compute_digest(data))


def _get_status(path: Path) -> os.stat_result | None:
    # Path.exists hides every OSError, such as a name that is too long, so stat is called directly.
    with suppress(FileNotFoundError):
        return path.stat()
    return None


def _copy_permissions(source: Path, status: os.stat_result, destination: Path) -> None:
    """Copy the mode and access control list of `source`, and its owner and group if permitted."""
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
        with suppress(AttributeError, OSError):
            os.chown(destination, owner, group)
    # Some file systems, such as FAT, reject any change of mode.
    with suppress(PermissionError):
        if destination.stat().st_gid == status.st_gid:
            shutil.copystat(source, destination)
        else:
            # The group's permissions must not pass to a different group.
            destination.chmod(stat.S_IMODE(status.st_mode) & ~stat.S_IRWXG)


def _normalize_newlines(data: bytes) -> bytes:
    """Convert CRLF to LF, since Git may convert a file's line endings."""
    return re.sub(rb"\r+\n", b"\n", data)


def _get_backup_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.bak")


def _get_digest_path(path: Path) -> Path:
    target = path.resolve()
    return target.with_name(f".{target.name}.fsrepro")


def _read_digests(path: Path) -> list[bytes]:
    """Return the digests that `write_output_file` stored for `path`."""
    digests = []
    with suppress(AttributeError, OSError):
        digests.append(os.getxattr(path, DIGEST_ATTRIBUTE))
    with suppress(OSError):
        digests.append(_get_digest_path(path).read_bytes())
    return digests


def _open_stream(path: Path) -> BinaryIO:
    """Open `path` for writing, or raise ValueError if it is a pipe that no process reads."""
    if (descriptor := find_standard_descriptor(path)) is not None:
        # Reopening a redirected standard output would truncate it or lose its offset.
        sys.stdout.flush()
        return open(descriptor, "wb", closefd=False)
    if not (path.is_fifo() and hasattr(os, "O_NONBLOCK")):
        return path.open("wb")
    deadline = time.monotonic() + PIPE_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        try:
            descriptor = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
        except OSError as error:
            if error.errno != errno.ENXIO:
                raise
            time.sleep(PIPE_POLL_SECONDS)
        else:
            os.set_blocking(descriptor, True)
            return open(descriptor, "wb")
    raise ValueError(f"No process opened the pipe {path} within {PIPE_TIMEOUT_SECONDS:g} seconds.")
