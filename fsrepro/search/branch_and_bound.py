"""Branch and bound (Land and Doig, 1960) over the subsets of an additive model.

A node fixes some units as IN and some as OUT, and leaves the rest OPEN. A margin's *best case* is
its value when exactly the open units with positive terms are selected. A row with a negative best
case is misclassified by every subset below the node, so the total weight of such rows is a lower
bound on their loss.

The work is divided into rounds and tasks that do not depend on the number of workers.
"""

import numpy as np

from fsrepro.parallel import Workers
from fsrepro.search.branching import LANES, explore_nodes
from fsrepro.search.margins import IN, IntegerLoss, compute_unit_bounds, iter_region_states
from fsrepro.subsets import Margins, SearchSpace, SearchStopped, SubsetEvaluator

# Tasks per round and open nodes per task, fixed so that n_jobs cannot change results. Heuristics.
TASKS_PER_ROUND, NODES_PER_TASK = 8, 64
# Bounds on a task's work. Early tasks are short, so that a new incumbent soon reaches all of them.
# The longest take about 0.1 s.
MIN_TASK_WORK, MAX_TASK_WORK = 2**17, 2**26
# Above this many open nodes, those with the highest bounds are explored first, since they close
# soonest. This bounds memory use. Heuristic.
MAX_OPEN_NODES = 50_000
# The work limit when max_nodes is None, in the units of `estimate_node_cost`: a few seconds.
DEFAULT_WORK_LIMIT = 2**32
# *Progress* is the mean bound of the open nodes divided by the incumbent's loss. It rises by about
# PROGRESS_PER_DOUBLING whenever the work doubles, so after MIN_WORK_FRACTION of the work limit it
# is extrapolated to that limit. In 36 trial problems, no search that finished had a projection
# below 0.63.
MIN_WORK_FRACTION, PROGRESS_PER_DOUBLING, MIN_PROJECTED_PROGRESS = 2**-8, 0.05, 0.6
Task = tuple[int, np.ndarray, np.ndarray, np.ndarray, int, int]


def estimate_node_cost(margins: Margins, space: SearchSpace) -> int:
    """Return the machine-independent work per node: test rows times vectors of units."""
    return len(margins.denominators) * -(-space.n_units // LANES)


class BranchAndBound:
    """The open nodes of a branch and bound, each with a lower bound on its loss."""

    def __init__(self, evaluator: SubsetEvaluator, margins: Margins) -> None:
        self.evaluator, self.margins, self.losses = evaluator, margins, IntegerLoss(margins)
        tables, states = zip(*iter_region_states(margins, evaluator.space), strict=True)
        stored = evaluator.load_resume_state("states")
        self.states = stored.get("states", np.array(states))
        self.tables = stored.get("tables", np.array(tables))
        self.bounds = stored.get("bounds", np.zeros(len(tables), np.int64))
        self.n_nodes = int(stored.get("n_nodes", 0))

    @property
    def upper_bound(self) -> float:
        """An upper bound on the score of every allowed subset."""
        best = self.evaluator.front.best
        incumbent_scores = [] if best is None else [best.score]
        min_bound = np.sort(self.bounds)[:1].tolist()
        return max(incumbent_scores + [self.losses.to_score(loss) for loss in min_bound])

    def run_search(self, max_nodes: float | None, n_jobs: int | None) -> str:
        """Explore until no node is open. ``max_nodes=None`` stops when ``_should_abort``."""
        evaluator, space = self.evaluator, self.evaluator.space
        workers = Workers((self.margins, space, self.losses), n_jobs, threads=True)
        node_cost = estimate_node_cost(self.margins, space)
        while len(self.states):
            evaluator.set_resume_state(
                states=self.states, tables=self.tables, bounds=self.bounds, n_nodes=self.n_nodes
            )
            evaluator.check_budget()
            if self._should_abort(node_cost) if max_nodes is None else self.n_nodes >= max_nodes:
                raise SearchStopped("max_nodes")
            work = np.clip(
                self.n_nodes * node_cost // TASKS_PER_ROUND, MIN_TASK_WORK, MAX_TASK_WORK
            )
            self._run_round(workers, max(2 * space.n_units, int(work) // node_cost))
        return "finished"

    def _should_abort(self, node_cost: int) -> bool:
        """Return whether ``DEFAULT_WORK_LIMIT`` is reached, or projected to be insufficient."""
        work_fraction = self.n_nodes * node_cost / DEFAULT_WORK_LIMIT
        best = self.evaluator.front.best
        if work_fraction < MIN_WORK_FRACTION or work_fraction >= 1 or best is None:
            return work_fraction >= 1
        progress = self.bounds.mean() / max(1, self.losses.from_score(best.score))
        projected = progress + PROGRESS_PER_DOUBLING * np.log2(1 / work_fraction)
        return bool(projected < MIN_PROJECTED_PROGRESS)

    def _run_round(self, workers: Workers, nodes_per_task: int) -> None:
        """Explore a batch of open nodes in parallel, and score the resulting leaves."""
        evaluator, space = self.evaluator, self.evaluator.space
        incumbent, loss = np.zeros(space.n_units, np.int8), self.losses.total + 1
        if (best := evaluator.front.best) is not None:
            incumbent[np.isin(space.first_features, best.features)] = IN
            loss = self.losses.from_score(best.score)

        # Best-first order: exploring the lowest bounds tightens the global bound soonest.
        order = np.argsort(self.bounds, kind="stable")
        order = order[::-1] if len(order) > MAX_OPEN_NODES else order
        table = int(self.tables[order[0]])
        node_indices = order[self.tables[order] == table][: TASKS_PER_ROUND * NODES_PER_TASK]
        partitions = [
            node_indices[i::TASKS_PER_ROUND][::-1]
            for i in range(min(TASKS_PER_ROUND, len(node_indices)))
        ]
        tasks = [
            (table, self.states[partition], self.bounds[partition], incumbent, loss, nodes_per_task)
            for partition in partitions
        ]
        leaves, states, bounds, counts = zip(*workers.map_tasks(_run_task, tasks), strict=True)
        # Score before closing the nodes, so that upper_bound stays valid after SearchStopped.
        # Rounds without leaves are progress, but the evaluator would count them as convergence.
        if len(choices := np.concatenate(leaves) == IN):
            evaluator(choices)
        self.states, self.tables, self.bounds = (
            np.concatenate([np.delete(self.states, node_indices, axis=0), *states]),
            np.append(np.delete(self.tables, node_indices), np.full(sum(map(len, states)), table)),
            np.concatenate([np.delete(self.bounds, node_indices), *bounds]),
        )
        self.n_nodes += sum(counts)


def _run_task(
    shared: tuple[Margins, SearchSpace, IntegerLoss], task: Task
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """Run ``explore_nodes`` on the root nodes of ``task``."""
    (margins, space, losses), table = shared, task[0]
    upper = compute_unit_bounds(margins, table, space)[1]
    min_size, max_size, max_price = space.limits
    return explore_nodes(
        upper, losses.weights, space.sizes, space.prices, min_size, max_size, max_price, *task[1:]
    )
