"""Enumerate an additive model's subsets in blocks of 256, with one vector addition per block.

The eight least influential units vary within a block, so most rows have the same classification
throughout it and need no per-subset work. Errors are counted from bounds on the margins. Only the
few subsets that may be on the Pareto front are passed to the scorer.
"""

from collections.abc import Iterator
from itertools import islice
from time import monotonic

import numpy as np

from fsrepro.compiled import kernel
from fsrepro.parallel import Workers
from fsrepro.search.margins import IN, OPEN, IntegerLoss, compute_unit_bounds, iter_region_states
from fsrepro.subsets import Margins, SearchSpace, SubsetEvaluator
from fsrepro.subsets.order import make_sort_key

# A subset's key has one bit per unit, and must fit in a signed 64-bit integer.
MAX_UNITS = 62
# Units that vary within a block. Its 256 losses, one per *lane*, fit in the L1 cache.
BLOCK_BITS = 8
# Chosen so that a task takes a few milliseconds, and a round of tasks a fraction of a second.
BLOCKS_PER_TASK, MAX_TASKS_PER_WORKER = 2**13, 32
# Capacity of a task's Pareto front for one size. Further candidates go to the scorer. Heuristic.
MAX_FRONT_SIZE = 64
Task = tuple[int, np.ndarray, int]


def enumerate_blocks(evaluator: SubsetEvaluator, margins: Margins, n_jobs: int | None) -> None:
    """Evaluate every allowed subset of ``evaluator.space``, in parallel tasks."""
    space = evaluator.space
    workers = Workers((margins, space, IntegerLoss(margins)), n_jobs, threads=True)
    n_completed, tasks_per_worker = int(evaluator.load_resume_state("tasks").get("tasks", 0)), 1
    tasks = islice(_iter_tasks(margins, space), n_completed, None)
    while batch := list(islice(tasks, tasks_per_worker * workers.n_workers)):
        evaluator.check_budget()
        start_time = monotonic()
        for keys, count in workers.map_tasks(_run_task, batch):
            masks = space.to_masks((keys[:, None] & _compute_unit_keys(space)) != 0)
            n_completed += 1
            evaluator.score_uncached(masks, n_covered=count, tasks=n_completed)
        estimate = evaluator.budget.estimate_chunk_size(tasks_per_worker, monotonic() - start_time)
        tasks_per_worker = min(2 * tasks_per_worker, MAX_TASKS_PER_WORKER, estimate or 1)


def _compute_unit_keys(space: SearchSpace) -> np.ndarray:
    """Return one bit per unit, such that a larger key has lower column indices."""
    return 1 << (MAX_UNITS - 1 - np.arange(space.n_units))


def _iter_tasks(margins: Margins, space: SearchSpace) -> Iterator[Task]:
    """Yield the table index, the unit states and the first block of each task."""
    for table, state in iter_region_states(margins, space):
        n_blocks = 2 ** max(0, int((state == OPEN).sum()) - BLOCK_BITS)
        for first_block in range(0, n_blocks, BLOCKS_PER_TASK):
            yield table, state, first_block


def _run_task(
    shared: tuple[Margins, SearchSpace, IntegerLoss], task: Task
) -> tuple[np.ndarray, int]:
    """Run ``_scan_blocks`` for ``task``, with the open units in ascending order of influence."""
    (margins, space, losses), (table, state, first_block) = shared, task
    bounds = compute_unit_bounds(margins, table, space)
    free, fixed = np.flatnonzero(state == OPEN), np.flatnonzero(state == IN)
    free = free[np.argsort(np.abs(bounds[1, free]).mean(axis=(1, 2)), kind="stable")]
    constant = bounds[:, [*fixed, -1]].sum(axis=1, keepdims=True)
    terms = np.concatenate([bounds[:, free], constant], axis=1).reshape(2, len(free) + 1, -1)
    attributes = np.column_stack([space.sizes, space.prices, _compute_unit_keys(space)])
    attributes = np.vstack([attributes[free], attributes[fixed].sum(axis=0)])
    terms = np.ascontiguousarray(terms)
    return _scan_blocks(
        terms, attributes, losses.weights, losses.tolerance, *space.limits, first_block
    )


@kernel
def _is_dominated_by(front: np.ndarray, index: int, loss: int, price: int, key: int) -> bool:
    """Return whether ``front[index]``, a (loss, price, key), dominates a subset of equal size."""
    entry_key = make_sort_key(front[index, 0], front[index, 1], 0, -front[index, 2])
    return entry_key < make_sort_key(loss, price, 0, -key) and front[index, 1] <= price


