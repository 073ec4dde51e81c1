"""`fsrepro reproduce` on tiny notebooks, through real kernels."""

import json
import subprocess
import sys
import time
from contextlib import suppress

import nbformat
import pandas as pd
import psutil
import pytest
from joblib import cpu_count
from nbformat.v4 import new_code_cell, new_notebook

from fsrepro.cli import main


def write_notebook(toy, name, ants):
    parameters = f'dataset = "heart"\nseeds = 3\nants = {ants}\nout = None'
    cells = [
        new_code_cell(parameters, metadata={"tags": ["parameters"]}),
        new_code_cell(
            "from fsrepro.papers.study import Study\n"
            "from toy_experiments import toy_runs\n"
            "study = Study(out)\n"
            "rows = study.run(toy_runs, dataset, seeds)\n"
            f"study.table(rows, 'table_{name}')"
        ),
        new_code_cell("study.say(f'{len(study.run(toy_runs, dataset, seeds, ants=ants))} runs')"),
    ]
    notebook = new_notebook(cells=cells, metadata={"fsrepro": {"quick": {"seeds": 1}}})
    nbformat.write(notebook, toy.root / "notebooks" / f"{name}.ipynb")


def read_files(directory):
    files = (path for path in directory.rglob("*") if path.is_file() and ".cache" not in path.parts)
    return {path: path.read_bytes() for path in files}


