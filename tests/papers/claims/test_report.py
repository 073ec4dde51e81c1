import runpy
import shutil

import pandas as pd
import pytest

from fsrepro.papers.claims import report, rules
from fsrepro.papers.study.store import get_project_root

JUDGED = pd.DataFrame(
    [
        ("ACO", 3, "q0 = 0.8 is best", "one", "no effect above one point", ""),
        ("ACO", 10, "Training (short) is enough", "one", "fails", "ours lose accuracy"),
        ("ACO", 10, "Training (short) is enough", "two", "holds", ""),
        ("GA", 15, "It helps", "one", "holds", ""),
        ("GA", 15, "It helps", "two", "holds", ""),
    ],
    columns=["paper", "number", "text", "dataset", "verdict", "note"],
).assign(published=float("nan"), ours=0.5, runs=40)
SUMMARY = """\
| Paper | Claim | Verdict |
|:--|:--|:--|
| ACO | (3) q0 = 0.8 is best | no effect above one point. |
| ACO | (10) Training (short) is enough | \
holds on 1 of 2 sets; fails on `one` (ours lose accuracy). |
| GA | (15) It helps | holds on both sets. |"""


@pytest.fixture
def root(tmp_path):
    """A temporary project root with a copy of results/claims.csv."""
    (tmp_path / "results").mkdir()
    shutil.copy(get_project_root() / "results" / "claims.csv", tmp_path / "results")
    return tmp_path


def test_readme_matches_stored_verdicts():
    readme = (get_project_root() / "README.md").read_text(encoding="utf-8")
    assert readme == report.render_readme(get_project_root()), (
        "Run python -m fsrepro.papers.claims.report"
    )


def test_stored_verdicts_have_interval_for_every_claim():
    claims = pd.read_csv(get_project_root() / "results" / "claims.csv")
    assert list(claims.columns) == report.COLUMNS
    assert set(claims["claim"].str.extract(report.LABEL_PATTERN)["number"].astype(int)) == set(
        range(1, 17)
    )
    assert claims[["ours", "low", "high"]].notna().all(axis=None)
    assert all((get_project_root() / "notebooks" / name).is_file() for name in claims["notebook"])


def test_stored_sweep_intervals_are_narrow_and_conclusive():
    claims = pd.read_csv(get_project_root() / "results" / "claims.csv").head(5)
    assert (claims["high"] - claims["low"] < 0.02).all()
    assert not claims["verdict"].isin(["inconclusive", "no verdict"]).any()


def test_report_command_rewrites_only_generated_blocks(root, monkeypatch):
    readme = root / "README.md"
    template = (
        "κ\n<!-- verdicts -->{}<!-- /verdicts -->\n<!-- claims -->{}<!-- /claims -->\nafter\n"
    )
    readme.write_text(template.format("stale", "stale"), encoding="utf-8")
    monkeypatch.chdir(root)
    runpy.run_path(report.__file__, run_name="__main__")
    claims = pd.read_csv(root / "results" / "claims.csv")
    blocks = (
        f"\n\n{format_block(claims)}\n\n"
        for format_block in (report.format_headline, report.format_summary)
    )
    assert readme.read_text(encoding="utf-8") == template.format(*blocks)
    assert len(report.format_headline(claims).splitlines()) == 5


def test_render_readme_rejects_missing_block(root):
    (root / "README.md").write_text("<!-- claims -->")
    with pytest.raises(ValueError, match="<!-- verdicts -->"):
        report.render_readme(root)


def test_format_summary_accepts_labelled_verdicts():
    assert report.format_summary(report.add_claim_labels(JUDGED)) == SUMMARY


def test_systematic_difference_requires_same_sign_on_all_datasets():
    assert "above our mean on all 5" in report.describe_systematic_difference(
        JUDGED.assign(published=0.6)
    )
    assert (
        report.describe_systematic_difference(JUDGED.assign(published=[0.6, 0.6, 0.6, 0.6, 0.4]))
        == ""
    )


def test_primary_findings_qualify_failed_claims():
    assert "fails as we read it on `one`" in report.format_primary_findings(JUDGED)


def test_format_findings_reports_too_few_seeds():
    assert "3 seeds are too few" in report.format_findings(
        JUDGED.assign(verdict="no verdict", runs=3)
    )


@pytest.mark.parametrize("verdict", rules.VERDICTS)
def test_format_headline_supports_every_verdict(verdict):
    claims = pd.read_csv(get_project_root() / "results" / "claims.csv").assign(verdict=verdict)
    assert report.SETTING_PHRASES[verdict].split("{")[0] in report.format_headline(claims)
