"""Coverage probability of the 95% confidence intervals of `select` and `assess`.

The true value of an estimate is its value, on the whole population, for the models that are fitted
to all rows of the sample. That of the optimism is the search score minus the true score.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.linear_model import RidgeClassifier

from benchmarks.populations import (
    Sample,
    Scenario,
    build_population,
    compute_true_measures,
    draw_rows,
    summarize_coverage,
)
from fsrepro import BestSubsetSelector, assess
from fsrepro.assessment import Assessment, CoveringKFold
from fsrepro.metrics import METRICS
from fsrepro.splitters.routing import fit_model
from fsrepro.tables import Table
from fsrepro.workflow import SelectionConfig, run_selection

# Both are limited by run time. With 150 trials, a coverage of 97% has a standard error of 1.4.
POPULATION_ROW_COUNT, N_TRIALS = 20_000, 150
BALANCED = (0.5, 0.5)
SCENARIOS = {
    "noise, 100 rows": Scenario(100, 0.0, BALANCED),
    "weak, 200 rows": Scenario(200, 0.35, (0.65, 0.35)),
    "near-perfect, 100 rows": Scenario(100, 8.0, BALANCED),
    "10 cases, 2 undetectable": Scenario(200, 8.0, (0.96, 0.04), undetectable_fraction=0.2),
    "30 groups of 4": Scenario(30, 1.0, BALANCED, 4),
    "5 classes, 120 rows": Scenario(120, 2.0, (0.3, 0.3, 0.2, 0.1, 0.1)),
    "regression, weak, 60 rows": Scenario(60, 0.35),
    "regression, t3 errors, 150 rows": Scenario(150, 3.0, noise="t3"),
    "regression, lognormal errors, 100 rows": Scenario(100, 1.0, noise="lognormal"),
    "regression, 12 groups of 8": Scenario(12, 1.0, (), 8),
    "wrapper, 60 rows": Scenario(60, 1.0, BALANCED),
    "wrapper, 100 groups of 3, 10% positive": Scenario(100, 1.0, (0.9, 0.1), 3),
}
# The baselines triple the run time, so only these scenarios fit them.
BASELINE_SCENARIOS = ("weak, 200 rows", "regression, t3 errors, 150 rows")
WRAPPER = BestSubsetSelector(
    RidgeClassifier(class_weight="balanced"), cv=CoveringKFold(5), scoring="balanced_accuracy"
)
type Comparisons = dict[str, tuple[float, tuple[float, ...]]]
"""The true value, and the estimate with its interval, by measure."""


def compare_assessment(
    assessment: Assessment, score: float, baseline_scores: dict[str, float]
) -> Comparisons:
    """Pair each true score and difference with its estimate."""
    comparisons: Comparisons = {
        "score": (score, (assessment.score, *assessment.interval)),
        "optimism": (assessment.selector.search_score_ - score, assessment.optimism),
    }
    estimates = {"all columns": (assessment.all_features, assessment.difference)}
    for name, (estimate, difference) in (estimates | assessment.yardsticks).items():
        comparisons[name] = baseline_scores[name], estimate
        comparisons[f"selected minus {name}"] = score - baseline_scores[name], difference
    return comparisons


def run_wrapper_trial(sample: Sample, population: Sample) -> Comparisons:
    """Assess a wrapper search on `sample`."""
    X, y, groups = sample
    assessment = assess(WRAPPER, X, y, groups=groups)
    metric, full_model = METRICS[assessment.metric], clone(WRAPPER.estimator).fit(X, y)
    score = metric(assessment.model, population.X[assessment.selected], population.y)
    return compare_assessment(
        assessment, score, {"all columns": metric(full_model, population.X, population.y)}
    )


def run_select_trial(sample: Sample, population: Sample, has_baselines: bool) -> Comparisons:
    """Run the default workflow of `fsrepro select` on `sample`."""
    X, y, groups = sample
    target = pd.Series(y if y.dtype.kind == "f" else y.astype(str), name="y")
    group_column = pd.Series(groups, name="group") if len(set(groups)) < len(y) else None
    table = Table(X, target, group_column, {}, [])
    result = run_selection(SelectionConfig(table=table, jobs=1, yardsticks=has_baselines))
    plan, model = result.plan, result.assessment.model
    true_values = compute_true_measures(
        population.y,
        model.predict(population.X).astype(y.dtype),
        None if table.is_regression else model.predict_proba(population.X),
    )
    baselines: dict[str, Any] = {"all columns": plan.selector.clone_with_all_columns(X)}
    baseline_scores = {
        name: plan.metric(
            fit_model(clone(baseline), X, plan.y, groups=plan.splits.groups),
            population.X,
            population.y.astype(plan.y.dtype if plan.y.dtype != object else str),
        )
        for name, baseline in (baselines | plan.baselines).items()
    }
    primary, *others = true_values
    suffix = " (regression)" * table.is_regression
    comparisons = compare_assessment(result.assessment, true_values[primary], baseline_scores)
    comparisons |= {name: (true_values[name], result.measures[name]) for name in others}
    return {name + suffix: comparison for name, comparison in comparisons.items()}


def simulate_scenario(name: str, n_trials: int = N_TRIALS, seed: int = 2) -> list[tuple[Any, ...]]:
    """Return the records for `summarize_coverage`. The formulas were chosen on seeds 0 and 1."""
    scenario, rng = SCENARIOS[name], np.random.default_rng(seed)
    population, records = build_population(scenario, POPULATION_ROW_COUNT, seed), []
    for _ in range(n_trials):
        rows = draw_rows(scenario, population, rng)
        X = population.X.take(rows).reset_index(drop=True)
        sample = Sample(X, population.y[rows], population.groups[rows])
        if name.startswith("wrapper"):
            comparisons = run_wrapper_trial(sample, population)
        else:
            comparisons = run_select_trial(sample, population, name in BASELINE_SCENARIOS)
        records += [
            (name, measure, true_value, *estimate[1:])
            for measure, (true_value, estimate) in comparisons.items()
        ]
    return records


def measure_assess_coverage(data_dir: Path | None) -> Iterator[dict]:
    """Yield each interval's lowest and mean coverage over `SCENARIOS`."""
    results = Parallel(-1)(delayed(simulate_scenario)(name) for name in SCENARIOS)
    yield from summarize_coverage(record for records in results for record in records)
