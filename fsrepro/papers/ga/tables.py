"""The GA paper's tables, computed from our runs, with the published values for comparison."""

from typing import Any

import numpy as np
import pandas as pd

from fsrepro.papers.claims import rules
from fsrepro.papers.ga import protocol, published

HEADINGS = {
    "generations": "Gen.",
    "size": "Feat.",
    "fitness": "Fitness",
    "generated": "Eval.",
    "percent_evaluated": "% Evaluated",
    "percent_optimal": "% Optimal",
    "percent_reduction": "% Reduction",
}
# Decimals displayed in each column, as in the paper's Tables 3 to 6.
DIGITS = dict(zip(HEADINGS.values(), (0, 0, 6, 0, 2, 2, 2), strict=True))
# The quantiles over runs that are listed for each operator pair, by row label: the median and, by
# convention, the central 90% interval.
QUANTILES = {"median": 0.5, "5th percentile": 0.05, "95th percentile": 0.95}


def format_operator_pair(crossover: str | int, selection: str) -> str:
    """Format a crossover and a selection as a label, such as "one-point, roulette"."""
    crossover_name = crossover if isinstance(crossover, str) else f"{crossover}-point"
    return f"{crossover_name}, {selection}".replace("_", "-")


def annotate_runs(rows: pd.DataFrame) -> pd.DataFrame:
    """Add the operator label, the Table 2 number, the percentages and `at_optimum` to `rows`.

    An unknown optimum is replaced by the best fitness among the runs with the same seed.
    """
    experiment_numbers = {pair: number for number, pair in protocol.OPERATORS.items()}
    pairs = list(zip(rows["crossover"], rows["selection"], strict=True))
    rows = _fill_missing_optima(rows, rows["fitness"])
    return published.add_percentages(rows).assign(
        experiment=[experiment_numbers.get(pair) for pair in pairs],
        operators=[format_operator_pair(*pair) for pair in pairs],
        at_optimum=rows["fitness"] >= rows["optimum"],
    )


def build_settings_table(optima: pd.DataFrame, **options: Any) -> pd.DataFrame:
    """Build Table 1 from the rows of `ga_optima` and the `options` of `protocol.build_selector`."""
    records = []
    for dataset, rows in optima.groupby("dataset", sort=False):
        selector = protocol.build_selector(str(dataset), None, **options)
        known_optima = rows["optimum"].dropna()
        records.append(
            {
                "dataset": dataset,
                "Features": rows["features"].iloc[0],
                "Population": selector.population_size,
                "Offspring": selector.n_offspring,
                "Generations": selector.n_generations,
                "Max fitness, paper": published.OPTIMUM.get(str(dataset)),
                "Our median": known_optima.median(),
                "Our lowest": known_optima.min(),
                "Our highest": known_optima.max(),
                "Seeds": len(rows),
            }
        )
    return pd.DataFrame(records).dropna(axis=1, how="all")


def build_operator_table() -> pd.DataFrame:
    """Build Table 2, the six operator pairs."""
    records = [(number, *pair) for number, pair in protocol.OPERATORS.items()]
    return pd.DataFrame(records, columns=["Experiment", "Crossover", "Selection"])


def build_results_table(
    runs: pd.DataFrame, dataset: str, *, with_paper: bool = True
) -> pd.DataFrame:
    """Build one of Tables 3 to 6: each operator pair's published run and our runs' quantiles.

    Quantiles are computed per column, so a row need not correspond to a single run.
    """
    paper = published.build_run_table().query("dataset == @dataset").set_index("experiment")
    records = []
    for name, pair_runs in runs[runs["dataset"] == dataset].groupby("operators", sort=False):
        if with_paper and (number := pair_runs["experiment"].iloc[0]) in paper.index:
            cells = {heading: paper.loc[number, column] for column, heading in HEADINGS.items()}
            records.append({"Operators": name, "Source": "paper"} | cells)
        for source, quantile in QUANTILES.items():
            cells = {
                heading: _compute_quantile(pair_runs[c], quantile)
                for c, heading in HEADINGS.items()
            }
            records.append({"Operators": name, "Source": source} | cells)
    return pd.DataFrame(records)


