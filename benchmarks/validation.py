"""Coverage probability of the 95% confidence intervals of `validate`.

A fixed, somewhat miscalibrated model predicts a whole population, which gives the true value of
each measure. Its predictions for many samples are then measured as `validate` measures them.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from benchmarks.populations import (
    COEFFICIENTS,
    Sample,
    Scenario,
    build_population,
    compute_true_measures,
    draw_rows,
    summarize_coverage,
)
from fsrepro.assessment.external import measure_predictions
from fsrepro.assessment.jackknife import Jackknife

# With 1,000 samples, a coverage of 95% has a standard error of 0.7 points.
POPULATION_ROW_COUNT, N_SAMPLES = 200_000, 1_000
# The model's linear predictor is this multiple of the calibrated one, which is fitted to this many
# rows. Both are arbitrary.
OVERFIT_FACTOR, TRAINING_ROW_COUNT = 1.15, 10_000
BALANCED, RARE, TEN_CLASSES = (0.5, 0.5), (0.967, 0.033), (0.1,) * 10
SCENARIOS = {
    "weak, 300 rows": Scenario(300, 0.3, (0.7, 0.3)),
    "strong, 40 rows": Scenario(40, 1.5, BALANCED),
    "strong, 2,000 rows": Scenario(2000, 1.5, (0.8, 0.2)),
    "near-perfect, 100 rows": Scenario(100, 8.0, BALANCED),
    "10 cases, weak": Scenario(300, 0.4, RARE),
    "10 cases, near-perfect": Scenario(300, 5.0, RARE),
    "10 cases, 2 undetectable": Scenario(300, 8.0, (0.973, 0.027), undetectable_fraction=0.2),
    "8 groups of 20": Scenario(8, 1.0, BALANCED, 20),
    "30 groups of 8, near-perfect": Scenario(30, 6.0, (0.75, 0.25), 8),
    "100 groups of 4, 5% positive": Scenario(100, 1.5, (0.95, 0.05), 4),
    "3 classes, one rare, near-perfect": Scenario(150, 8.0, (0.6, 0.33, 0.07)),
    "10 classes, 50 groups of 4": Scenario(50, 2.0, TEN_CLASSES, 4),
    "regression, weak, 25 rows": Scenario(25, 0.3),
    "regression, strong, 500 rows": Scenario(500, 5.0),
    "regression, t3 errors, 100 rows": Scenario(100, 1.0, noise="t3"),
    "regression, t3 errors, 1,000 rows": Scenario(1000, 3.0, noise="t3"),
    "regression, lognormal errors, 200 rows": Scenario(200, 1.0, noise="lognormal"),
    "regression, 8 groups of 20": Scenario(8, 1.0, (), 20),
    "regression, t3 errors, 40 groups of 5": Scenario(40, 1.0, (), 5, "t3"),
}


def predict_population(
    scenario: Scenario, population: Sample
) -> tuple[pd.DataFrame, np.ndarray | None]:
    """Return the table of predictions that `validate` measures, and the class probabilities."""
    score, y = population.X.to_numpy() @ COEFFICIENTS, population.y
    if not scenario.class_fractions:
        predicted = OVERFIT_FACTOR * scenario.signal * score + 0.1
        return pd.DataFrame({"observed": y, "prediction": predicted}), None
    model = LogisticRegression().fit(score[:TRAINING_ROW_COUNT, None], y[:TRAINING_ROW_COUNT])
    log_probabilities = np.log(model.predict_proba(score[:, None]).clip(1e-300))
    probabilities = softmax(OVERFIT_FACTOR * log_probabilities, axis=1)
    columns = {"observed": y, "prediction": (probabilities / np.bincount(y)).argmax(axis=1)}
    if probabilities.shape[1] == 2:
        columns["probability"] = probabilities[:, 1]
    else:
        columns |= {f"probability_{k}": column for k, column in enumerate(probabilities.T)}
    return pd.DataFrame(columns), probabilities


def simulate_scenario(
    name: str, n_samples: int = N_SAMPLES, seed: int = 1, n_rows: int = POPULATION_ROW_COUNT
) -> list[tuple[Any, ...]]:
    """Return the records that `summarize_coverage` takes, from a population of `n_rows`."""
    scenario, rng = SCENARIOS[name], np.random.default_rng(seed)
    population, records = build_population(scenario, n_rows, seed), []
    table, probabilities = predict_population(scenario, population)
    true_values = compute_true_measures(population.y, table["prediction"].to_numpy(), probabilities)
    positive, suffix = (
        1 if "probability" in table else None,
        " (regression)" * (probabilities is None),
    )
    for _ in range(n_samples):
        rows = draw_rows(scenario, population, rng)
        groups = pd.factorize(population.groups[rows])[0]
        measures = measure_predictions(Jackknife(groups), table.take(rows), positive)
        records += [
            (name, measure + suffix, true_values[measure], low, high)
            for measure, (_, low, high) in measures.items()
        ]
    return records


def measure_validate_coverage(data_dir: Path | None) -> Iterator[dict]:
    """Yield each interval's lowest and mean coverage over `SCENARIOS`."""
    results = Parallel(-1)(delayed(simulate_scenario)(name) for name in SCENARIOS)
    yield from summarize_coverage(record for records in results for record in records)