def test_reproduce_in_place_writes_clean_notebooks_that_nbval_verifies(
    toy, tmp_path, monkeypatch, capsys
):
    broken = tmp_path / "jupyter/kernels/python3"
    broken.mkdir(parents=True)
    (broken / "kernel.json").write_text(json.dumps({"argv": ["absent"], "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    write_notebook(toy, "01_few", [3, 5])
    write_notebook(toy, "02_many", [5, 8])
    assert main(["reproduce", "--jobs", "1", "--out", str(toy.root)]) == 0
    printed = capsys.readouterr()
    assert "6/6 runs" in printed.err
    assert str(toy.root / "results") in printed.out
    assert toy.pop_calls() == [f"heart {seed} {ants}" for seed in range(3) for ants in (3, 5, 8)]
    assert len(pd.read_csv(toy.root / "results/runs/toy_runs.csv")) == 9
    assert (toy.root / ".cache/.gitignore").read_text() == "*\n"
    text = (toy.root / "notebooks/01_few.ipynb").read_text()
    assert not any(marker in text for marker in (str(tmp_path), "papermill", "iopub", "stderr"))

    tampered = toy.root / "notebooks/02_many.ipynb"
    tampered.write_text(tampered.read_text().replace("<td>0.8000", "<td>0.9000", 1))
    before = read_files(toy.root)
    nbval = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "-q"]
    report = subprocess.run(
        [*nbval, "-p", "no:cacheprovider"], cwd=toy.root, capture_output=True, text=True
    ).stdout
    assert "1 failed, 5 passed" in report
    assert "FAILED notebooks/02_many.ipynb::Cell 1" in report
    assert toy.pop_calls() == []
    assert read_files(toy.root) == before

    # Without the data, the stored rows are used, and the summary reports it.
    (toy.module_directory / "heart.absent").touch()
    assert main(["reproduce", "few", "--quick", "--out", str(tmp_path / "out")]) == 0
    assert "Not recomputed: heart" in capsys.readouterr().out
    assert list(pd.read_csv(tmp_path / "out/results/table_01_few.csv")["origin"]) == ["stored"]


def test_reproduce_reports_failed_cell_and_keeps_earlier_results(toy, tmp_path, capsys):
    write_notebook(toy, "01_few", [3])
    output_directory = tmp_path / "out {x}"
    command = ["reproduce", "01", "--jobs", "1", "--out", str(output_directory)]
    assert main([*command, "--quick", "-p", "ants", "[4, 6]"]) == 0
    assert toy.pop_calls() == ["heart 0 4", "heart 0 5", "heart 0 6"]
    before = read_files(output_directory)
    assert main([*command, "-p", "ants", "0"]) == 1
    error = capsys.readouterr().err.splitlines()[-1]
    assert "01_few.ipynb failed" in error
    assert "ants must be positive" in error
    assert read_files(output_directory) == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["01_fwe"], "Unknown notebook '01_fwe'. Did you mean '01_few'?"),
        (["-p", "antz", "3"], "Unknown parameter 'antz'. Did you mean 'ants'?"),
        (["-p", "seeds", "many"], "seeds takes a number"),
        (["-p", "out", "x"], "--out"),
        (["--jobs", "0"], "--jobs"),
        (["--quick", "--out", "project"], "only a full run"),
        (["broken.ipynb"], "not a valid notebook"),
        (["--out", "broken.ipynb"], "broken.ipynb"),
    ],
)
def test_reproduce_rejects_invalid_arguments_before_running(
    toy, tmp_path, monkeypatch, capsys, arguments, message
):
    monkeypatch.chdir(tmp_path)
    write_notebook(toy, "01_few", [3])
    (tmp_path / "broken.ipynb").write_text("[]")
    before = read_files(tmp_path)
    assert main(["reproduce", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert read_files(tmp_path) == before


@pytest.mark.skipif(sys.platform == "win32", reason="Needs POSIX signals")
def test_reproduce_publishes_nothing_when_terminated(toy, tmp_path):
    cell = new_code_cell("import sys, time\nprint('busy', file=sys.stderr)\ntime.sleep(60)")
    nbformat.write(new_notebook(cells=[cell]), toy.root / "notebooks/slow.ipynb")
    code = "import sys; from fsrepro.cli import main; sys.exit(main(['reproduce']))"
    with subprocess.Popen(
        [sys.executable, "-c", code], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as command:
        assert any("busy" in line for line in command.stderr)
        command.terminate()
        assert command.stderr.read().strip() == "fsrepro: interrupted"
    assert command.returncode == 130
    assert read_files(tmp_path / "out") == {}


def test_reproduce_skips_only_the_index_after_a_failure(toy, tmp_path, capsys):
    index = new_notebook(cells=[new_code_cell("1")], metadata={"fsrepro": {"last": True}})
    nbformat.write(index, toy.root / "notebooks/00_index.ipynb")
    write_notebook(toy, "01_fails", [0])
    write_notebook(toy, "02_works", [3])
    assert main(["reproduce", "--quick", "--jobs", "1", "--out", str(tmp_path / "out")]) == 1
    assert "01_fails.ipynb failed" in capsys.readouterr().err.splitlines()[-1]
    assert [path.name for path in (tmp_path / "out/notebooks").iterdir()] == ["02_works.ipynb"]


def test_reproduce_never_overwrites_user_files(toy, tmp_path, capsys):
    write_notebook(toy, "01_few", [3])
    output_directory = tmp_path / "out"
    command = ["reproduce", "--quick", "--jobs", "1", "--out", str(output_directory)]
    table, executed = (
        output_directory / "results/table_01_few.csv",
        output_directory / "notebooks/01_few.ipynb",
    )

    def is_overwrite_rejected(path, content):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
        before = read_files(output_directory)
        status, after = main(command), read_files(output_directory)
        path.unlink()
        return status == 1 and after == before and path.name in capsys.readouterr().err

    assert is_overwrite_rejected(executed, "mine")
    assert is_overwrite_rejected(output_directory / "results/runs/toy_runs.csv", "mine")
    assert main(command) == 0
    assert is_overwrite_rejected(table, f"{table.read_text()}edited")
    assert is_overwrite_rejected(executed, executed.read_text().replace("seeds = 3", "seeds = 4"))


def test_reproduce_uses_and_protects_enclosing_checkout(toy, tmp_path, monkeypatch, capsys):
    write_notebook(toy, "05_edited", [7])
    (toy.root / "fsrepro/papers").mkdir(parents=True)
    (toy.root / "pyproject.toml").touch()
    monkeypatch.delenv("FSREPRO_HOME")
    before = read_files(toy.root)
    monkeypatch.chdir(tmp_path)
    assert main(["reproduce", "05", "--out", str(toy.root)]) == 1
    monkeypatch.chdir(toy.root)
    assert main(["reproduce", "05", "--out", ".", "-p", "seeds", "2"]) == 1
    assert read_files(toy.root) == before
    assert main(["reproduce", "05", "--quick", "--jobs", "1"]) == 0
    assert str(toy.root / "notebooks/05_edited.ipynb") in capsys.readouterr().err
    assert toy.pop_calls() == ["heart 0 5", "heart 0 7"]


@pytest.mark.skipif(sys.platform == "win32" or cpu_count() < 2, reason="Needs signals and workers")
@pytest.mark.parametrize("stop_method", ["terminate", "kill"])
def test_reproduce_leaves_no_kernel_or_worker_running(toy, tmp_path, stop_method):
    write_notebook(toy, "01_few", [3])
    (toy.module_directory / "slow").touch()
    code = "from fsrepro.cli import main; main(['reproduce', '--jobs', '2'])"
    with psutil.Popen([sys.executable, "-c", code], cwd=tmp_path) as command:
        while len(list(toy.module_directory.glob("*.busy"))) < 2:
            assert command.poll() is None
            time.sleep(0.1)
        descendants = command.children(recursive=True)
        getattr(command, stop_method)()

    def list_running_processes():
        running = []
        for process in descendants:
            with suppress(psutil.NoSuchProcess):
                running += [process] * (process.status() != psutil.STATUS_ZOMBIE)
        return running

    deadline = time.monotonic() + 20
    while list_running_processes() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert len(descendants) >= 3
    assert list_running_processes() == []
