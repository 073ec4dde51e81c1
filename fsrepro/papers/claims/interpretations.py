"""Judge the claims under alternative interpretations of the papers, and combine the verdicts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from fsrepro.papers.aco.published import SWEEP_DATASET
from fsrepro.papers.claims import evidence, rules
from fsrepro.papers.claims.verdicts import judge_claims
from fsrepro.papers.ga.protocol import DATASETS as GA_DATASETS
from fsrepro.papers.study import Study
from fsrepro.papers.study.prose import describe_seed_shortage, join_phrases

# Values swept under each alternative interpretation. One value that performs as well suffices to
# show that a setting is not the best. Claim 2 also needs a larger ant count.
COMPARISON_VALUES: dict[str, list[float]] = {
    "ants": [3, 12],
    "q0": [0.9],
    "kappa": [0.5],
    "generations": [3],
}
THYROID_DATASETS = (SWEEP_DATASET, "thyroid_discordant", "thyroid_ann")
ACO_SEARCH_CLAIMS = (1, 2, 3, 4, 5, 7, 8, 9)
ACO_CLAIMS = tuple(range(1, 11))
GA_CLAIMS = tuple(range(11, 17))
GA_SEARCH_CLAIMS = GA_CLAIMS[1:]


@dataclass(frozen=True)
class Interpretation:
    """An alternative interpretation of a paper, as the experiment settings that it changes."""

    settings: dict[str, Any]
    claims: tuple[int, ...]
    """The numbers of the claims that it affects."""
    tested_datasets: tuple[str, ...]
    """The data sets run besides the sweeps. For ACO, mostly those that the pilot did not match."""
    affected_datasets: tuple[str, ...] | None = None
    """The data sets whose runs it would change. None means all."""
    sweeps: tuple[str, ...] = tuple(COMPARISON_VALUES)
    is_allowed: bool = True
    """False if the paper explicitly contradicts it, in which case it cannot change a verdict."""
    is_post_hoc: bool = False
    """Whether it was added after it was seen to make a published value attainable."""


def _make_colony_interpretation(**settings: Any) -> Interpretation:
    """Return an interpretation that changes the ACO search, tested on "dermatology"."""
    return Interpretation(settings, ACO_SEARCH_CLAIMS, ("dermatology",))


def _make_hepatitis_interpretation(
    claims: tuple[int, ...], is_post_hoc: bool, **settings: Any
) -> Interpretation:
    """Return an interpretation of the GA paper that affects only "hepatitis"."""
    return Interpretation(settings, claims, ("hepatitis",), ("hepatitis",), is_post_hoc=is_post_hoc)


RETRAIN_PER_ANT = "a new network for every ant"
RETENTION = "κ and α as retention"
INTERPRETATIONS = {
    RETRAIN_PER_ANT: Interpretation(
        {"retrain": True}, ACO_SEARCH_CLAIMS, ("dermatology",), sweeps=("ants", "generations")
    ),
    RETENTION: _make_colony_interpretation(kappa=0.1, alpha=0.1),
    "pheromone reset for each size": _make_colony_interpretation(reset_pheromone=True),
    "deposit by the best so far": _make_colony_interpretation(deposit="best"),
    "decay for each losing ant": _make_colony_interpretation(decay="ant"),
    "natural prevalence": Interpretation(
        {"sampling": "natural"}, ACO_CLAIMS, THYROID_DATASETS[:2], THYROID_DATASETS
    ),
    "unscaled inputs": Interpretation({"scaled": False}, ACO_CLAIMS, ("dermatology", "wdbc")),
    "all thyroid rows": Interpretation(
        {"sampling": "all"},
        ACO_CLAIMS,
        THYROID_DATASETS[:1],
        THYROID_DATASETS,
        sweeps=(),
        is_allowed=False,
    ),
    "offspring as in Table 1": Interpretation(
        {"offspring_share": 0.4}, GA_SEARCH_CLAIMS, GA_DATASETS
    ),
    "mutation of one bit": Interpretation({"mutation": "one_bit"}, GA_SEARCH_CLAIMS, GA_DATASETS),
    "standardised features": Interpretation({"standardise": True}, GA_CLAIMS, GA_DATASETS),
    "median imputation": _make_hepatitis_interpretation(GA_CLAIMS, False, imputation="median"),
    "gaps filled once from all rows": _make_hepatitis_interpretation(
        GA_CLAIMS, True, imputation="overall_mean"
    ),
    "gaps filled from each row's class": _make_hepatitis_interpretation(
        GA_CLAIMS, True, imputation="class_mean"
    ),
    "ties to the last class": _make_hepatitis_interpretation(GA_CLAIMS, True, ties="last"),
    # Table 6 has runs of up to 65 generations. `patience` stops a run long before this limit.
    "no limit of 50 generations": Interpretation(
        {"n_generations": 1000}, GA_SEARCH_CLAIMS, GA_DATASETS
    ),
    "optimum unknown": Interpretation(
        {"knows_optimum": False}, GA_SEARCH_CLAIMS, GA_DATASETS, is_allowed=False
    ),
}
ALLOWED = [name for name, interpretation in INTERPRETATIONS.items() if interpretation.is_allowed]


class Seeds(NamedTuple):
    """The seeds for each kind of experiment under the alternative interpretations."""

    network: Sequence[int]
    retrained_sweeps: Sequence[int]
    genetic: Sequence[int]


def judge_interpretations(study: Study, names: Iterable[str], seeds: Seeds) -> pd.DataFrame:
    """Return the rows of `judge_claims` for each interpretation in `names` (column `reading`)."""
    tables, published = [], evidence.build_published_tables()
    for name in names:
        runs = _collect_evidence(study, name, seeds)
        judged = judge_claims(runs, published).assign(reading=name)
        # Bonferroni correction: each interpretation is another test that can pass by chance.
        comparison_counts = [
            len(find_relevant_interpretations(row.number, row.dataset))
            for row in judged.itertuples()
        ]
        corrected = judge_claims(runs, published, max(comparison_counts))
        # Outperforming one or two comparison values does not show that a setting is the best.
        is_unconfirmed = (corrected["verdict"] != rules.HOLDS) | (judged["rule"] == "best")
        judged.loc[is_unconfirmed & (judged["verdict"] == rules.HOLDS), "verdict"] = (
            rules.INCONCLUSIVE
        )
        tables.append(judged[judged["number"].isin(INTERPRETATIONS[name].claims)])
    return pd.concat(tables, ignore_index=True)


def find_relevant_interpretations(number: int, dataset: str) -> list[str]:
    """Return the allowed interpretations that could change claim `number` on `dataset`."""
    return [
        name
        for name in ALLOWED
        if number in INTERPRETATIONS[name].claims
        and dataset in (INTERPRETATIONS[name].affected_datasets or [dataset])
    ]


def combine_verdicts(primary: pd.DataFrame, alternatives: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `primary`, with each verdict adjusted for those in `alternatives`.

    A claim fails only if every relevant allowed interpretation was tested and rules it out.
    """
    verdicts = alternatives.set_index(["number", "text", "dataset", "reading"])["verdict"].to_dict()
    rows = primary.to_dict("records")
    for row in rows:
        if row["verdict"] in (rules.HOLDS, rules.NO_VERDICT):
            continue
        others = {
            name: verdicts.get((row["number"], row["text"], row["dataset"], name))
            for name in find_relevant_interpretations(row["number"], row["dataset"])
        }
        supporting = [name for name, verdict in others.items() if verdict == rules.HOLDS]
        n_undecided = sum(verdict not in rules.RULED_OUT for verdict in others.values())
        if supporting:
            verdict = rules.DEPENDS
            note = f"holds with {join_phrases(map(_format_interpretation, supporting), 'or')}"
        elif row["verdict"] == rules.FAILS and n_undecided:
            verdict = rules.FAILS_AS_INTERPRETED
            note = f"{n_undecided} of {len(others)} other readings open"
        else:
            continue
        row.update(verdict=verdict, note="; ".join(filter(None, [row["note"], note])))
    return pd.DataFrame(rows)