@kernel
def _compute_loss(terms: np.ndarray, code: int, weights: np.ndarray, margins: np.ndarray) -> int:
    """Return the loss of the subset with bit mask ``code``. ``margins`` is a scratch buffer."""
    margins[:] = 0
    for unit in range(len(terms)):
        if code >> unit & 1 or unit == len(terms) - 1:
            for p in range(len(margins)):
                margins[p] += terms[unit, p]
    n_rows, loss = len(weights), 0
    for p in range(n_rows, len(margins)):
        margins[p % n_rows] = min(margins[p % n_rows], margins[p])
    for n in range(n_rows):
        loss += weights[n] * (margins[n] < 0)
    return loss


@kernel
def _tabulate_lanes(upper: np.ndarray, attributes: np.ndarray, bits: int) -> tuple[np.ndarray, ...]:
    """Return each lane's sums of terms and attributes, and each margin's range over the lanes."""
    sums = np.zeros((upper.shape[1], 1 << bits), np.float32)
    lanes = np.zeros((1 << bits, 3), np.int64)  # The (size, price, key) of each lane.
    min_sums, max_sums = np.zeros(len(sums), np.float32), np.zeros(len(sums), np.float32)
    for bit in range(bits):
        half = 1 << bit
        for lane in range(half):
            for attribute in range(3):
                lanes[half + lane, attribute] = lanes[lane, attribute] + attributes[bit, attribute]
        for p in range(len(sums)):
            term, excluding, including = upper[bit, p], sums[p, :half], sums[p, half:]
            for lane in range(half):
                including[lane] = excluding[lane] + term
            min_sums[p] += min(term, np.float32(0))
            max_sums[p] += max(term, np.float32(0))
    return sums, lanes, min_sums, max_sums


@kernel
def _add_lane_losses(
    losses: np.ndarray,
    rows: np.ndarray,
    margins: np.ndarray,
    sums: np.ndarray,
    weights: np.ndarray,
    row_losses: np.ndarray,
) -> None:
    """Add the weight of each of ``rows`` to ``losses`` in the lanes that misclassify it."""
    for n in rows:
        weight = weights[n]
        if len(margins) == len(weights):
            threshold = -margins[n]
            for lane in range(len(losses)):
                losses[lane] += weight if sums[n, lane] < threshold else 0
        else:
            row_losses[:] = 0
            for p in range(n, len(margins), len(weights)):
                threshold, row = -margins[p], sums[p]
                for lane in range(len(losses)):
                    row_losses[lane] = weight if row[lane] < threshold else row_losses[lane]
            for lane in range(len(losses)):
                losses[lane] += row_losses[lane]


