"""Format the verdicts for results/claims.csv, the notebooks and the README's generated blocks.

`python -m fsrepro.papers.claims.report` regenerates those two blocks from results/claims.csv.
"""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from fsrepro._utils.files import write_file_atomically
from fsrepro.papers.blocks import fill_block
from fsrepro.papers.claims import rules
from fsrepro.papers.study.prose import describe_seed_shortage, escape_markdown, join_phrases

COLUMNS = [
    "paper", "claim", "published", "ours", "low", "high", "runs", "verdict", "note", "notebook"
]  # fmt: skip
# The notebook that shows each claim's runs.
NOTEBOOKS = {
    **dict.fromkeys(range(1, 6), "03_aco_sweeps.ipynb"),
    **dict.fromkeys(range(6, 10), "04_aco_results.ipynb"),
    **dict.fromkeys(range(11, 16), "06_ga_results.ipynb"),
    **dict.fromkeys((10, 16), "09_verdicts.ipynb"),
}
OUTDATED_NOTE = (
    "**The stored verdicts are not shown, because the code or the data has changed their runs.** "
    "Run [09_verdicts](09_verdicts.ipynb) for the present ones."
)
LABEL_PATTERN = r"\((?P<number>\d+)\) (?P<text>.*) \((?P<dataset>[^()]*)\)"
HYPERPARAMETER_NAMES = {1: "the number of ants", 3: "q0", 4: "κ", 5: "the number of generations"}
# The headline's phrase for each verdict: on a best setting, any claim, a published value, the gain.
SETTING_PHRASES = {
    rules.HOLDS: "The paper's choice is the best for {}.",
    rules.DEPENDS: "Whether the paper's choice is the best depends on the reading for {}.",
    rules.NO_EFFECT: "There is no effect above one point from {}.",
    rules.UNDER_MARGIN: "The paper's choice does not lead by as much as one point for {}.",
    rules.FAILS_AS_INTERPRETED: "As we read the paper, another value beats its choice for {}.",
    rules.FAILS: "Another value beats the paper's choice for {}.",
    rules.INCONCLUSIVE: "Our runs cannot tell which value is best for {}.",
    rules.NO_VERDICT: "There are too few seeds to judge {}.",
}
CLAIM_PHRASES = {rules.INCONCLUSIVE: "is inconclusive", rules.NO_VERDICT: "has no verdict"}
VALUE_PHRASES = CLAIM_PHRASES | {
    rules.HOLDS: "reproduces",
    rules.FAILS: "does not reproduce",
    rules.FAILS_AS_INTERPRETED: "does not reproduce as we read the paper",
}
GAIN_PHRASES = CLAIM_PHRASES | {
    rules.HOLDS: "improves the network",
    rules.DEPENDS: "helps only under another reading",
    rules.NO_EFFECT: "has no effect above one point",
    rules.UNDER_MARGIN: "gains less than one point",
    rules.FAILS_AS_INTERPRETED: "lowers the accuracy as we read the paper",
    rules.FAILS: "lowers the accuracy",
}


def add_claim_labels(judged: pd.DataFrame) -> pd.DataFrame:
    """Add the columns `claim` (number, text and data set) and `notebook` to `judged`."""
    labels = [f"({row.number}) {row.text} ({row.dataset})" for row in judged.itertuples()]
    return judged.assign(claim=labels, notebook=judged["number"].map(NOTEBOOKS))


def format_outcomes(rows: pd.DataFrame, phrases: Mapping[str, str] | None = None) -> list[str]:
    """Return one phrase per verdict of a claim, naming the data sets where it does not hold.

    If `phrases` is given, its values replace the verdict names and the notes are omitted.
    """
    parts = []
    rows = rows.assign(
        note=rows["note"].where((rows["verdict"] != rules.HOLDS) & (not phrases), "")
    )
    for verdict in rules.VERDICTS:
        for note, group in rows[rows["verdict"] == verdict].groupby("note", sort=False):
            if len(rows) == 1:
                scope = ""
            elif len(group) == len(rows):
                scope = " on both sets" if len(rows) == 2 else f" on all {len(rows)} sets"
            elif verdict == rules.HOLDS:
                scope = f" on {len(group)} of {len(rows)} sets"
            else:
                scope = f" on {join_phrases(f'`{name}`' for name in group['dataset'])}"
            phrase = (phrases or {}).get(verdict, verdict)
            parts.append(phrase + scope + (f" ({note})" if note else ""))
    return parts


