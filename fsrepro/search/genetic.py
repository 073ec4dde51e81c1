"""The genetic algorithm of Ferreira Santiago et al. (2014)."""

from dataclasses import dataclass, field

import numpy as np

from fsrepro.search.operators import Crossover, Mutation, Selection
from fsrepro.subsets import SubsetEvaluator
from fsrepro.subsets.order import round_scores


@dataclass
class GeneticAlgorithm:
    """The parameters of the algorithm, and logs with one entry per generation, starting at 0."""

    population_size: int
    n_offspring: int
    crossover: Crossover
    selection: Selection
    mutation: Mutation
    mutation_rate: float
    n_generations: int
    patience: int | None
    target_score: float | None
    generation_log: list[tuple[int, float, float, int, int]] = field(default_factory=list)
    gene_frequencies: list[np.ndarray] = field(default_factory=list)
    n_generated: int = 0

    def run_search(self, evaluator: SubsetEvaluator, rng: np.random.Generator) -> str:
        """Evolve until ``target_score``, ``patience`` or ``n_generations`` is reached."""
        target = (
            np.inf
            if self.target_score is None
            else round_scores(np.array(self.target_score, float))
        )
        population = evaluator.space.random(self.population_size, rng)
        fitness = self._score_individuals(population, evaluator)
        best_score, last_improvement = fitness.max(), 0
        for generation in range(self.n_generations + 1):
            if generation:
                self._replace_worst(population, fitness, evaluator, rng)
            if fitness.max() > best_score:
                best_score, last_improvement = fitness.max(), generation
            counts = self.n_generated, evaluator.n_evaluations
            self.generation_log.append((generation, best_score, fitness.mean(), *counts))
            self.gene_frequencies.append(population.mean(axis=0))
            if best_score >= target:
                return "target_score"
            if self.patience is not None and generation - last_improvement >= self.patience:
                return "patience"
            if not evaluator.space.n_units:
                return "finished"
        return "n_generations"

    def _replace_worst(
        self,
        population: np.ndarray,
        fitness: np.ndarray,
        evaluator: SubsetEvaluator,
        rng: np.random.Generator,
    ) -> None:
        """Replace the ``n_offspring`` least fit individuals with new children, in place."""
        parents = population[self.selection(fitness, 2 * self.n_offspring, rng)]
        children = self.crossover(parents[: self.n_offspring], parents[self.n_offspring :], rng)
        children = evaluator.space.repair(self.mutation(children, self.mutation_rate, rng), rng)
        worst = np.argsort(fitness, kind="stable")[: self.n_offspring]
        population[worst], fitness[worst] = children, self._score_individuals(children, evaluator)

    def _score_individuals(self, individuals: np.ndarray, evaluator: SubsetEvaluator) -> np.ndarray:
        """Score ``individuals`` and add them, including duplicates, to ``n_generated``."""
        self.n_generated += len(individuals)
        return evaluator(individuals)
