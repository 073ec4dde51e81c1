import subprocess
import sys


def test_help_imports_no_heavy_library():
    code = "from fsrepro.cli import main; main(['--help'])"
    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", code], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "reproduce" in process.stdout
    assert "argparse" in imported
    assert not imported & {"numpy", "pandas", "sklearn", "numba", "papermill", "matplotlib"}


def test_table_error_is_reported_before_sklearn_is_imported(tmp_path):
    (path := tmp_path / "t.csv").write_text("a,b\n1,2\n3,4\n")
    argv = ["select", str(path), "--target", "absent"]
    code = f"import sys; from fsrepro.cli import main; main({argv}); print(*sys.modules)"
    process = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert "'absent'" in process.stderr
    assert not {"sklearn", "numba"} & set(process.stdout.split())
