import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import numpy as np
import pytest
from nbclient import execute
from nbformat.v4 import new_code_cell, new_notebook

from fsrepro.datasets import DatasetCorrupt, DatasetUnavailable, download, load

CREDIT = "statlog/australian/australian.dat"
SICK = ["thyroid-disease/sick.data", "thyroid-disease/sick.test"]
# Synthetic rows in UCI's formats.
FILES = {
    CREDIT: "1 2.5 3 4 5 6 7 8 9 10 11 12 13 14 1\n0 2 3 4 5 6 7 8 9 10 11 12 13 14 0\n",
    SICK[0]: "40,F,t" + ",f" * 13 + ",t,1.5,t,2,t,100,t,1,t,99,f,?,SVI,sick.|1\n",
    SICK[1]: "?,?,f" + ",f" * 13 + ",f,?" * 6 + ",other,negative.|2\n",
    "thyroid-disease/ann-train.data": "0.5" + " 0" * 19 + " 0.25 3  \n",
    "thyroid-disease/ann-test.data": "0.7" + " 1" * 19 + " 0.75 1  \n",
}


@pytest.fixture
def uci(tmp_path, monkeypatch):
    """A mock UCI server on the loopback interface, with an empty cache and no FSREPRO_DATA."""
    served, cache, requests = tmp_path / "served", tmp_path / "cache", []
    for file, text in FILES.items():
        (served / file).parent.mkdir(parents=True, exist_ok=True)
        (served / file).write_bytes(text.encode())
        monkeypatch.setitem(download.SHA256, file, hashlib.sha256(text.encode()).hexdigest())

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=served)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(download, "BASE_URL", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setattr(download.pooch, "os_cache", lambda _: cache)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("FSREPRO_DATA", raising=False)
        yield SimpleNamespace(served=served, cache=cache, requests=requests, server=server)
        server.shutdown()


def test_load_downloads_file_once(uci):
    first, second = load("credit"), load("credit")
    assert uci.requests == [f"/{CREDIT}"]
    assert first.X["A2"].tolist() == [2.5, 2]
    assert first.y.tolist() == ["positive", "negative"]
    assert second.sha256 == first.sha256


def test_load_encodes_and_concatenates_garavan_files(uci):
    data = load("thyroid_sick")
    np.testing.assert_array_equal(
        data.X[["age", "sex", "on_thyroxine", "tsh_measured", "tsh", "fti", "referral_source"]],
        [[40, 1, 1, 1, 1.5, 99, 3], [np.nan, np.nan, 0, 0, np.nan, np.nan, 5]],
    )
    assert "tbg" not in data.X
    assert data.y.tolist() == ["sick", "negative"]


def test_load_ignores_trailing_spaces_in_ann_files(uci):
    data = load("thyroid_ann")
    assert data.X[["age", "fti"]].to_numpy().tolist() == [[0.5, 0.25], [0.7, 0.75]]
    assert data.y.tolist() == ["normal", "hypothyroid"]


def test_load_rejects_and_discards_corrupt_download(uci):
    (uci.served / CREDIT).write_text("something else")
    with pytest.raises(DatasetCorrupt, match="australian.dat"):
        load("credit")
    assert not [path for path in uci.cache.rglob("*") if path.is_file()]


def test_load_rejects_corrupt_cache(uci):
    load("credit")
    (uci.cache / CREDIT).write_text("something else")
    with pytest.raises(DatasetCorrupt, match="cache.*australian.dat.*Delete"):
        load("credit")


def test_load_raises_unavailable_on_http_404(uci):
    (uci.served / CREDIT).unlink()
    with pytest.raises(DatasetUnavailable, match="404"):
        load("credit")


def test_load_raises_unavailable_on_timeout(uci, monkeypatch):
    uci.server.shutdown()  # The port stays open, but no request is served.
    monkeypatch.setattr(download, "TIMEOUT_SECONDS", 0.05)
    with pytest.raises(DatasetUnavailable, match="timed out.*set FSREPRO_DATA"):
        load("credit")


def test_load_uses_only_data_directory_when_set(uci, tmp_path, monkeypatch):
    load("credit")
    uci.requests.clear()
    monkeypatch.setenv("FSREPRO_DATA", str(tmp_path / "elsewhere"))
    with pytest.raises(DatasetUnavailable, match=CREDIT):
        load("credit")
    monkeypatch.setenv("FSREPRO_DATA", str(uci.served))
    assert len(load("thyroid_sick").X) == 2
    assert uci.requests == []


def test_load_reports_corrupt_file_before_missing_file(uci, monkeypatch):
    monkeypatch.setenv("FSREPRO_DATA", str(uci.served))
    (uci.served / SICK[0]).unlink()
    (uci.served / SICK[1]).write_text("something else")
    with pytest.raises(DatasetCorrupt, match="sick.test") as caught:
        load("thyroid_sick")
    assert not isinstance(caught.value, DatasetUnavailable)
    assert (uci.served / SICK[1]).read_text() == "something else"


def test_import_prints_nothing_in_notebook():
    notebook = execute(new_notebook(cells=[new_code_cell("import fsrepro.datasets")]))
    assert notebook.cells[0].outputs == []
