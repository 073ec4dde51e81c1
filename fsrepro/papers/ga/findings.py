"""Markdown sentences about the GA results. `runs` is the output of `tables.annotate_runs`."""

import pandas as pd

from fsrepro.papers.ga import protocol, published, tables
from fsrepro.papers.study.prose import describe_seed_shortage, join_phrases


def describe_dataset_runs(runs: pd.DataFrame, dataset: str, *, with_paper: bool = True) -> str:
    """Summarize the runs on `dataset` and, if `with_paper`, the six published runs."""
    dataset_runs = runs[runs["dataset"] == dataset]
    stop_counts = dataset_runs["stop"].value_counts()
    text = (
        f"Of our {len(dataset_runs):,} runs, {stop_counts.get('target_score', 0):,} stopped at the "
        f"optimum, {stop_counts.get('patience', 0):,} for lack of gain and "
        f"{stop_counts.get('n_generations', 0):,} at the last generation. The median run keeps "
        f"{dataset_runs['size'].median():g} of {dataset_runs['features'].iloc[0]} features, and "
        f"its fitness is {dataset_runs['fitness'].median():.4f}, against "
        f"{dataset_runs['all_features'].median():.4f} with all of them."
    )
    if not with_paper:
        return text
    paper = tables.annotate_runs(published.build_run_table().assign(seed=0)).query(
        "dataset == @dataset"
    )
    text += (
        f" Of the paper's {len(paper)} runs, {paper['at_optimum'].sum()} reach the optimum, and "
        f"the median one keeps {paper['size'].median():g} features."
    )
    derived_cells = paper.explode("derived").groupby("derived", sort=False)["experiment"]
    cells = "; ".join(
        f"{tables.HEADINGS[str(column)]} in {_format_run_numbers(numbers)}"
        for column, numbers in derived_cells
    )
    return f"{text} Our copy lacks some cells, which we worked out from their rows: {cells}."


def describe_near_optimal_subsets(table: pd.DataFrame) -> str:
    """State where a random initial population probably comes within 3% of the optimum."""
    is_easy = table["% chance in the first population"] >= 50
    parts = ["The last column is the chance that random masks alone come within 3% of the best."]
    if is_easy.any():
        dataset_names = join_phrases(map(_format_dataset_name, table.loc[is_easy, "dataset"]))
        parts.append(
            f"On {dataset_names} they more often do than not, before any breeding, so coming "
            "within 3% there says little for the GA."
        )
    if not is_easy.all():
        dataset_names = join_phrases(map(_format_dataset_name, table.loc[~is_easy, "dataset"]))
        parts.append(f"On {dataset_names} they usually do not, and the search has work to do.")
    return " ".join(parts)


def describe_selection_effect(effect: pd.DataFrame) -> str:
    """Name the better selection wherever the confidence interval in `effect` excludes zero."""
    sentences = []
    for (selection, baseline), rows in effect.groupby(["selection", "against"], sort=False):
        is_better, is_worse = rows["low"] > 0, rows["high"] < 0
        groups = {
            f"{str(selection).capitalize()} beats {baseline} on": is_better,
            f"{str(baseline).capitalize()} beats {selection} on": is_worse,
            f"These seeds do not separate {selection} from {baseline} on": ~is_better & ~is_worse,
        }
        sentences += [
            f"{opening} {join_phrases(map(_format_dataset_name, rows.loc[mask, 'dataset']))}."
            for opening, mask in groups.items()
            if mask.any()
        ]
    return describe_seed_shortage(effect["seeds"].min()) or " ".join(sentences)


def describe_paper_inconsistencies() -> str:
    """List the conflicts between the paper's tables and its text, from the printed values."""
    paper = published.build_run_table()
    population = paper["dataset"].map(protocol.POPULATION)
    matches_formula = (
        paper["generated"] == 2 * population + 9 * population * paper["generations"] // 10
    )
    over_limit = paper[paper["generations"] > protocol.MAX_GENERATIONS]
    under_half_reduction = paper[(paper["dataset"] != "breast") & (paper["percent_reduction"] < 50)]
    credit = paper[paper["dataset"] == "credit"]
    # Credit's ten folds have equal sizes, so every fitness is a multiple of 1 / 690.
    impossible = credit[(credit["fitness"] * 690 - (credit["fitness"] * 690).round()).abs() > 0.01]
    return "\n".join(
        [
            f"- With a population of $P$, {matches_formula.sum()} of the {len(paper)} published "
            "rows "
            r"satisfy $\text{Eval.} = 2P + 0.9 P \times \text{Gen.}$ That suggests $0.9P$ "
            "children a generation, where Table 1 gives $0.4P$. We follow the counts. Our Eval. "
            "is still $P$ lower at equal Gen., since we score the first population once.",
            f"- The limit is {protocol.MAX_GENERATIONS} generations, but "
            f"{_format_runs(over_limit)} took {over_limit['generations'].min()} to "
            f"{over_limit['generations'].max()}.",
            f"- The fitness of {_format_runs(impossible)} cannot arise from ten folds of 69 rows. "
            "The same value stands in the Hepatitis table.",
            f"- Table 1's maximum for Credit, {published.OPTIMUM['credit']}, is below the "
            f"{credit['fitness'].max()} that its runs reach.",
            "- The text says that half or more of the features go in all cases on the larger "
            f"sets, but {_format_runs(under_half_reduction)} drops "
            f"{under_half_reduction['percent_reduction'].max()}%.",
        ]
    )


def describe_unattainable_runs(landscapes: pd.DataFrame) -> str:
    """List the published runs whose fitness exceeds our optimum at their size by over 0.01."""
    lines = [
        f"- {_format_dataset_name(run['dataset'])} run {run['experiment']}: {run['fitness']:.4f} "
        f"from {run['size']} features, where our best is {best:.4f}."
        for run in published.build_run_table().merge(landscapes, on="dataset").to_dict("records")
        if run["fitness"] > (best := run["best_by_size"][run["size"] - 1]) + 0.01
    ]
    opening = "Enumeration also gives the best fitness at each size. On these folds,"
    if not lines:
        return f"{opening} each published run is matched to within a point at its size."
    outcome = "no subset of the same size comes within a point of these published runs:"
    return "\n".join([f"{opening} {outcome}", "", *lines])


def _format_runs(runs: pd.DataFrame) -> str:
    """Format published runs by data set and experiment number, such as "Credit run 3"."""
    return join_phrases(
        f"{_format_dataset_name(dataset)} {_format_run_numbers(numbers)}"
        for dataset, numbers in runs.groupby("dataset", sort=False)["experiment"]
    )


def _format_run_numbers(numbers: pd.Series) -> str:
    """Format experiment numbers as "run 3" or "runs 3 and 4"."""
    return f"run{'s' * (len(numbers) > 1)} {join_phrases(map(str, numbers))}"


def _format_dataset_name(dataset: object) -> str:
    """Capitalize the name of one of the paper's data sets, and format any other as code."""
    return str(dataset).capitalize() if dataset in protocol.DATASETS else f"`{dataset}`"
