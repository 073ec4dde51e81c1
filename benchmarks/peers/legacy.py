"""Calls to abess and fastsparsegams, which have no wheels for Python 3.15.

`environment.call_legacy` runs this file as a script on Python 3.12. It must therefore use 3.12
syntax, import neither fsrepro nor benchmarks, and exchange only built-in types and NumPy arrays.
"""

import pickle
import sys
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

# Fits slower than this are timed once, to limit the run time. The value is a heuristic.
LONG_FIT_SECONDS = 1.5
# L2 penalty of the ranking path, and the centre of the cross-validated range. It is a heuristic.
GAM_RIDGE = 0.03


def time_fit(model: Any, X: np.ndarray, y: np.ndarray) -> float:
    """Return the median seconds of three fits after a warm-up fit, on either Python version.

    If the warm-up exceeds `LONG_FIT_SECONDS`, only one further fit is timed.
    """

    def time_one_fit() -> float:
        start = perf_counter()
        model.fit(X, y)
        return perf_counter() - start

    repeat_count = 1 if time_one_fit() > LONG_FIT_SECONDS else 3
    return float(np.median([time_one_fit() for _ in range(repeat_count)]))


def _build_abess(class_name: str, **settings: Any) -> Any:
    from abess import linear

    return getattr(linear, class_name)(**settings)


def time_abess(
    class_name: str, X: np.ndarray, y: np.ndarray, sizes: Sequence[int], fold_count: int
) -> float:
    """Return the seconds of a fit that chooses among `sizes` by cross-validation."""
    model = _build_abess(class_name, support_size=list(sizes), cv=fold_count, thread=1)
    return time_fit(model, X, y)


def select_abess_terms(
    class_name: str, Z: np.ndarray, y: np.ndarray, group: np.ndarray, sizes: Sequence[int]
) -> dict[int, np.ndarray]:
    """Return the mask of active terms for each number of groups in `sizes`."""
    masks = {}
    for size in sizes:
        # Without a small ridge penalty, a text column's collinear levels degrade the search.
        model = _build_abess(class_name, support_size=[size], group=group, alpha=[1e-3])
        model.fit(Z, y)
        masks[size] = model.coef_.reshape(len(group), -1).any(axis=1)
    return masks


def fit_sparse_gams(
    loss: str,
    Z: np.ndarray,
    y: np.ndarray,
    Z_test: np.ndarray,
    source_columns: np.ndarray,
    sizes: Sequence[int],
) -> list[tuple[int, np.ndarray, np.ndarray]]:
    """Return (size, column indices, predictions for `Z_test`) for each size in `sizes`.

    `source_columns` holds the index of the source column of each step in `Z`.
    """
    import fastsparsegams

    settings = {"loss": loss, "penalty": "L0L2", "max_support_size": 40, "num_lambda": 40}
    path = fastsparsegams.fit(np.asfortranarray(Z), y, gamma_max=GAM_RIDGE, **settings)
    ranked: dict[int, None] = {}
    for coefficients in path.coeffs[0].toarray().T:
        order = np.argsort(-np.abs(coefficients))[: np.count_nonzero(coefficients)]
        ranked |= dict.fromkeys(source_columns[order])
    results = []
    for size in sizes:
        step_mask = np.isin(source_columns, list(ranked)[:size])
        fits = fastsparsegams.cvfit(
            np.asfortranarray(Z[:, step_mask]),
            y,
            num_folds=5,
            num_gamma=3,
            gamma_min=GAM_RIDGE / 10,
            gamma_max=GAM_RIDGE * 10,
            **settings,
        )
        gamma_index = int(np.argmin([np.nanmin(losses) for losses in fits.cv_means]))
        l0_penalty = fits.lambda_0[gamma_index][np.nanargmin(fits.cv_means[gamma_index])]
        predicted = fits.predict(Z_test[:, step_mask], l0_penalty, fits.gamma[gamma_index])
        results.append((size, np.unique(source_columns[step_mask]), np.asarray(predicted).ravel()))
    return results


if __name__ == "__main__":
    message_path = Path(sys.argv[1])
    function_name, args = pickle.loads(message_path.read_bytes())
    message_path.write_bytes(pickle.dumps(globals()[function_name](*args)))
