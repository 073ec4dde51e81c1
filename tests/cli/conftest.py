import json

import numpy as np
import pandas as pd
import pytest

from fsrepro._utils.diagnostics import DiagnosticError
from fsrepro.cli import build_parser, main


def _draw_cohort(n_patients, seed):
    """Draw two visits per patient, with text, codes, missing values and a missing-value marker."""
    rng = np.random.default_rng(seed)
    patient = np.arange(2 * n_patients) // 2
    n, smoking = len(patient), rng.choice(["never", "täglich", "=former"], n_patients)[patient]
    crp, age = rng.lognormal(size=n).round(3), rng.integers(30, 90, n_patients)[patient]
    stage = rng.integers(1, 4, n)
    latent = np.log(crp) + (age - 60) / 15 + 2 * (smoking == "täglich") + 1.5 * (stage == 2)
    latent += rng.normal(size=n)
    return pd.DataFrame(
        {
            "record_id": [f"{row:04}" for row in rng.permutation(n)],
            "patient": [f"P{p}" for p in patient],
            "age": age,
            "crp": np.where(rng.random(n) < 0.1, -999, crp),
            "smoking": np.where(rng.random(n) < 0.1, None, smoking),
            "stage": stage,
            "noise": rng.normal(size=n).round(2),
            "relapse": np.where(latent > 2.5, "ill", "well"),
            "stay": (latent * 300).round(1),
            "grade": np.array(["low", "mid", "high"])[np.digitize(latent, [0, 2])],
        }
    )


@pytest.fixture(scope="session")
def draw_cohort():
    return _draw_cohort


@pytest.fixture(scope="session")
def train_model(tmp_path_factory):
    directory = tmp_path_factory.mktemp("trained")
    _draw_cohort(150, 0).to_csv(directory / "train.csv", index=False)

    def train_model(target="relapse", *options):
        """Run `select` once; return the common stem of its model, report and predictions."""
        stem = directory / "-".join([target, *options])
        if not stem.with_suffix(".json").exists():
            other_targets = {"relapse", "stay", "grade"} - {target}
            argv = ["select", directory / "train.csv", "--target", target]
            argv += ["--drop", *other_targets, *options]
            argv += ["--missing", "-999", "--categorical", "stage", "--folds", "3"]
            argv += ["--keep", "age", "crp", "smoking", "stage", "--max-features", "4"]
            for option, suffix in {"save": "json", "report": "html", "predictions": "csv"}.items():
                argv += [f"--{option}", f"{stem}.{suffix}"]
            assert main(list(map(str, argv))) == 0
        return stem

    return train_model


@pytest.fixture
def run_command(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_command(*argv, status=0, code=None):
        """Return the output, or standard error if `status` is 1. `code` is the error's code."""
        argv = list(map(str, argv))
        if code is not None:
            args, status = build_parser().parse_args(argv), 1
            with pytest.raises(DiagnosticError) as raised:
                args.run_command(args)
            assert raised.value.diagnostic.code == code
        capsys.readouterr()
        assert main(argv) == status
        out, err = capsys.readouterr()
        return err if status == 1 else json.loads(out) if "--json" in argv else out

    return run_command
