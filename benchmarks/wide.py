"""BestSubsetSelector on thousands of columns, of which few are relevant."""

from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB

from benchmarks.timing import time_process
from fsrepro import BestSubsetSelector


def score_held_out(model, columns, X_train, X_test, y_train, y_test) -> float:
    return clone(model).fit(X_train[:, columns], y_train).score(X_test[:, columns], y_test)


def generate_wide_problem(n_features: int, shift: float, seed: int) -> tuple[np.ndarray, ...]:
    """Return the relevant column indices, and a split into 200 training and 1,000 test rows.

    The class means of the 8 relevant columns differ by `shift`.
    """
    rng = np.random.default_rng(seed)
    y, relevant = rng.permutation(np.arange(1200) % 2), rng.permutation(n_features)[:8]
    X = rng.standard_normal((1200, n_features))
    X[:, relevant] += shift * y[:, None]
    return relevant, X[:200], X[200:], y[:200], y[200:]


def measure_wide_selection(data_dir: Path | None) -> Iterator[dict]:
    """Yield held-out accuracy, time and memory for each feature count and effect size."""
    for n_features, shift in product((5_000, 50_000), (0.6, 0.8, 1.0)):
        runs = []
        for seed in range(100, 105):
            relevant, *split = generate_wide_problem(n_features, shift, seed)
            selector = BestSubsetSelector(GaussianNB(), max_time=20, random_state=seed)
            support = selector.fit(split[0], split[2]).support_
            one_se_support = selector.set_params(choose="one_se").fit(split[0], split[2]).support_
            scores = [
                score_held_out(GaussianNB(), columns, *split)
                for columns in (support, relevant, one_se_support)
            ]
            runs.append([*scores, support.sum(), support[relevant].sum()])
        selected_scores, relevant_scores, one_se_scores, subset_sizes, relevant_counts = (
            np.transpose(runs)
        )
        elapsed, peak_megabytes = time_process(
            ["-c", _FIT_SCRIPT_TEMPLATE.format(n_features=n_features, shift=shift)]
        )
        yield {
            "features": n_features,
            "shift": shift,
            "held-out accuracy": selected_scores.mean(),
            "true subset's": relevant_scores.mean(),
            "with one_se": one_se_scores.mean(),
            "worst gap": (relevant_scores - selected_scores).max(),
            "chosen": subset_sizes.mean(),
            "of them relevant": relevant_counts.mean(),
            "seconds": elapsed,
            "peak MB": peak_megabytes,
        }


_FIT_SCRIPT_TEMPLATE = """
import numpy as np
from sklearn.naive_bayes import GaussianNB
from fsrepro import BestSubsetSelector
X, y = np.random.default_rng(0).standard_normal((200, {n_features})), np.arange(200) % 2
X[:, :8] += {shift} * y[:, None]
BestSubsetSelector(GaussianNB(), max_time=20).fit(X, y)
"""
