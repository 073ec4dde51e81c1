"""The ``path_`` table: the cost, score and loss of each subset size."""

import numpy as np
import pandas as pd

from fsrepro.additive.problem import Problem
from fsrepro.additive.size_selection import SizeSelection

COLUMNS = ["size", "added", "cost", "score", "score_se", "loss", "loss_se", "chosen", "features"]


def build_path_table(problem: Problem, selection: SizeSelection, variance: float) -> pd.DataFrame:
    """Return one row for each size. ``variance`` converts a squared error to y's units."""
    path, outcome = selection.path, selection.outcome
    features = [problem.get_labels(units) for units in path.units]
    losses = outcome.average_rows(path.losses)
    loss_errors = outcome.compute_standard_error(path.losses, selection.groups)
    previous_features = [(), *features[:-1]]
    values = (
        [len(labels) for labels in features],
        [new[len(old) :] for old, new in zip(previous_features, features, strict=True)],
        path.costs / problem.space.price_scale,
        *outcome.family.compute_scores(outcome, path.linear, selection.folds, losses, loss_errors),
        losses * variance,
        loss_errors * variance,
        np.arange(len(features)) == selection.step,
        features,
    )
    return pd.DataFrame(dict(zip(COLUMNS, values, strict=True)))