def summarize_search_effort(runs: pd.DataFrame) -> pd.DataFrame:
    """Tabulate each data set's mean evaluation counts and success rates."""
    groups = runs.groupby("dataset", sort=False)
    return pd.DataFrame(
        {
            "Runs": groups.size(),
            "Mean subsets generated": groups["generated"].mean(),
            "Mean distinct subsets": groups["distinct"].mean(),
        }
        | _compute_success_rates(runs, "dataset")
    )


def compare_imputations(runs: pd.DataFrame) -> pd.DataFrame:
    """Tabulate one data set's optima, median fitness and success rates for each imputation."""
    groups = runs.groupby("imputation", sort=False)
    return pd.DataFrame(
        {
            "Optimum": groups["optimum"].median(),
            "Lowest optimum": groups["optimum"].min(),
            "Highest optimum": groups["optimum"].max(),
            "GA fitness": groups["fitness"].median(),
        }
        | _compute_success_rates(runs, "imputation")
    )


def compute_selection_effect(runs: pd.DataFrame) -> pd.DataFrame:
    """Compute each selection's % Optimal minus the first's, paired by seed, with a 95% interval."""
    records = []
    for dataset, rows in runs.groupby("dataset", sort=False):
        by_seed = rows.pivot_table("percent_optimal", "seed", "selection", sort=False)
        baseline, *others = by_seed.columns
        for other in others:
            # Rounded, so that equal means give a difference of exactly 0 and not a rounding error.
            differences = (by_seed[other] - by_seed[baseline]).round(9)
            records.append(
                (
                    dataset,
                    other,
                    baseline,
                    *rules.compute_mean_interval(differences),
                    len(differences),
                )
            )
    columns = ["dataset", "selection", "against", "mean", "low", "high", "seeds"]
    return pd.DataFrame(records, columns=columns)


def expand_curves(rows: pd.DataFrame) -> pd.DataFrame:
    """Expand the change points of `ga_curves` into one row per run and generation."""
    parts = []
    for run in _fill_missing_optima(rows, rows["gain_fitness"].map(max)).to_dict("records"):
        generations = np.arange(run["n_generations"] + 1)
        step_indices = np.searchsorted(run["gain_generations"], generations, side="right") - 1
        percent_optimal = 100 * np.array(run["gain_fitness"])[step_indices] / run["optimum"]
        labels = {name: run[name] for name in ("dataset", "seed", "crossover", "selection")}
        parts.append(
            pd.DataFrame(labels | {"generation": generations, "percent_optimal": percent_optimal})
        )
    return pd.concat(parts, ignore_index=True)


def count_near_optimal_subsets(
    landscapes: pd.DataFrame, population_size: int | None = None
) -> pd.DataFrame:
    """Count the subsets at and within 3% of the optimum, from the rows of `ga_landscape`."""
    records = []
    for row in landscapes.to_dict("records"):
        levels, counts = np.array(row["levels"]), np.array(row["counts"])
        n_near_optimal = counts[levels >= 0.97 * levels[-1]].sum()
        fraction = n_near_optimal / counts.sum()
        population = population_size or protocol.get_population_size(row["dataset"])
        records.append(
            {
                "dataset": row["dataset"],
                "Subsets": counts.sum(),
                "Optimal": counts[-1],
                "Within 3%": n_near_optimal,
                "% within 3%": 100 * fraction,
                "% chance in the first population": 100 * (1 - (1 - fraction) ** population),
            }
        )
    return pd.DataFrame(records)


def _compute_success_rates(runs: pd.DataFrame, by: str) -> dict[str, pd.Series]:
    """Return the percentage of runs at and within 3% of the optimum, per value of `by`."""
    groups = runs.assign(near_optimum=runs["percent_optimal"] >= 97).groupby(by, sort=False)
    return {
        "% at optimum": 100 * groups["at_optimum"].mean(),
        "% within 3%": 100 * groups["near_optimum"].mean(),
    }


def _fill_missing_optima(rows: pd.DataFrame, fitness: pd.Series) -> pd.DataFrame:
    """Replace a missing `optimum` by the largest `fitness` for the same data set and seed."""
    best_fitness = fitness.groupby([rows["dataset"], rows["seed"]]).transform("max")
    return rows.assign(optimum=rows["optimum"].fillna(best_fitness))


def _compute_quantile(values: pd.Series, quantile: float) -> float:
    """Return the `quantile` of `values` without interpolation, so that counts stay integers."""
    return float(np.quantile(values, quantile, method="inverted_cdf"))