@kernel
def _scan_blocks(
    terms: np.ndarray,
    attributes: np.ndarray,
    weights: np.ndarray,
    tolerance: int,
    min_size: int,
    max_size: int,
    max_price: int,
    first_block: int,
) -> tuple[np.ndarray, int]:
    """Return the keys of the Pareto front's candidates, and the number of allowed subsets.

    ``attributes`` has one (size, price, key) row per open unit, and a last row for the fixed units.
    """
    upper, n_rows, n_margins = terms[1], len(weights), terms.shape[2]
    bits = min(BLOCK_BITS, len(upper) - 1)
    n_high = len(upper) - 1 - bits
    sums, lanes, min_sums, max_sums = _tabulate_lanes(upper, attributes, bits)
    min_prices = np.full(lanes[-1, 0] + 1, 2**62)
    for lane in range(len(lanes)):
        min_prices[lanes[lane, 0]] = min(min_prices[lanes[lane, 0]], lanes[lane, 1])

    fronts = np.empty((max_size + 1, MAX_FRONT_SIZE, 3), np.int64)
    front_sizes = np.zeros(max_size + 1, np.int64)
    unverified = [(0, 0, 0, 0)][:0]
    partial_sums = np.empty((n_high + 1, n_margins), np.float32)
    for p in range(n_margins):
        partial_sums[n_high, p] = upper[-1, p]
    max_losses, scratch = np.empty(len(min_prices), np.int64), np.empty(n_margins, np.float32)
    losses, row_losses = np.empty(len(lanes), np.int32), np.empty(len(lanes), np.int32)
    row_statuses, undecided_rows = np.empty(n_rows, np.int32), np.empty(n_rows + 1, np.uint32)
    count = 0
    for block in range(first_block, min(first_block + BLOCKS_PER_TASK, 1 << n_high)):
        # Each set bit caches the sum of the terms down to it, so only the lowest needs an update.
        size, price, key = attributes[-1, 0], attributes[-1, 1], attributes[-1, 2]
        parent_bit = n_high
        for bit in range(n_high - 1, -1, -1):
            if block >> bit & 1:
                unit = bits + bit
                size, price = size + attributes[unit, 0], price + attributes[unit, 1]
                key += attributes[unit, 2]
                if block == first_block or block & ((1 << bit) - 1) == 0:
                    source, term, target = partial_sums[parent_bit], upper[unit], partial_sums[bit]
                    for p in range(n_margins):
                        target[p] = source[p] + term[p]
                parent_bit = bit
        if size > max_size or size + lanes[-1, 0] < min_size or price > max_price:
            continue
        if min_size <= size <= max_size - lanes[-1, 0] and price + lanes[-1, 1] <= max_price:
            count += len(lanes)
        else:
            for lane in range(len(lanes)):
                is_size_allowed = min_size <= size + lanes[lane, 0] <= max_size
                count += is_size_allowed and price + lanes[lane, 1] <= max_price

        # For each size, the maximum loss with which a subset could enter the Pareto front.
        block_max_loss = -1
        for lane_size in range(len(max_losses)):
            subset_size, max_loss = size + lane_size, -1
            if min_size <= subset_size <= max_size and min_prices[lane_size] <= max_price - price:
                max_loss = 2**62
                for index in range(front_sizes[subset_size]):
                    if fronts[subset_size, index, 1] <= price + min_prices[lane_size]:
                        max_loss = min(max_loss, fronts[subset_size, index, 0])
            max_losses[lane_size], block_max_loss = max_loss, max(block_max_loss, max_loss)

        # A row's status is 0 if it is correct in all lanes, 3 if misclassified in all, else 1.
        margins = partial_sums[parent_bit]
        row_statuses[:] = 0
        for first in range(0, n_margins, n_rows):
            part, low, high = margins[first:], min_sums[first:], max_sums[first:]
            for n in range(n_rows):
                row_statuses[n] |= (low[n] < -part[n]) + 2 * (high[n] < -part[n])
        block_loss = n_undecided = 0
        for n in range(n_rows):
            block_loss += weights[n] * (row_statuses[n] == 3)
        if block_loss > block_max_loss:
            continue
        for n in range(n_rows):
            undecided_rows[n_undecided] = n
            n_undecided += row_statuses[n] == 1
        losses[:] = block_loss
        _add_lane_losses(losses, undecided_rows[:n_undecided], margins, sums, weights, row_losses)

        for lane in range(len(lanes)):
            if losses[lane] > max_losses[lanes[lane, 0]] or price + lanes[lane, 1] > max_price:
                continue
            subset_size, loss = size + lanes[lane, 0], int(losses[lane]) + 0
            subset_price, subset_key = price + lanes[lane, 1], key + lanes[lane, 2]
            front, is_dominated = fronts[subset_size], False
            for index in range(front_sizes[subset_size]):
                is_dominated |= _is_dominated_by(front, index, loss, subset_price, subset_key)
            if is_dominated:
                continue
            # A subset may dominate others only if its lower and upper bounds give the same loss.
            is_exact = _compute_loss(terms[0], block << bits | lane, weights, scratch) == loss
            if not is_exact or tolerance or front_sizes[subset_size] >= MAX_FRONT_SIZE - 1:
                unverified.append((subset_size, loss, subset_price, subset_key))
            if is_exact and front_sizes[subset_size] < MAX_FRONT_SIZE - 1:
                front[-1, 0] = loss + tolerance
                front[-1, 1], front[-1, 2] = subset_price, subset_key
                n_kept, last = 0, MAX_FRONT_SIZE - 1
                for index in range(front_sizes[subset_size] + 1):
                    i = index if index < front_sizes[subset_size] else last
                    if not _is_dominated_by(front, last, front[i, 0], front[i, 1], front[i, 2]):
                        for attribute in range(3):
                            front[n_kept, attribute] = front[i, attribute]
                        n_kept += 1
                front_sizes[subset_size] = n_kept

    keys = [0][:0]
    for subset_size in range(0 if tolerance else max_size + 1):
        for index in range(front_sizes[subset_size]):
            keys.append(fronts[subset_size, index, 2])
    for subset_size, loss, subset_price, subset_key in unverified:
        front, is_dominated = fronts[subset_size], False
        for index in range(front_sizes[subset_size]):
            is_dominated |= _is_dominated_by(front, index, loss, subset_price, subset_key)
        if not is_dominated:
            keys.append(subset_key)
    return np.array(keys), count
