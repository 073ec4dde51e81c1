"""Outputs replace only their own unedited earlier version, and keep its permissions."""

import os
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.naive_bayes import GaussianNB

from fsrepro import ExhaustiveSelector, SubsetRegressor, save_model
from fsrepro._utils import files
from fsrepro.cli import main
from fsrepro.reporting.outputs import REPORT
from fsrepro.subsets.checkpoint import CheckpointError

posix_only = pytest.mark.skipif(os.name != "posix", reason="requires POSIX files")
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(60, 2)).round(3), columns=["dose", "age"])
y = (3 * X["dose"] + rng.normal(size=60)).round(3).rename("response")
PREDICT = ["predict", "model.json", "new.csv", "--out"]


@pytest.fixture(scope="module")
def model():
    return SubsetRegressor(cv=2).fit(X, y)


@pytest.fixture
def directory(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(model, "model.json")
    X.to_csv("new.csv", index=False)
    return tmp_path


@pytest.fixture(params=["attribute", "hidden_file"])
def digest_storage(request, monkeypatch):
    if request.param == "hidden_file":
        monkeypatch.delattr(os, "setxattr", raising=False)
        monkeypatch.delattr(os, "getxattr", raising=False)


def get_mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@pytest.mark.parametrize("saves_by_rename", [False, True])
@pytest.mark.parametrize(
    "edit_table",
    [
        lambda table: table.assign(note="phoned")[["note", *table]],
        lambda table: table.assign(caution="phoned"),
        lambda table: table.assign(prediction=table["prediction"].mask(table.index == 59, "0")),
        lambda table: pd.concat([table, table.tail(1)]),
        lambda table: table.head(10),
    ],
    ids=["added_column", "note", "edited_cell", "added_row", "deleted_rows"],
)
def test_predict_keeps_edited_output(digest_storage, directory, edit_table, saves_by_rename):
    assert main([*PREDICT, "out.csv"]) == 0
    saved_path = Path("copy.csv" if saves_by_rename else "out.csv")
    edit_table(pd.read_csv("out.csv", dtype=str)).to_csv(saved_path, index=False)
    expected = saved_path.replace("out.csv").read_bytes()
    assert main([*PREDICT, "out.csv"]) == 1
    assert Path("out.csv").read_bytes() == expected


def test_predict_replaces_unedited_output(digest_storage, directory):
    for row_count in (60, 7, 20):
        X.head(row_count).to_csv("new.csv", index=False)
        assert main([*PREDICT, "out.csv"]) == 0
        assert len(pd.read_csv("out.csv")) == row_count


def test_validate_keeps_annotated_report(directory):
    rows = X.assign(dose=X["dose"] + 0.1, age=X["age"] + 0.1, outcome=y + 0.2)
    rows.to_csv("new.csv", index=False)
    argv = ["validate", "model.json", "new.csv", "--target", "outcome", "--report", "report.html"]
    assert main(argv) == 0
    with open("report.html", "ab") as file:
        file.write(b"<p>Reviewed.</p>")
    assert main(argv) == 1
    assert Path("report.html").read_bytes().endswith(b"<p>Reviewed.</p>")


@given(index=st.integers(0), inserted=st.binary(min_size=1, max_size=3))
def test_save_model_keeps_file_after_any_insertion(model, tmp_path_factory, index, inserted):
    save_model(model, path := tmp_path_factory.mktemp("model") / "model.json")
    data = path.read_bytes()
    index %= len(data) + 1
    path.write_bytes(expected := data[:index] + inserted + data[index:])
    with pytest.raises(ValueError, match=r"model\.json"):
        save_model(model, path)
    assert path.read_bytes() == expected


def test_save_model_keeps_output_of_another_kind(directory, model):
    assert main([*PREDICT, "out.csv"]) == 0
    with pytest.raises(ValueError, match=r"out\.csv"):
        save_model(model, "out.csv")
    assert len(pd.read_csv("out.csv")) == 60


def test_predict_accepts_identical_file_without_digest(directory):
    assert main([*PREDICT, "out.csv"]) == 0
    Path("copy.csv").write_bytes(expected := Path("out.csv").read_bytes())
    assert main([*PREDICT, "copy.csv"]) == 0
    assert Path("copy.csv").read_bytes() == expected


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize("kind", [files.MODEL_FILE, REPORT], ids=["model", "report"])
def test_unedited_copy_is_replaced(tmp_path, kind, newline):
    files.write_output_file(original := tmp_path / "original", b"first\r\nversion", kind)
    (copy := tmp_path / "copy").write_bytes(original.read_bytes().replace(b"\n", newline))
    files.write_output_file(copy, b"second version", kind)
    assert copy.read_bytes().startswith(b"second version")
    assert sorted(tmp_path.iterdir()) == [copy, original]


@posix_only
@pytest.mark.parametrize(
    ("kind", "legacy_data"),
    [
        (files.MODEL_FILE, (Path(__file__).parents[1] / "released/model.json").read_bytes()),
        (REPORT, '<html>\n<p class="aside">t.csv · fsrepro 0.1.0 · seed 0</p>'.encode()),
    ],
    ids=["model", "report"],
)
def test_legacy_output_is_replaced_only_with_new_backup(tmp_path, kind, legacy_data):
    path, backup_path = tmp_path / "out", tmp_path / "out.bak"
    path.write_bytes(legacy_data)
    path.chmod(0o600)
    files.write_output_file(path, b"new", kind)
    assert path.read_bytes().startswith(b"new")
    assert (get_mode(path), get_mode(backup_path)) == (0o600, 0o600)
    path.write_bytes(legacy_data + b"edited")
    with pytest.raises(ValueError, match="not replaced"):
        files.write_output_file(path, b"new", kind)
    assert backup_path.read_bytes() == legacy_data


@posix_only
@pytest.mark.parametrize("create_link", [os.symlink, os.link])
def test_predict_keeps_input_behind_link(directory, create_link):
    create_link("new.csv", "link.csv")
    assert main([*PREDICT, "link.csv"]) == 1
    pd.testing.assert_frame_equal(pd.read_csv("link.csv"), X)


def write_predictions(path, row_count):
    X.head(row_count).to_csv("new.csv", index=False)
    assert main([*PREDICT, path]) == 0


def write_checkpoint(path, evaluation_count):
    selector = ExhaustiveSelector(GaussianNB(), cv=2, random_state=0, checkpoint=path)
    selector.set_params(max_evaluations=evaluation_count).fit(X, y > 0)


@posix_only
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666])
@pytest.mark.parametrize("write_output", [write_predictions, write_checkpoint])
def test_replaced_output_keeps_mode_group_and_symlink(directory, monkeypatch, write_output, mode):
    os.symlink("target.csv", "link.csv")
    write_output("link.csv", 1)
    old_data = Path("target.csv").read_bytes()
    group = 12345 if os.geteuid() == 0 else max(os.getegid(), *os.getgroups())
    os.chown("target.csv", -1, group)
    os.chmod("target.csv", mode)
    temporary_modes = []
    monkeypatch.setattr(os, "fsync", lambda file: temporary_modes.append(get_mode(file)))
    write_output("link.csv", 3)
    assert Path("link.csv").is_symlink() and Path("target.csv").read_bytes() != old_data
    assert (get_mode("target.csv"), os.stat("target.csv").st_gid) == (mode, group)
    assert temporary_modes[0] == mode


