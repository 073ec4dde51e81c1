"""A surrogate-assisted evolutionary search, which scores only the most promising candidates.

It starts from small subsets, and penalises size in every other round. It therefore keeps sampling
small subsets, where forward selection performs well and population searches rarely sample.
"""

from itertools import cycle

import numpy as np

from fsrepro.compiled import kernel
from fsrepro.search.surrogate import GaussianProcessSurrogate
from fsrepro.subsets import SearchSpace, SubsetEvaluator

# The constants below were tuned jointly on WDBC, ionosphere, sonar and three synthetic data sets.

# The initial subsets are random, each with a density from this range. On wide data the densities
# are scaled down, so that the largest subset has about MAX_INITIAL_SIZE units.
INITIAL_BATCH_SIZE = 30
INITIAL_DENSITY_RANGE = 0.02, 0.3
MAX_INITIAL_SIZE = 30
# A round's batch is this fraction of the evaluations so far, which limits the surrogate fits.
BATCH_FRACTION, MIN_BATCH_SIZE = 1 / 25, 8
# Size of the surrogate's training set. The cost of a fit is cubic in it.
N_TRAINING_SUBSETS = 200
# Minimum number of candidates from which the surrogate selects a batch.
N_CANDIDATES = 250
# Mean of the geometric distribution from which the parents' ranks are drawn.
MEAN_PARENT_RANK = 20
# Fraction of the candidates that are produced by uniform crossover.
CROSSOVER_FRACTION = 0.3
# Mean number of units flipped in each candidate.
MEAN_FLIPS = 2.5
# The acquisition function (upper confidence bound) is the mean plus this many standard deviations.
EXPLORATION_WEIGHT = 3.0
# Penalty for selecting all units in successive rounds, in multiples of (best - median) score.
SIZE_PENALTIES = 1.0, 0.0, 3.0, 0.0
# The space counts as exhausted after this many consecutive rounds with no new subset.
MAX_IDLE_ROUNDS = 20
# Number of booleans above which the parent pool is halved, to bound the overhead per round.
MAX_POOL_CELLS = 2**20


def run_guided_search(
    evaluator: SubsetEvaluator,
    rng: np.random.Generator,
    max_evaluations: int,
    min_batch_size: int = MIN_BATCH_SIZE,
    initial_choices: np.ndarray | None = None,
) -> str:
    """Search until ``max_evaluations``. A larger value extends the same sequence of subsets.

    The first batch consists of ``initial_choices``, if given, and random choices.
    """
    space = evaluator.space
    densities = rng.uniform(*INITIAL_DENSITY_RANGE, (max(INITIAL_BATCH_SIZE, min_batch_size), 1))
    scale = min(1, MAX_INITIAL_SIZE / INITIAL_DENSITY_RANGE[1] / space.n_units)
    batch = space.random(len(densities), rng, densities * scale)
    if initial_choices is not None and len(initial_choices):
        n_random = max(min_batch_size, len(batch) - len(initial_choices))
        batch = np.vstack([initial_choices, batch[:n_random]])
    pool, scores = batch[:0], np.empty(0)
    surrogate, n_idle_rounds = GaussianProcessSurrogate(space.n_units), 0
    for size_penalty in cycle(SIZE_PENALTIES):
        batch = batch[evaluator.find_unscored(batch)][: max_evaluations - evaluator.n_evaluations]
        new_scores = evaluator(batch)
        n_idle_rounds = 0 if len(batch) else n_idle_rounds + 1
        if evaluator.n_evaluations >= max_evaluations or n_idle_rounds > MAX_IDLE_ROUNDS:
            break
        valid = np.isfinite(new_scores)
        pool, scores = np.vstack([pool, batch[valid]]), np.append(scores, new_scores[valid])
        size = max(min_batch_size, int(evaluator.n_evaluations * BATCH_FRACTION))
        if n_idle_rounds or len(pool) < 2:
            batch = space.random(size, rng, rng.random((size, 1)))
            continue

        sizes = pool.sum(axis=1)
        penalties = size_penalty * (scores.max() - np.median(scores)) * sizes / space.n_units
        penalized_scores = scores - penalties
        order = np.lexsort((sizes, -penalized_scores))
        candidates = _generate_candidates(pool, order, max(N_CANDIDATES, 2 * size), space, rng)
        candidates = candidates[evaluator.find_unscored(candidates)]
        sample = _sample_with_elite(order, N_TRAINING_SUBSETS, rng)
        mean, std = surrogate.fit_predict(pool[sample], penalized_scores[sample], candidates)
        batch = candidates[np.argsort(-mean - EXPLORATION_WEIGHT * std, kind="stable")[:size]]
        if pool.size > MAX_POOL_CELLS and len(pool) > 10 * N_TRAINING_SUBSETS:
            kept = _sample_with_elite(np.argsort(-scores, kind="stable"), len(pool) // 2, rng)
            pool, scores = pool[kept], scores[kept]
    return "finished" if n_idle_rounds > MAX_IDLE_ROUNDS else "max_evaluations"


def _sample_with_elite(order: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return ``count`` items of ``order``: its first ``count // 10``, and the rest at random."""
    if len(order) <= count:
        return order
    n_elite = count // 10
    return np.append(order[:n_elite], rng.choice(order[n_elite:], count - n_elite, replace=False))


def _generate_candidates(
    pool: np.ndarray, order: np.ndarray, count: int, space: SearchSpace, rng: np.random.Generator
) -> np.ndarray:
    """Generate ``count`` allowed choices from ``pool`` by crossover and mutation."""
    # Larger batches use lower-ranked parents, which have more unscored neighbours.
    mean_rank = MEAN_PARENT_RANK * count / N_CANDIDATES
    parents = order[(rng.geometric(1 / mean_rank, (2, count)) - 1) % len(order)]
    children = pool[parents[0]]
    n_crossed = int(CROSSOVER_FRACTION * count)
    swapped = rng.random((n_crossed, space.n_units)) < 0.5
    np.copyto(children[:n_crossed], pool[parents[1, :n_crossed]], where=swapped)
    n_flips = rng.geometric(1 / MEAN_FLIPS, count)
    _flip_units(children, n_flips, rng.random(n_flips.sum()))
    return space.repair(children, rng)


@kernel
def _flip_units(children: np.ndarray, n_flips: np.ndarray, draws: np.ndarray) -> None:
    """Flip units in place. Removal and addition are equally likely, regardless of subset size."""
    n_units, offset = children.shape[1], 0
    for row in range(len(children)):
        size = 0
        for unit in range(n_units):
            size += children[row, unit]
        for draw in draws[offset : offset + n_flips[row]]:
            is_removal = size == n_units or (draw < 0.5 and size > 0)
            n_to_skip = int(2 * draw % 1 * (size if is_removal else n_units - size))
            unit = -1
            while n_to_skip >= 0:
                unit += 1
                n_to_skip -= children[row, unit] == is_removal
            children[row, unit] = not is_removal
            size += -1 if is_removal else 1
        offset += n_flips[row]
