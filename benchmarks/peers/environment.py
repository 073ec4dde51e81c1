"""Virtual environments for the peer libraries, and function calls in new processes."""

import os
import pickle
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
lazy import resource

ROOT = Path(__file__).resolve().parents[2]
VENV_DIR = ROOT / ".venv-peers"
PYTHON = VENV_DIR / "bin" / "python"
LEGACY_VENV_DIR = ROOT / ".venv-peers-legacy"
LEGACY_PYTHON = LEGACY_VENV_DIR / "bin" / "python"
LOCK_FILE = ROOT / "requirements-lock.txt"

# Dependencies of fsrepro's scorer, installed at the project's locked versions.
SHARED_PACKAGES = (
    "numpy scipy pandas matplotlib numba joblib threadpoolctl tqdm pooch narwhals psutil "
    "scikit-learn"
)
PINS = {
    "scikit-learn": "scikit-learn",
    "mlxtend": "mlxtend==0.25.0",
    "sklearn-genetic-opt": "sklearn-genetic-opt==0.14.0 deap==1.4.4",
    "evo-gafs": "evo-gafs==0.1.1 deap==1.4.4",
    "ikn-library": "ikn-library==0.18.0",
}
# Packages that shadow the locked versions, in that peer's processes only.
# mlxtend 0.25 passes `fit_params` to `cross_val_score`, which scikit-learn 1.10 rejects.
OVERRIDES = {"mlxtend": "scikit-learn==1.9.1"}
# Neither has a wheel for Python 3.15, and 3.12 is the newest version that both support.
LEGACY_PINS = "abess==0.4.11 fastsparsegams==0.2.0"
LEGACY_VERSION = "3.12"
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}


