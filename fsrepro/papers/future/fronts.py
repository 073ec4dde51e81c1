"""The Pareto front of score and cost."""

import numpy as np
import pandas as pd

POINT_COLUMNS = ["dataset", "cost", "score"]


def compute_pareto_front(points: pd.DataFrame) -> pd.DataFrame:
    """Return the non-dominated rows of `points`, in order of increasing cost."""
    ordered = points.round({"score": 6}).sort_values(["cost", "score"], ascending=[True, False])
    return ordered[ordered["score"] > ordered["score"].cummax().shift(fill_value=-np.inf)]


def compute_excess_costs(runs: pd.DataFrame, fronts: pd.DataFrame) -> list[float]:
    """Return each run's cost minus the minimum cost of an equal or higher score on its data set."""
    return [
        cost - fronts.loc[(fronts["dataset"] == name) & (fronts["score"] >= score), "cost"].min()
        for name, cost, score in runs[POINT_COLUMNS].itertuples(index=False)
    ]


def is_on_front(runs: pd.DataFrame, fronts: pd.DataFrame) -> np.ndarray:
    """Return whether each run's cost and score equal a point on its data set's Pareto front."""
    return runs.set_index(POINT_COLUMNS).index.isin(fronts.set_index(POINT_COLUMNS).index)
