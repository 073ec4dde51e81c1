"""Validation of the cost study's data sets, before any run starts."""

import pandas as pd

from fsrepro._utils.name_matching import match_name
from fsrepro.papers.study.checks import raise_as_parameter_error


def select_penalized_feature(facts: pd.DataFrame, avoid: str | None) -> tuple[str, str]:
    """Return the data set and name of the feature `avoid`, by default the most expensive one.

    `facts` contains rows of `dataset_facts`. A data set without prices raises `ParameterError`.
    """
    with raise_as_parameter_error():
        if unpriced := [row.dataset for row in facts.itertuples() if not any(row.costs)]:
            raise ValueError(
                f"There are no prices for {', '.join(unpriced)}. Set the parameter prices to a "
                "file with each column's name and price."
            )
        features = facts.explode(["names", "costs"]).sort_values("costs", kind="stable")
        if avoid is not None:
            with raise_as_parameter_error("avoid"):
                name = match_name(avoid, dict.fromkeys(features["names"]), "feature")
            features = features[features["names"] == name]
    return features["dataset"].iloc[-1], features["names"].iloc[-1]
