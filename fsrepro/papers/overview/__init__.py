"""Descriptive statistics of the data sets."""

from typing import Any

import pandas as pd

from fsrepro.datasets import DOWNLOADED, load
from fsrepro.papers.ga import protocol
from fsrepro.papers.study import experiment


@experiment(cheap=lambda run: run["dataset"] not in DOWNLOADED)
def dataset_facts(dataset: str, seed: int) -> dict[str, Any]:
    """Return a data set's shape, classes, missing values, standard deviations, costs and credit.

    The result is deterministic: `seed` is unused.
    """
    data = load(dataset)
    class_counts = data.y.value_counts().sort_index()
    return {
        "title": data.title,
        "rows": len(data.X),
        "complete_rows": len(data.X.dropna()),
        "names": data.X.columns.tolist(),
        "classes": class_counts.index.tolist(),
        "class_rows": class_counts.tolist(),
        "missing": data.X.isna().sum().tolist(),
        "deviations": [float(f"{deviation:.4g}") for deviation in data.X.std()],
        "costs": [] if data.costs is None else data.costs.tolist(),
        "credit": data.credit,
    }


def summarize_datasets(facts: pd.DataFrame) -> pd.DataFrame:
    """Build a summary table with one row per row of `dataset_facts`."""
    return pd.DataFrame(
        {
            "dataset": row["dataset"],
            "Paper": "GA" if row["dataset"] in protocol.DATASETS else "ACO",
            "Rows": row["rows"],
            "Features": len(row["names"]),
            "Subsets": f"{2 ** len(row['names']) - 1:,}",
            "Classes": len(row["classes"]),
            "% commonest class": 100 * max(row["class_rows"]) / row["rows"],
            "Missing cells": sum(row["missing"]),
            "Complete rows": row["complete_rows"],
            "Source": "download" if row["dataset"] in DOWNLOADED else "shipped",
        }
        for row in facts.to_dict("records")
    )
