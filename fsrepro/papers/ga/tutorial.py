"""Examples for the GA tutorial: CHAT on six rows, the genetic operators, and one traced run."""

from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from fsrepro.classifiers import CHATClassifier
from fsrepro.datasets import load
from fsrepro.papers.ga import protocol
from fsrepro.papers.ga.experiments import DIGITS, uses_bundled_dataset
from fsrepro.papers.study import experiment
from fsrepro.search import operators
from fsrepro.selectors import GeneticSelector

# Offspring generated per operator, of which the most illustrative is shown. A heuristic.
N_CANDIDATES = 100


def make_example_patients() -> tuple[pd.DataFrame, pd.Series]:
    """Return six synthetic rows: a discriminative feature, and a weak one with high variance."""
    X = pd.DataFrame({"marker": [1, 2, 3, 5, 6, 7], "age": [20, 60, 40, 30, 70, 50]})
    return X, pd.Series(["healthy"] * 3 + ["ill"] * 3, name="class")


def compute_class_votes(X: pd.DataFrame, y: pd.Series, row: dict[str, float]) -> pd.DataFrame:
    """Return each feature's term in each class's CHAT score for `row`, and the sum of the terms."""
    chat = CHATClassifier().fit(X, y)
    terms = chat.memory_ * (np.array([row[name] for name in X.columns]) - chat.mean_)
    table = pd.DataFrame(terms, pd.Index(chat.classes_, name="class"), X.columns + " term")
    return table.assign(vote=terms.sum(axis=1))


def generate_offspring_example(
    first_parent: str, second_parent: str, mutation_rate: float, seed: int
) -> pd.DataFrame:
    """Return two parents, one child per crossover, and a mutation of the last child.

    The parents are strings of 0 and 1. The column `sources` gives the origin of each bit: 0 for
    `first_parent`, 1 for `second_parent` and 2 for a mutation.
    """
    rng = np.random.default_rng(seed)
    parents = np.array([[bit == "1" for bit in bits] for bits in (first_parent, second_parent)])
    genes = np.arange(parents.shape[1])
    from_first, from_second = np.zeros((1, len(genes)), int), np.ones((1, len(genes)), int)
    sources = {"Parent A": from_first[0], "Parent B": from_second[0]}
    for name, crossover in operators.CROSSOVERS.items():
        title = f"{name.replace('_', '-').capitalize()} child"
        candidates = crossover(
            from_first.repeat(N_CANDIDATES, axis=0), from_second.repeat(N_CANDIDATES, axis=0), rng
        )
        # A cut point near an end yields almost a copy of a parent, so show the child whose longest
        # segment from one parent is shortest.
        sources[title] = min(
            candidates, key=lambda child: max(len([*run]) for _, run in groupby(child))
        )
    chromosomes = [(name, parents[source, genes], source) for name, source in sources.items()]
    _, child, source = chromosomes[-1]
    mutants = operators.mutate_per_bit(np.tile(child, (N_CANDIDATES, 1)), mutation_rate, rng)
    # A mutant can have no flipped bit by chance, so show the one closest to the expected count.
    mutated = mutants[np.abs((mutants != child).mean(axis=1) - mutation_rate).argmin()]
    chromosomes.append(("The same, mutated", mutated, np.where(mutated != child, 2, source)))
    return pd.DataFrame(chromosomes, columns=["name", "bits", "sources"])


@experiment(cheap=uses_bundled_dataset)
def ga_voices(dataset: str, seed: int) -> dict[str, Any]:
    """Return each feature's fraction of CHAT's total term magnitude, and its fitness alone."""
    task = protocol.build_task(dataset, seed)
    model = clone(task.estimator).fit(task.X, task.y)
    chat, X = model, task.X
    if isinstance(model, Pipeline):
        chat, X = model[-1], model[:-1].transform(task.X)
    term_magnitudes = np.abs(chat.memory_).mean(axis=0) * np.abs(X - chat.mean_).mean(axis=0)
    masks = np.vstack([np.eye(X.shape[1], dtype=bool), np.ones(X.shape[1], bool)])
    *single_feature_scores, all_feature_score = task.build_scorer()(masks).round(DIGITS)
    return {
        "names": load(dataset).X.columns.tolist(),
        "shares": (term_magnitudes / term_magnitudes.sum()).round(DIGITS).tolist(),
        "alone": single_feature_scores,
        "all_features": all_feature_score,
    }


@experiment(cheap=uses_bundled_dataset)
def ga_trace(
    dataset: str,
    seed: int,
    *,
    population: int = 100,
    crossover: str | int = "uniform",
    selection: str = "tournament",
    mutation_rate: float = protocol.MUTATION_RATE,
) -> dict[str, Any]:
    """Run the GA once without early stopping, and record each generation's statistics."""
    task = protocol.build_task(dataset, seed)
    selector = GeneticSelector(
        task.estimator,
        cv=task.folds,
        random_state=seed,
        population_size=population,
        crossover=crossover,
        selection=selection,
        mutation_rate=mutation_rate,
        n_generations=protocol.MAX_GENERATIONS,
        patience=None,
    ).fit(task.X, task.y)
    row = {
        "subset": selector.get_support(indices=True).tolist(),
        "best": selector.generations_["best_score"].round(DIGITS).tolist(),
        "average": selector.generations_["mean_score"].round(DIGITS).tolist(),
        "distinct": selector.generations_["n_evaluations"].tolist(),
        "gene_shares": np.round(selector.gene_frequencies_, 3).tolist(),
    }
    if dataset in protocol.DATASETS:
        row["optimum"] = round(
            protocol.compute_reference_scores(dataset, seed, "mean", False).optimum, DIGITS
        )
    return row
