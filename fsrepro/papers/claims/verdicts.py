"""Apply the claims' decision rules to tables of runs."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fsrepro.papers.claims import rules
from fsrepro.papers.claims.catalogue import CLAIMS, Claim
from fsrepro.papers.study.prose import join_phrases

Tables = Mapping[str, pd.DataFrame]
ALL_DATASETS = "all sets"


def judge_claims(evidence: Tables, published: Tables, n_comparisons: int = 1) -> pd.DataFrame:
    """Return one verdict row per claim and data set in `evidence`, under one interpretation.

    `published` holds the papers' tables in the format of `evidence`, as a single seed. The column
    `note` gives the direction in which our runs differ from the claim.
    """
    return pd.DataFrame(
        row
        for claim in CLAIMS
        if claim.evidence in evidence
        for row in _judge_claim(
            claim, evidence[claim.evidence], published.get(claim.evidence), n_comparisons
        )
    )


def _judge_claim(
    claim: Claim, runs: pd.DataFrame, paper: pd.DataFrame | None, n_comparisons: int
) -> Iterator[dict[str, Any]]:
    """Yield the verdict row of `claim` for each data set in `runs`."""
    published_runs = {} if paper is None else _group_by_dataset(claim, paper)
    for dataset, rows in _group_by_dataset(claim, runs).items():
        published = np.nan
        if dataset in published_runs:
            published = claim.measure(published_runs[dataset]).to_numpy(float).mean()
        values = claim.measure(rows)
        if claim.rule is rules.judge_published_value:
            finding = rules.judge_published_value(values, published, claim.threshold)
        else:
            finding = claim.rule(values, claim.threshold, n_comparisons)
        yield {
            "paper": claim.paper,
            "number": claim.number,
            "text": claim.text,
            "dataset": dataset,
            "quantity": claim.quantity,
            "rule": rules.RULE_NAMES[claim.rule],
            "threshold": claim.threshold,
            "published": published,
            **finding._asdict(),
            "runs": len(values),
            "note": _describe_direction(claim, finding, values, published),
        }


def _describe_direction(claim: Claim, finding: rules.Finding, values: Any, published: float) -> str:
    """State the direction in which `finding` differs from `claim`, or return ""."""
    if finding.verdict == rules.NO_VERDICT:
        return ""
    side = "above" if published > finding.ours else "below"
    if claim.rule is rules.judge_published_value:
        if finding.verdict == rules.HOLDS:
            return ""
        is_outside_range = not values.min() <= published <= values.max()
        return f"published {side} {'all' if is_outside_range else 'nearly all'} our runs"
    if claim.rule is rules.judge_best_setting:
        return _describe_ranking(values)
    if finding.verdict == rules.FAILS:
        return {
            rules.judge_success_rate: "our runs miss more often",
            rules.judge_noninferiority: "ours lose accuracy",
        }.get(claim.rule, "ours go the other way")
    if claim.rule is rules.judge_superiority and (
        published < finding.low or published > finding.high
    ):
        return f"published effect {'larger' if side == 'above' else 'smaller'} than ours"
    return ""


def _describe_ranking(differences: pd.DataFrame) -> str:
    """List the values that are significantly better or worse than the claimed value."""
    signs = dict(
        zip(differences.columns, rules.compute_significant_signs(differences), strict=True)
    )
    parts = {
        relation: [f"{value:g}" for value in signs if signs[value] == sign]
        for relation, sign in (("behind", -1), ("ahead of", 1))
    }
    return ", but ".join(
        f"{relation} {join_phrases(values)}" for relation, values in parts.items() if values
    )


def _group_by_dataset(claim: Claim, rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Group the rows that `claim` applies to by data set, or pool them under `ALL_DATASETS`."""
    if claim.min_features:
        rows = rows[rows["n_features"] >= claim.min_features]
    if not claim.per_dataset:
        return {ALL_DATASETS: rows} if rows["dataset"].nunique() > 1 else {}
    return {str(name): group for name, group in rows.groupby("dataset", sort=False)}