@posix_only
@pytest.mark.parametrize("umask", [0o077, 0o002])
def test_new_output_follows_umask(model, tmp_path, umask):
    previous_umask = os.umask(umask)
    try:
        save_model(model, tmp_path / "model.json")
    finally:
        os.umask(previous_umask)
    assert get_mode(tmp_path / "model.json") == 0o666 & ~umask


@posix_only
def test_predict_writes_only_csv_to_redirected_standard_output(directory):
    assert main([*PREDICT, "out.csv"]) == 0
    code = "import sys; from fsrepro.cli import main; sys.exit(main())"
    with open("log", "wb", buffering=0) as log:
        log.write(b"before\n")
        subprocess.run(
            [sys.executable, "-c", code, *PREDICT, "/dev/stdout"], stdout=log, check=True
        )
        log.write(b"after\n")
    assert Path("log").read_bytes() == b"before\n" + Path("out.csv").read_bytes() + b"after\n"


@posix_only
def test_predict_writes_to_pipe(directory):
    assert main([*PREDICT, "out.csv"]) == 0
    read_descriptor, write_descriptor = os.pipe()
    with open(read_descriptor, "rb") as reader, ThreadPoolExecutor(1) as executor:
        with open(write_descriptor, "wb"):
            received = executor.submit(reader.read)
            assert main([*PREDICT, f"/dev/fd/{write_descriptor}"]) == 0
        assert received.result() == Path("out.csv").read_bytes()


@posix_only
def test_named_pipe_without_reader_raises_and_is_kept(directory, model, monkeypatch):
    monkeypatch.setattr(files, "PIPE_TIMEOUT_SECONDS", 0.05)
    os.mkfifo("pipe")
    with pytest.raises(ValueError, match="pipe"):
        save_model(model, "pipe")
    with pytest.raises(CheckpointError):
        write_checkpoint("pipe", 1)
    assert Path("pipe").is_fifo()