def tabulate_sweep_effects(alternatives: pd.DataFrame) -> pd.DataFrame:
    """Tabulate the estimates and intervals of claims 1 to 5 by interpretation, in points."""
    rows = alternatives[alternatives["number"] <= 5]
    cells = [
        f"{estimate:+.1f}" + (f" ({low:+.1f} to {high:+.1f})" if low <= high else "")
        for estimate, low, high in 100 * rows[["ours", "low", "high"]].to_numpy()
    ]
    rows = rows.assign(cell=cells, seeds=rows["runs"], claim="claim " + rows["number"].astype(str))
    table = rows.pivot(index=["reading", "seeds"], columns="claim", values="cell")
    return table.loc[rows["reading"].unique()].rename_axis(columns=None)


def describe_sweep_effects(alternatives: pd.DataFrame) -> str:
    """State how many results for claims 1 to 5 are decided, and the largest upper bound."""
    rows = alternatives[alternatives["number"] <= 5]
    if seed_warning := describe_seed_shortage(rows["runs"].min()):
        return seed_warning
    is_undecided = ~rows["verdict"].isin([rules.HOLDS, *rules.RULED_OUT])
    text = (
        f"Of these {len(rows)} results, {rows['verdict'].isin(rules.RULED_OUT).sum()} rule out an "
        f"effect of one point in the paper's favour, and {is_undecided.sum()} are undecided."
    )
    return f"{text} None leaves room for more than {100 * rows['high'].max():.1f} points."


