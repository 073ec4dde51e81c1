"""The ACO paper's tables, computed from our runs, with the published values for comparison."""

from collections import Counter
from collections.abc import Mapping, Sequence

import pandas as pd

from fsrepro.papers.aco import protocol, published
from fsrepro.papers.claims import rules
from fsrepro.papers.claims.catalogue import make_difference_measure

# Table 3's columns: the label of each, and the factor that converts it to the label's unit.
QUANTITIES = {
    "size": ("subset size", 1),
    "reduction": ("reduction (%)", 100),
    "all_training_error": ("all features: training error (thousandths)", 1000),
    "all_accuracy": ("all features: test accuracy (%)", 100),
    "training_error": ("subset: training error (thousandths)", 1000),
    "accuracy": ("subset: accuracy on the rows that chose it (%)", 100),
}


def build_dataset_table(shapes: pd.DataFrame) -> pd.DataFrame:
    """Build Table 1, the data sets, from the rows of `aco_shapes`."""
    reproduced = shapes.set_index("dataset")
    paper = published.TABLE_1.convert_dtypes().reindex(reproduced.index)
    return pd.DataFrame(
        {
            "name in the paper": paper["name"],
            "attribute types": paper["types"],
            "published attributes": paper["n_features"],
            "features": reproduced["features"].map(len),
            "published classes": paper["classes"],
            "classes": reproduced["classes"],
            "published rows": paper["rows"],
            "rows used": reproduced["train_rows"] + reproduced["test_rows"],
            "rows available": reproduced["file_rows"],
        }
    ).dropna(axis=1, how="all")


def build_design_table(shapes: pd.DataFrame) -> pd.DataFrame:
    """Build Table 2, the splits and networks, from the rows of `aco_shapes`."""
    reproduced = shapes.set_index("dataset")
    return pd.DataFrame(
        {
            "training rows": reproduced["train_rows"],
            "test rows": reproduced["test_rows"],
            f"hidden units, search ({protocol.SEARCH_EPOCHS} epochs)": reproduced["search_hidden"],
            f"hidden units, final ({protocol.FINAL_EPOCHS} epochs)": reproduced["final_hidden"],
            "hidden function": "tanh",
            "output function": reproduced["output"],
        }
    )


def build_results_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Build Table 3 from `run_with_baselines`, with one row per data set and quantity."""
    rows = rows.assign(reduction=1 - rows["size"] / rows["n_features"])
    paper = published.TABLE_3.reindex(rows["dataset"].unique())
    records = [
        {"dataset": dataset, "quantity": label, "published": paper.loc[dataset, column] * factor}
        | (runs[column] * factor).agg(["mean", "std", "min", "max"]).to_dict()
        | {"runs": len(runs)}
        for dataset, runs in rows.groupby("dataset", sort=False)
        for column, (label, factor) in QUANTITIES.items()
    ]
    return _drop_empty_published_column(pd.DataFrame(records))


def compute_accuracy_gains(rows: pd.DataFrame) -> pd.DataFrame:
    """Compute subset minus all-feature accuracy, paired by seed, in percentage points."""
    gain = 100 * (rows["accuracy"] - rows["all_accuracy"])
    by_dataset = gain.groupby(rows["dataset"], sort=False)
    table = pd.DataFrame(
        [(name, *rules.compute_mean_interval(values), len(values)) for name, values in by_dataset],
        columns=["dataset", "mean", "low", "high", "runs"],
    ).set_index("dataset")
    paper = 100 * (published.TABLE_3["accuracy"] - published.TABLE_3["all_accuracy"])
    table.insert(0, "published", paper)
    return _drop_empty_published_column(table)


def build_baseline_table(rows: pd.DataFrame) -> pd.DataFrame:
    """Tabulate mean plain and balanced accuracies, and the majority baseline, in per cent."""
    labels = {
        "majority_accuracy": "majority class",
        "all_accuracy": "all features",
        "accuracy": "subset",
        "search_score": "search's score",
        "all_balanced_accuracy": "all features, balanced",
        "balanced_accuracy": "subset, balanced",
    }
    return 100 * rows.groupby("dataset", sort=False)[list(labels)].mean().rename(columns=labels)


def count_selected_features(
    rows: pd.DataFrame, shapes: pd.DataFrame, n_top_features: int = 3
) -> pd.DataFrame:
    """List each data set's `n_top_features` most frequently selected features, with run counts."""
    feature_names, records = shapes.set_index("dataset")["features"], []
    for dataset, runs in rows.groupby("dataset", sort=False):
        selection_counts = Counter(sorted(index for subset in runs["subset"] for index in subset))
        top_features = ", ".join(
            f"{feature_names[dataset][i]} ({n})"
            for i, n in selection_counts.most_common(n_top_features)
        )
        records.append((dataset, len(runs), len(set(map(tuple, runs["subset"]))), top_features))
    return pd.DataFrame(records, columns=["dataset", "runs", "different subsets", "chosen most"])


