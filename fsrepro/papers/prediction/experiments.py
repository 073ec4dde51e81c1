"""Wrapper searches, the lasso and `SubsetClassifier`, on the same training and held-out sets."""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import StandardScaler

from fsrepro import SubsetClassifier
from fsrepro.classifiers import CHATClassifier
from fsrepro.datasets import load
from fsrepro.papers.controls.trials import build_aco_trial, split_aco_rows
from fsrepro.papers.ga import protocol as ga
from fsrepro.papers.prediction.lasso import fit_logistic_lasso
from fsrepro.papers.study import experiment
from fsrepro.selectors import AntColonySelector, BestSubsetSelector, RandomSelector

Row = dict[str, Any]

COLONY, GA, OPTIMUM, LASSO, SUBSET = "colony", "GA", "optimum", "lasso", "SubsetClassifier"
METHODS = (COLONY, GA, OPTIMUM, LASSO, SUBSET)
# `max_evaluations` of each random-search baseline, by label. Powers of 10, by convention.
RANDOM_BUDGETS = {"10 at random": 10, "100 at random": 100}
# The searches that wrap CHAT, from the weakest to the strongest.
SEARCHES_BY_STRENGTH = (*RANDOM_BUDGETS, GA, OPTIMUM)


class _HeldOutSplit:
    """One seed's split, imputed and standardised without using the held-out set."""

    def __init__(self, dataset: str, seed: int) -> None:
        self.sample, self.held_out_indices = split_aco_rows(dataset, seed)
        self.train_indices = np.concatenate([self.sample.train, self.sample.test])
        Z = StandardScaler().fit(self.sample.X[self.train_indices]).transform(self.sample.X)
        self.X, self.y = Z[self.train_indices], self.sample.y[self.train_indices]
        self.X_held_out = Z[self.held_out_indices]
        self.y_held_out = self.sample.y[self.held_out_indices]

    def evaluate_method(self, method: str, columns: np.ndarray, y_pred: np.ndarray) -> Row:
        """Return the accuracy of `y_pred`, and the AUROC of a logistic regression on `columns`."""
        return {
            "method": method,
            "size": len(columns),
            "accuracy": round(float(np.mean(y_pred == self.y_held_out)), 6),
            "common_auroc": round(self._compute_logistic_auroc(columns), 6),
        }

    def _compute_logistic_auroc(self, columns: np.ndarray) -> float:
        """Return the one-vs-rest AUROC, macro-averaged over the classes in the held-out set."""
        if not len(columns):
            return 0.5
        model = LogisticRegression(max_iter=1000).fit(self.X[:, columns], self.y)
        probabilities = model.predict_proba(self.X_held_out[:, columns])
        aurocs = [
            roc_auc_score(self.y_held_out == model.classes_[k], probabilities[:, k])
            for k in np.flatnonzero(np.isin(model.classes_, self.y_held_out))
        ]
        return float(np.mean(aurocs))


def _is_cheap(run: Row) -> bool:
    return run["dataset"] in ("heart", "hepatitis")


@experiment(chaotic={"accuracy": 0.3, "common_auroc": 0.3, "size": None}, cheap=_is_cheap)
def prediction_colony_runs(dataset: str, seed: int) -> Row:
    """Run the ACO paper's colony and network, and score the final network on the held-out set."""
    split = _HeldOutSplit(dataset, seed)
    trial = build_aco_trial(split.sample, split.held_out_indices, seed, "network")
    columns = trial.fit_selector(AntColonySelector).get_support(indices=True)
    X_held_out = trial.X[np.ix_(split.held_out_indices, columns)]
    y_pred = trial.fit_final_model(columns).predict(X_held_out)
    return split.evaluate_method(COLONY, columns, y_pred)


@experiment(cheap=_is_cheap)
def prediction_search_runs(dataset: str, seed: int) -> list[Row]:
    """Run each of `SEARCHES_BY_STRENGTH` on CHAT's 10-fold cross-validated accuracy."""
    split = _HeldOutSplit(dataset, seed)
    options: dict[str, Any] = {"cv": ga.make_folds(split.y, seed), "random_state": seed}
    selectors: dict[str, Any] = {
        name: RandomSelector(CHATClassifier(), max_evaluations=budget, **options)
        for name, budget in RANDOM_BUDGETS.items()
    }
    selectors[GA] = ga.build_selector(dataset, CHATClassifier(), **options)
    selectors[OPTIMUM] = BestSubsetSelector(CHATClassifier(), screen=None, **options)
    rows = []
    for name, selector in selectors.items():
        columns = selector.fit(split.X, split.y).get_support(indices=True)
        model = CHATClassifier().fit(split.X[:, columns], split.y)
        row = split.evaluate_method(name, columns, model.predict(split.X_held_out[:, columns]))
        row["search_score"] = round(selector.search_score_, 6)
        row["proved"] = name == OPTIMUM and bool(selector.proved_)
        rows.append(row)
    return rows


@experiment(chaotic={"accuracy": 0.04, "common_auroc": 0.04, "size": 2}, cheap=_is_cheap)
def prediction_fit_runs(dataset: str, seed: int) -> list[Row]:
    """Fit the lasso and `SubsetClassifier`, which both select by penalised likelihood."""
    split = _HeldOutSplit(dataset, seed)
    # Fits with the weakest penalties need not converge, because cross-validation rejects them.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        lasso = fit_logistic_lasso(split.X, split.y, seed)
    table = load(dataset).X
    model = SubsetClassifier(random_state=seed).fit(table.iloc[split.train_indices], split.y)
    y_pred = model.predict(table.iloc[split.held_out_indices])
    lasso_columns = np.flatnonzero(lasso.coef_.any(axis=0))
    return [
        split.evaluate_method(LASSO, lasso_columns, lasso.predict(split.X_held_out)),
        split.evaluate_method(SUBSET, np.flatnonzero(model.support_), y_pred),
    ]
