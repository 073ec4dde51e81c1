import re
import time

import pytest
from sklearn.datasets import load_wine
from sklearn.naive_bayes import GaussianNB

from fsrepro import GeneticSelector, assess
from fsrepro._utils import progress
from fsrepro._utils.progress import Progress, open_progress_bar, report_progress


def test_progress_estimates_remaining_time_within_step(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(progress, "monotonic", lambda: now[0])
    with Progress(4, enabled=True).display_status() as display:
        assert "left" not in display.format_status()
        now[0] = 30
        report_progress(0.5)
        assert display.format_status().endswith("12% of all done in 00:30, about 03:30 left")
        now[0] = 40
        assert display.format_status().endswith("about 03:20 left")


def test_assess_logs_complete_progress_lines_during_first_search(monkeypatch, capsys):
    def score_slowly(model, X, y):
        time.sleep(0.002)
        return model.score(X, y)

    monkeypatch.setattr(progress, "MIN_LOG_INTERVAL_SECONDS", 0.002)
    selector = GeneticSelector(GaussianNB(), cv=2, scoring=score_slowly, max_evaluations=20)
    assess(selector, *load_wine(return_X_y=True), cv=2, verbose=1)
    out, log = capsys.readouterr()
    assert re.search(r"^Selecting on all rows: [1-9]\d?% .* left$", log, re.MULTILINE)
    assert "Outer fold 2 of 2" in log and "\r" not in log and not out


@pytest.mark.parametrize(("missing", "suffix"), [(0, ", already computed"), (2, " |")])
def test_progress_bar_counts_stored_and_computed_runs(capsys, missing, suffix):
    with open_progress_bar("trial", 5, missing, terminal=False) as bar:
        bar.update(missing)
    assert f"  trial: 5/5 runs{suffix}" in capsys.readouterr().err