def find_misprints() -> pd.DataFrame:
    """List the Table 3 cells that contradict other cells, with the nearest consistent value."""
    records = []
    for dataset, row in published.TABLE_3.iterrows():
        n_test_rows = protocol.DESIGNS[str(dataset)].test_rows
        consistent_values = {"reduction": 1 - row["size"] / row["n_features"]} | {
            name: round(row[name] * n_test_rows) / n_test_rows
            for name in ("all_accuracy", "accuracy")
        }
        records += [
            (dataset, QUANTITIES[name][0], 100 * row[name], 100 * value)
            for name, value in consistent_values.items()
            if abs(row[name] - value) > 1e-4  # One unit in the last printed digit.
        ]
    return pd.DataFrame(records, columns=["dataset", "quantity", "published", "nearest possible"])


def summarize_sweep(
    rows: pd.DataFrame, timed_runs: pd.DataFrame, claimed_values: Sequence[float]
) -> pd.DataFrame:
    """Tabulate each value's mean errors in per cent, and its excess over `claimed_values`.

    `rows` come from `evidence.collect_sweeps`. `timed_runs` are searches without early stopping,
    which give the evaluation counts. `change` is the difference in final error on which a claim is
    judged, paired by seed, with its 95% confidence interval.
    """
    groups = rows.groupby("value")
    differences = 100 * pd.DataFrame(make_difference_measure(*claimed_values)(rows))
    changes = pd.DataFrame(
        [rules.compute_mean_interval(difference) for _, difference in differences.items()],
        differences.columns,
        ["change", "low", "high"],
        float,
    )
    sign_labels = {-1: "lower", 0: "", 1: "higher"}
    changes["clearly"] = [
        sign_labels[sign] for sign in rules.compute_significant_signs(differences)
    ]
    means = {
        "subsets scored": timed_runs.groupby("value")["evaluations"].mean(),
        "subset size": groups["size"].mean(),
        "search error": 100 * (1 - groups["search_score"].mean()),
        "final error": 100 * (1 - groups["accuracy"].mean()),
    }
    return pd.DataFrame(means).join(changes)


def compute_single_run_votes(
    sweeps: Mapping[str, pd.DataFrame], claimed_values: Mapping[str, Sequence[float]]
) -> pd.DataFrame:
    """Compute how often one run per value ranks a claimed value first. Ties share the vote."""
    records = []
    for setting, rows in sweeps.items():
        accuracy = rows[rows["repeat"] == 0].pivot_table("single_accuracy", "seed", "value")
        is_best = accuracy.eq(accuracy.max(axis=1), axis=0)
        votes = is_best.div(is_best.sum(axis=1), axis=0).mean()
        is_claimed = votes.index.isin(claimed_values[setting])
        records.append((setting, 100 * votes[is_claimed].sum(), 100 * is_claimed.mean()))
    columns = ["setting", "seeds naming the reference value (%)", "by chance (%)"]
    return pd.DataFrame(records, columns=columns).set_index("setting")


def _drop_empty_published_column(table: pd.DataFrame) -> pd.DataFrame:
    """Drop the column `published` if all its values are missing."""
    return table if table["published"].notna().any() else table.drop(columns="published")
