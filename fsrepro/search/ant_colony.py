"""Ant colony optimisation for feature selection (Sivagaminathan and Ramakrishnan, 2007)."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from fsrepro.compiled import kernel
from fsrepro.subsets import SubsetEvaluator
from fsrepro.subsets.budget import SearchConverged

# Floor on the error count in Eq. 2, which is undefined at 0. By convention, half an error.
MIN_ERROR_COUNT = 0.5
# Number of values above which pheromone is no longer logged, to bound memory use. Heuristic.
MAX_LOGGED_CELLS = 2**23


def apply_global_update(
    pheromone: np.ndarray, best_ant: np.ndarray, error_count: float, kappa: float
) -> None:
    """Move the pheromone of ``best_ant``'s units towards ``1 / error_count`` (Eq. 2)."""
    pheromone[best_ant] = (1 - kappa) * pheromone[best_ant] + kappa / max(
        error_count, MIN_ERROR_COUNT
    )


def apply_local_update(
    pheromone: np.ndarray, unrewarded: np.ndarray, initial: float, alpha: float
) -> None:
    """Decay the pheromone of the ``unrewarded`` units towards ``initial`` (Eq. 3)."""
    pheromone[unrewarded] = (1 - alpha) * pheromone[unrewarded] + alpha * initial


@kernel
def select_unit(
    desirability: np.ndarray, is_available: np.ndarray, exploit: bool, draw: float
) -> int:
    """Select an available unit by the state transition rule (Eq. 1), or return -1 if there is none.

    With ``exploit``, take the maximum of ``desirability``; otherwise sample in proportion to it.
    ``draw`` is uniform on [0, 1), and also breaks ties for the maximum.
    """
    max_desirability = 0.0
    for unit in range(len(desirability)):
        max_desirability = max(max_desirability, desirability[unit] * is_available[unit])
    total = 0.0
    for unit in range(len(desirability)):
        if is_available[unit]:
            total += (
                1.0 * (desirability[unit] == max_desirability) if exploit else desirability[unit]
            )
    remainder, selected = draw * total, -1
    for unit in range(len(desirability)):
        if (
            is_available[unit]
            and remainder >= 0
            and (desirability[unit] == max_desirability or not exploit)
        ):
            remainder -= 1.0 if exploit else desirability[unit]
            selected = unit
    return selected


@kernel
def build_subsets(
    desirability: np.ndarray,
    q0: float,
    draws: np.ndarray,
    sizes: np.ndarray,
    prices: np.ndarray,
    max_price: int,
) -> np.ndarray:
    """Build one choice per ant from uniform ``draws`` of shape (n_ants, subset size, 2)."""
    choices = np.zeros((len(draws), len(desirability)), np.bool_)
    is_available = np.empty(len(desirability), np.bool_)
    for ant in range(len(draws)):
        remaining_size, remaining_price = draws.shape[1], max_price
        for step in range(draws.shape[1]):
            for unit in range(len(desirability)):
                is_feasible = (sizes[unit] <= remaining_size) & (prices[unit] <= remaining_price)
                is_available[unit] = is_feasible and not choices[ant, unit]
            unit = select_unit(
                desirability, is_available, draws[ant, step, 0] < q0, draws[ant, step, 1]
            )
            if unit < 0:
                break
            choices[ant, unit] = True
            remaining_size -= sizes[unit]
            remaining_price -= prices[unit]
    return choices


@dataclass
class Colony:
    """The parameters of the ant colony, and logs with one entry per generation."""

    n_ants: int
    n_generations: int
    q0: float
    kappa: float
    alpha: float
    reset_pheromone: bool
    deposit: str
    decay: str
    heuristic_weights: np.ndarray
    """Each unit's heuristic value raised to the power beta (Eq. 1)."""
    n_test_rows: int
    generation_log: list[tuple[int, int, float, float, int]] = field(default_factory=list)
    pheromone_log: list[np.ndarray] = field(default_factory=list)
    score_range: tuple[float, float] = (np.inf, -np.inf)

    def run_search(
        self, evaluator: SubsetEvaluator, rng: np.random.Generator, sizes: Iterable[int]
    ) -> str:
        """Run ``n_generations`` for each of ``sizes``, starting from uniform pheromone."""
        space, initial = evaluator.space, 1 / self.n_test_rows
        pheromone = np.full(space.n_units, initial)
        incumbent, incumbent_score, q0 = None, -np.inf, 0.0
        for size in sizes:
            if self.reset_pheromone:
                pheromone[:] = initial
            for generation in range(self.n_generations):
                # The first generation of the run selects units uniformly.
                desirability = (
                    np.ones(space.n_units)
                    if incumbent is None
                    else pheromone * self.heuristic_weights
                )
                draws = rng.random((self.n_ants, size - space.kept_size, 2))
                ants = build_subsets(
                    desirability, q0, draws, space.sizes, space.prices, space.limits[2]
                )
                try:
                    scores = evaluator(space.repair(ants, rng))
                except SearchConverged:
                    break  # The next size has new subsets.
                best_ant, score = ants[scores.argmax()], scores.max()
                if incumbent is None or score > incumbent_score:
                    incumbent, incumbent_score, q0 = best_ant, score, self.q0
                error_rate = self._compute_error_rate(
                    scores, incumbent_score if self.deposit == "best" else score
                )
                rewarded = incumbent if self.deposit == "best" else best_ant
                apply_global_update(pheromone, rewarded, error_rate * self.n_test_rows, self.kappa)
                for selected in ants if self.decay == "ant" else [ants.any(axis=0)]:
                    apply_local_update(pheromone, selected & ~rewarded, initial, self.alpha)
                self.generation_log.append(
                    (size, generation + 1, score, incumbent_score, evaluator.n_evaluations)
                )
                if len(self.pheromone_log) * pheromone.size < MAX_LOGGED_CELLS:
                    self.pheromone_log.append(pheromone.copy())
        return "finished"

    def _compute_error_rate(self, scores: np.ndarray, score: float) -> float:
        """Return ``1 - score``, min-max scaling it first if a score was outside [0, 1]."""
        if score == -np.inf:
            return 1.0
        valid = [value for value in scores.tolist() if value > -np.inf]
        low, high = min([self.score_range[0], *valid]), max([self.score_range[1], *valid])
        self.score_range = low, high
        if low >= 0 and high <= 1:
            return 1 - score
        return (high - score) / (high - low) if high > low else 1.0