@cache
def install_peers() -> tuple[str, ...]:
    """Install missing peers and return the names of those available. Report failures on stderr."""
    stamp_file = VENV_DIR / "recipe"
    specification = (
        f"{sys.version}\n{SHARED_PACKAGES}\n{PINS}\n{OVERRIDES}\n{LOCK_FILE.read_text()}"
    )
    if not stamp_file.is_file() or stamp_file.read_text() != specification:
        print(f"Installing the peers into {VENV_DIR.name}/", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", VENV_DIR], check=True)
        if not _install_packages("every peer", SHARED_PACKAGES):
            return ()
        stamp_file.write_text(specification)
    for peer, pins in PINS.items():
        if (
            not (VENV_DIR / f"has-{peer}").exists()
            and _install_packages(peer, pins)
            and _install_override(peer)
        ):
            (VENV_DIR / f"has-{peer}").touch()
    return tuple(peer for peer in PINS if (VENV_DIR / f"has-{peer}").exists())


def install_extra_packages(name: str, pins: str, *options: str) -> None:
    """Install `pins` into the peer environment, unless they are already installed."""
    stamp_file = VENV_DIR / f"has-{name}"
    if install_peers() and stamp_file.is_file() and stamp_file.read_text() == pins:
        return
    if not _install_packages(name, " ".join([pins, *options])):
        raise RuntimeError(f"pip could not install {pins}; see the messages above.")
    stamp_file.write_text(pins)


@cache
def install_legacy() -> None:
    """Create `LEGACY_VENV_DIR` with `LEGACY_PINS`, unless it is up to date."""
    python = _find_legacy_python()
    stamp_file, specification = (
        LEGACY_VENV_DIR / "recipe",
        f"{python}\n{LEGACY_PINS}\n{LOCK_FILE.read_text()}",
    )
    if stamp_file.is_file() and stamp_file.read_text() == specification:
        return
    print(f"Installing {LEGACY_PINS} into {LEGACY_VENV_DIR.name}/", file=sys.stderr)
    subprocess.run([python, "-m", "venv", "--clear", LEGACY_VENV_DIR], check=True)
    if not _install_packages("the legacy peers", LEGACY_PINS, python=LEGACY_PYTHON):
        raise RuntimeError(
            f"pip could not install {LEGACY_PINS} on {python}. "
            f"Set PEERS_PYTHON to a Python {LEGACY_VERSION} executable."
        )
    stamp_file.write_text(specification)


def get_peer_env(peer: str) -> dict[str, str]:
    """Return the environment variables that put the `OVERRIDES` of `peer` on `sys.path`."""
    return {"PYTHONPATH": str(VENV_DIR / "overrides" / peer)} if peer in OVERRIDES else {}


def call_in_subprocess(
    function: Callable[..., Any], *args: Any, peers: bool = True, env: dict[str, str] | None = None
) -> Any:
    """Return ``function(*args)`` from a new single-threaded process in the peer environment.

    `function` must be defined at the top level of a module other than ``__main__``. The checkout,
    including fsrepro, is importable there. ``peers=False`` uses the project's environment instead.
    """
    if peers and not install_peers():
        raise RuntimeError("The peers could not be installed; see the messages above.")
    command = [PYTHON if peers else sys.executable, "-m", __name__]
    return _run_subprocess(command, (function, args), env or {})


def call_legacy(function: Callable[..., Any], *args: Any) -> Any:
    """Return ``function(*args)`` from a new single-threaded process in `LEGACY_VENV_DIR`.

    `function` must be defined in `benchmarks.peers.legacy`. Isolated mode (``-I``) keeps the
    checkout off `sys.path`, so that process cannot import fsrepro.
    """
    install_legacy()
    command = [LEGACY_PYTHON, "-I", "-W", "ignore", Path(__file__).with_name("legacy.py")]
    return _run_subprocess(command, (function.__name__, args), {})


def _run_subprocess(command: list[str | Path], request: Any, env: dict[str, str]) -> Any:
    """Run `command` on a file of the pickled `request`, which it overwrites with the result."""
    with TemporaryDirectory() as directory:
        message_path = Path(directory, "message.pickle")
        message_path.write_bytes(pickle.dumps(request))
        env = os.environ | ONE_THREAD | env
        subprocess.run([*command, message_path], cwd=ROOT, env=env, check=True)
        return pickle.loads(message_path.read_bytes())


def get_peak_megabytes() -> float:
    """Return the peak resident set size of this process, in megabytes."""
    if sys.platform == "linux":
        # Linux's getrusage would report the parent's peak, if that was higher.
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def _find_legacy_python() -> str:
    if configured_python := os.environ.get("PEERS_PYTHON"):
        return configured_python
    pyenv_root = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    # Prefer pyenv's version directories to PATH, because its shim rejects inactive versions.
    candidates = sorted(pyenv_root.glob(f"versions/{LEGACY_VERSION}*/bin/python"))
    if python := candidates[0] if candidates else shutil.which(f"python{LEGACY_VERSION}"):
        return str(python)
    raise RuntimeError(
        f"{LEGACY_PINS} need Python {LEGACY_VERSION}. Set PEERS_PYTHON to its executable."
    )


def _install_override(peer: str) -> bool:
    if peer not in OVERRIDES:
        return True
    options = ["--no-deps", "--upgrade", "--target", get_peer_env(peer)["PYTHONPATH"]]
    return _install_packages(peer, OVERRIDES[peer], options)


def _install_packages(
    name: str,
    pins: str,
    options: Sequence[str] = ("--constraint", str(LOCK_FILE)),
    python: Path = PYTHON,
) -> bool:
    command = [python, "-m", "pip", "install", "--quiet", "--no-compile", "--only-binary=:all:"]
    completed = subprocess.run([*command, *options, *pins.split()], capture_output=True, text=True)
    if completed.returncode:
        message = f"Skipping {name}: pip could not install {pins}.\n{completed.stderr[-500:]}"
        print(message, file=sys.stderr)
    return not completed.returncode


if __name__ == "__main__":
    message_path = Path(sys.argv[1])
    function, args = pickle.loads(message_path.read_bytes())
    message_path.write_bytes(pickle.dumps(function(*args)))