def describe_systematic_difference(rows: pd.DataFrame) -> str:
    """Return a sentence if `published` - `ours` has one sign on all of 3 or more data sets."""
    differences = (rows["published"] - rows["ours"]).round(4)
    if len(rows) < 3 or not ((differences > 0).all() or (differences < 0).all()):
        return ""
    side = "above" if differences.iloc[0] > 0 else "below"
    return f" The published value is {side} our mean on all {len(rows)}."


def format_findings(judged: pd.DataFrame) -> str:
    """Format the rows of `judge_claims` as a Markdown list with one sentence per claim."""
    if (judged["verdict"] == rules.NO_VERDICT).all() and (
        seed_warning := describe_seed_shortage(judged["runs"].max())
    ):
        return seed_warning
    return "\n".join(
        f"- Claim {number}, *{escape_markdown(text)}*: {_format_verdicts(rows)}"
        for (number, text), rows in judged.groupby(["number", "text"], sort=False)
    )


def format_primary_findings(judged: pd.DataFrame) -> str:
    """Format findings under the primary interpretation alone, which cannot establish `FAILS`."""
    return format_findings(judged.replace({"verdict": {rules.FAILS: rules.FAILS_AS_INTERPRETED}}))


def format_summary(claims: pd.DataFrame) -> str:
    """Format the rows of claims.csv as a Markdown table with one row per claim."""
    lines = [
        f"| {paper} | ({number}) {text} | {_format_verdicts(rows)} |"
        for (paper, number, text), rows in _parse_claim_labels(claims).groupby(
            ["paper", "number", "text"], sort=False
        )
    ]
    return "\n".join(["| Paper | Claim | Verdict |", "|:--|:--|:--|", *lines])


def format_headline(claims: pd.DataFrame) -> str:
    """Summarize the rows of claims.csv in five Markdown bullets."""
    rows = _parse_claim_labels(claims)

    def describe_claim(number: int, phrases: Mapping[str, str]) -> str:
        """Join the outcomes of the first claim with this `number` into one clause."""
        claim_rows = rows[rows["number"] == number]
        *leading, last = format_outcomes(
            claim_rows[claim_rows["text"] == claim_rows["text"].iloc[0]], phrases
        )
        return f"{', '.join(leading)}, and {last}" if leading else last

    sweep_rows = rows[rows["number"].isin(list(HYPERPARAMETER_NAMES))]
    settings = " ".join(
        SETTING_PHRASES[str(verdict)].format(join_phrases(numbers.map(HYPERPARAMETER_NAMES)))
        for verdict, numbers in sweep_rows.groupby("verdict", sort=False)["number"]
    )
    return "\n".join(
        [
            f"- **The colony's settings.** {settings}",
            "- **The colony's accuracies.** The accuracy with the subset "
            f"{describe_claim(7, VALUE_PHRASES)}. That with all features "
            f"{describe_claim(6, VALUE_PHRASES)}.",
            f"- **The colony's gain.** Selection {describe_claim(9, GAIN_PHRASES)}.",
            f"- **The GA's optima.** The exhaustive optimum {describe_claim(11, VALUE_PHRASES)}. "
            f"The claim that the GA comes within 3% of it {describe_claim(12, CLAIM_PHRASES)}.",
            "- **The GA's savings.** The share of subsets evaluated "
            f"{describe_claim(13, VALUE_PHRASES)}. The claim that half the features go "
            f"{describe_claim(14, CLAIM_PHRASES)}.",
        ]
    )


def render_readme(root: Path) -> str:
    """Return `root`/README.md with its blocks regenerated from `root`/results/claims.csv."""
    text = (root / "README.md").read_text(encoding="utf-8")
    claims = pd.read_csv(root / "results" / "claims.csv")
    return fill_block(
        fill_block(text, "verdicts", format_headline(claims)), "claims", format_summary(claims)
    )


def _format_verdicts(rows: pd.DataFrame) -> str:
    """Join one claim's outcomes into a sentence, followed by any systematic difference."""
    return f"{'; '.join(format_outcomes(rows))}.{describe_systematic_difference(rows)}"


def _parse_claim_labels(claims: pd.DataFrame) -> pd.DataFrame:
    """Split the column `claim` into `number`, `text` and `dataset`, and fill missing notes."""
    rows = claims.reindex(columns=COLUMNS).join(claims["claim"].str.extract(LABEL_PATTERN))
    notes = rows["note"].astype(object).fillna("")
    return rows.assign(number=rows["number"].astype(int), note=notes)


if __name__ == "__main__":
    write_file_atomically("README.md", render_readme(Path()).encode())
