"""Every command in docs/command.md runs, and the page names every option and JSON key."""

import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fsrepro.cli import main

PAGE = (Path(__file__).parents[2] / "docs/command.md").read_text(encoding="utf-8")
COMMANDS = re.findall(r"^fsrepro (select .*)", PAGE, re.M)
SIGNALS = {"relapse": "crp", "stage": "esr", "death": "crp", "treated": "peak0", "revenue": "ads"}


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    patient, ill = np.arange(120) // 4, np.arange(120) // 4 % 2
    labs = pd.DataFrame(rng.normal(size=(120, 3)), columns=["age", "crp", "esr"])
    labs["crp"] += 4 * ill
    stage = pd.qcut(labs["esr"], 4, labels=False) + 1
    labs.assign(patient=patient, stage=stage, relapse=ill).to_excel("visits.xlsx", index=False)
    Path("prices.csv").write_text("age,0\ncrp,20\nesr,10\nstage,200\n")
    labs.assign(futime=rng.uniform(1, 900, 120), death=ill).to_csv("cohort.csv", index=False)
    peaks = pd.DataFrame(rng.normal(size=(30, 5))[patient] + rng.normal(0, 0.02, (120, 5)))
    peaks[0] += 6 * ill
    spectra = peaks.add_prefix("peak").assign(treated=ill)
    spectra.sample(frac=1, random_state=0).to_csv("spectra.csv", index=False)
    sales = pd.DataFrame(rng.normal(size=(120, 2)).cumsum(axis=0), columns=["ads", "rain"])
    revenue = sales["ads"] + rng.normal(0, 0.1, 120)
    sales.assign(day=pd.date_range("2024", periods=120), revenue=revenue).to_csv("sales.csv")


@pytest.mark.parametrize("command", COMMANDS)
def test_documented_command_selects_signal(command, capsys):
    argv = shlex.split(command)
    assert main([*argv, "--json", "--jobs", "1"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert SIGNALS[summary["target"]] in summary["selected"] and summary["score"] > 0.7
    assert all(Path(argument).exists() for argument in argv if argument.endswith((".html", ".npz")))
    assert [key for key in summary if f"`{key}`" not in PAGE] == []


def test_docs_and_help_list_same_options(capsys):
    with pytest.raises(SystemExit):
        main(["select", "--help"])
    in_help = set(re.findall(r"^  (--[a-z-]+)", capsys.readouterr().out, re.M))
    assert in_help == set(re.findall(r"(?<![-\w])--[a-z][a-z-]+", PAGE))