def select_notable_verdicts(primary: pd.DataFrame, alternatives: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of claims 6 to 16, except those that hold under both interpretations."""
    keys = ["number", "text", "dataset"]
    primary_verdicts = primary[[*keys, "verdict"]].rename(columns={"verdict": "under our reading"})
    rows = primary_verdicts[primary_verdicts["number"] > 5].merge(alternatives, on=keys)
    return rows[(rows["verdict"] != rules.HOLDS) | (rows["under our reading"] != rules.HOLDS)]


def _format_interpretation(name: str) -> str:
    """Return `name`, followed by a caveat if the interpretation is post hoc."""
    post_hoc_note = ", which explains the number but was tried after the miss was seen"
    return name + post_hoc_note * INTERPRETATIONS[name].is_post_hoc


def _collect_evidence(study: Study, name: str, seeds: Seeds) -> evidence.Tables:
    """Collect the tables of runs under the interpretation `name`."""
    interpretation = INTERPRETATIONS[name]
    settings, datasets = interpretation.settings, interpretation.tested_datasets
    if interpretation.claims[0] in GA_CLAIMS:
        tables = evidence.collect_ga_runs(study, datasets, seeds.genetic, **settings)
        if "standardise" in settings:
            tables |= evidence.collect_class_runs(
                study, evidence.MULTICLASS_DATASETS, seeds.network, **settings
            )
        return tables
    sweep_seeds = seeds.retrained_sweeps if name == RETRAIN_PER_ANT else seeds.network
    sweep_values = {setting: COMPARISON_VALUES[setting] for setting in interpretation.sweeps}
    tables = evidence.collect_sweeps(study, sweep_seeds, sweep_values, repeats=2, **settings)
    if name == RETENTION:
        tables["kappa"]["value"] = (1 - tables["kappa"]["value"]).round(6)
    if 10 in interpretation.claims and interpretation.is_allowed:
        tables |= evidence.collect_epoch_runs(
            study, THYROID_DATASETS[:2], seeds.network, **settings
        )
    return tables | evidence.collect_network_runs(study, datasets, seeds.network, **settings)
