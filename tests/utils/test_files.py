import os

import pytest

from fsrepro._utils.files import write_file_atomically


def test_atomic_write_creates_directory_and_replaces_file(tmp_path):
    path = tmp_path / "new" / "file"
    write_file_atomically(path, b"first")
    write_file_atomically(str(path), b"second")
    assert path.read_bytes() == b"second"
    assert list(path.parent.iterdir()) == [path]


def test_atomic_write_failure_keeps_old_file_and_removes_temporary_file(tmp_path, monkeypatch):
    path = tmp_path / "file"
    write_file_atomically(path, b"old")

    def raise_disk_full(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        write_file_atomically(path, b"new")
    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]
