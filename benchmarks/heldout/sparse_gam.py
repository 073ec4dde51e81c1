"""fastSparseGAMs, the nonlinear peer: L0-penalised step functions at each column's quantiles."""

from collections.abc import Iterator

import numpy as np

from benchmarks.heldout.tables import MULTICLASS
from benchmarks.heldout.trial import HEADLINE_SIZES, DesignMatrices, SelectionResult, Trial
from benchmarks.peers import environment, legacy

QUANTILES = np.arange(1, 16) / 16


def _build_step_basis(terms: DesignMatrices) -> DesignMatrices:
    term_thresholds = [
        (term, threshold)
        for term, values in enumerate(terms.train.T)
        for threshold in np.unique(np.quantile(values, [0, *QUANTILES], method="lower"))
        if threshold < values.max()
    ]
    term_indices, threshold = map(np.array, zip(*term_thresholds, strict=True))
    train, test = (
        (Z[:, term_indices] > threshold).astype(float) for Z in (terms.train, terms.test)
    )
    return DesignMatrices(train, test, terms.source_columns[term_indices])


def run_sparse_gam(trial: Trial) -> Iterator[SelectionResult]:
    """Select columns in order of entry to the path, then tune steps and penalties on five folds.

    The package limits the number of steps, not of columns, so a single path would rarely give the
    requested size. It has no multiclass loss.
    """
    if trial.kind == MULTICLASS:
        return
    Z, Z_test, source_columns = _build_step_basis(trial.terms)
    # The package's cross-validated squared error is wrong when the intercept is far from zero.
    if not trial.has_classes:
        Z, Z_test = Z - Z.mean(axis=0), Z_test - Z.mean(axis=0)
    shift, scale = (0.5, 0.5) if trial.has_classes else (trial.y.mean(), trial.y.std())
    y = (trial.y - shift) / scale
    loss = "Logistic" if trial.has_classes else "SquaredError"
    fits = environment.call_legacy(
        legacy.fit_sparse_gams, loss, Z, y, Z_test, source_columns, HEADLINE_SIZES
    )
    for size, columns, fitted in fits:
        predicted = np.c_[1 - fitted, fitted] if trial.has_classes else shift + scale * fitted
        yield SelectionResult(size, columns, predicted)
