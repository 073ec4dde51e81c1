"""Fill the generated blocks of the README and the docs from the stored rows."""

import re
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.heldout.report import BLOCKS
from benchmarks.peers.environment import ROOT
from benchmarks.peers.report import (
    RESULTS_DIR,
    format_peer_tables,
    read_cost,
    read_quality,
    to_markdown,
)
from fsrepro.papers.blocks import fill_block

PAGES = (
    "README.md",
    "docs/benchmarks.md",
    "docs/assess.md",
    "docs/models-in-use.md",
    "docs/accuracy.md",
)


def format_number(value: float) -> str:
    """Format `value` to 3 significant digits, or 4 decimals below 1, without an exponent."""
    if abs(value) < 1:
        return f"{value:.4f}".rstrip("0").rstrip(".")
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 100 else f"{rounded:g}"


def format_table(rows: pd.DataFrame) -> str:
    """Format `rows` as a Markdown table, with the text columns first."""
    labels = list(rows.select_dtypes(exclude="number").columns)
    indexed_rows = rows.set_index(labels or rows.columns[0])
    return to_markdown(indexed_rows.map(format_number, na_action="ignore"))


def read_results(part: str) -> pd.DataFrame:
    return pd.read_csv(ROOT / RESULTS_DIR / f"{part}.csv")


def format_headline() -> str:
    """Format the README's table of headline figures."""

    def format_range(values: pd.Series) -> str:
        low, high = (format_number(float(f"{value:.2g}")) for value in (values.min(), values.max()))
        return low if low == high else f"{low}–{high}"

    ratios = read_results("scoring").set_index("model")["× plain loop"]
    proofs = read_results("proofs").query("data.str.startswith('wdbc') and proved == 'yes'")
    logistic = read_results("logistic").query("not data.str.contains('classes')")
    logistic = pd.concat([logistic["× plain loop"], ratios["LogisticRegression"]])
    quality = read_quality(ROOT).query("budget == 1000")
    fsrepro_gap = quality.query("selector == 'BestSubsetSelector'")["gap"].mean()
    best_peer_gap = quality.query("not ours").groupby("selector")["gap"].mean().min()
    rates = read_cost(ROOT).groupby(["ours", "set", "selector"])["rate"].mean()
    lines = {
        "Scoring subsets with CHAT, `NearestCentroid` or `GaussianNB`": (
            f"{format_range(ratios[['CHAT', 'NearestCentroid', 'GaussianNB']])}× `cross_val_score`"
        ),
        "With LDA or `RidgeClassifier`": f"{format_range(ratios[['LDA', 'RidgeClassifier']])}×",
        "With `Ridge`": f"{format_range(ratios['Ridge'])}×",
        "With `LogisticRegression`, on two classes": f"{format_range(logistic)}×",
        "With 5 nearest neighbours": f"{format_range(ratios['5-NN'])}×",
        "Subsets a second that the peers score": format_range(rates[False]),
        "Proving the best of WDBC's 2^30 subsets": f"{format_range(proofs['seconds'])} s",
        "Gap to the optimum after 1,000 subsets": (
            f"{fsrepro_gap:.2f} points of accuracy; the best peer's is {best_peer_gap:.2f}"
        ),
    }
    return "\n".join(
        [
            "| One thread | |",
            "|---|---|",
            *(f"| {label} | {value} |" for label, value in lines.items()),
        ]
    )


def render_pages() -> dict[Path, str]:
    """Return the text of each of `PAGES`, with its benchmark blocks regenerated."""
    peer_tables, texts = format_peer_tables(ROOT), {}
    formatters = {"headline": format_headline} | {
        name: partial(formatter, ROOT)
        for part in BLOCKS.values()
        for name, formatter in part.items()
    }
    for page in PAGES:
        text = (ROOT / page).read_text(encoding="utf-8")
        for name in set(re.findall(r"<!-- (\w+) -->", text)) - {"claims", "verdicts"}:
            body = (
                formatters[name]()
                if name in formatters
                else peer_tables.get(name) or format_table(read_results(name))
            )
            text = fill_block(text, name, body)
        texts[ROOT / page] = text
    return texts
