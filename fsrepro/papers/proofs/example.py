"""A minimal branch and bound (Land and Doig, 1960), on a problem small enough to plot.

A branch is a string of decided bits: "10" includes the first feature and excludes the second.
"""

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from fsrepro.classifiers import CHATClassifier
from fsrepro.datasets import load

# Size of the example, chosen so that the search tree fits in one figure.
N_FEATURES, N_TEST_ROWS = 5, 60


def load_example() -> tuple[pd.DataFrame, np.ndarray, np.ndarray, np.ndarray]:
    """Return X, y, train and test for heart's last features, standardised on the training rows."""
    data = load("heart")
    X, y = data.X.iloc[:, -N_FEATURES:], data.y.to_numpy(str)
    train, test = train_test_split(
        np.arange(len(y)), test_size=N_TEST_ROWS, stratify=y, random_state=0
    )
    scaled = StandardScaler().fit(X.iloc[train]).transform(X)
    return pd.DataFrame(scaled, columns=X.columns), y, train, test


def compute_margin_terms(
    X: pd.DataFrame, y: np.ndarray, train: np.ndarray, test: np.ndarray
) -> pd.DataFrame:
    """Return each feature's term in each test row's margin under binary CHAT.

    Columns are sorted by decreasing mean absolute value.
    """
    model = CHATClassifier().fit(X.iloc[train], y[train])
    true_class = np.searchsorted(model.classes_, y[test])
    weights = (model.memory_[true_class] - model.memory_[1 - true_class]) / len(train)
    terms = ((X.iloc[test] - model.mean_) * weights).reset_index(drop=True)
    return terms[terms.abs().mean().sort_values(ascending=False).index]


def compute_margin_bounds(terms: pd.DataFrame, branch: str) -> np.ndarray:
    """Return each row's maximum margin over the subsets in `branch`."""
    decided, undecided = np.split(terms.to_numpy(), [len(branch)], axis=1)
    return decided @ np.array([int(bit) for bit in branch]) + undecided.clip(min=0).sum(axis=1)


def build_search_tree(terms: pd.DataFrame) -> pd.DataFrame:
    """Run depth-first branch and bound, and return each node's error lower bound and status."""
    visited, stack, incumbent_errors = [], [""], len(terms) + 1
    while stack:
        branch = stack.pop()
        if branch == "0" * terms.shape[1]:
            continue
        errors = int((compute_margin_bounds(terms, branch) < 0).sum())
        if errors >= incumbent_errors:
            status = "pruned"
        elif len(branch) == terms.shape[1]:
            status, incumbent_errors = "new record", errors
        else:
            status = "split"
            stack += [branch + "0", branch + "1"]
        visited.append((branch, errors, status))
    return pd.DataFrame(visited, columns=["branch", "errors", "fate"])


def select_example_row(terms: pd.DataFrame, branch: str) -> int:
    """Return the row with the largest overall margin bound among those `branch` misclassifies."""
    is_misclassified = compute_margin_bounds(terms, branch) < 0
    return int(np.where(is_misclassified, compute_margin_bounds(terms, ""), -1).argmax())
