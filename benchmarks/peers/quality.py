"""Search quality: each search's optimality gap at a fixed budget of distinct subsets.

A seed determines the 30% held-out set, the ten folds of the training rows, and the search's random
stream. A peer is credited with the best subset that it scored within the budget (the smallest on a
tie), even if it would return another. None of these data sets was used to tune fsrepro's search.
"""

import sys
from collections.abc import Iterator, Sequence
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB

from benchmarks import sets
from benchmarks.peers import environment
from benchmarks.peers.replay import Replay
from benchmarks.peers.searches import PEERS, make_splitter
from fsrepro.selectors import AntColonySelector, BestSubsetSelector, GeneticSelector, RandomSelector

DATASET_NAMES = (
    "dermatology",
    "wpbc",
    "digits_parity",
    "noisy_votes",
    "friedman",
    "spam_words",
    "madelon_slice",
)
# Numbers of evaluated subsets at which the searches are compared. A convention.
BUDGETS = (200, 1_000, 5_000)
# Random train-test splits per data set. A convention.
N_SEEDS = 10
# Node limit of each proof. A trial that reaches it raises an error.
MAX_NODES = 10**10

Row = dict[str, Any]


class Trial(NamedTuple):
    """The train/test split of one data set for one seed."""

    name: str
    seed: int
    X: np.ndarray
    X_test: np.ndarray
    y: np.ndarray
    y_test: np.ndarray

    def build_row(self, mask: np.ndarray, score: float, **labels: Any) -> Row:
        model = GaussianNB().fit(self.X[:, mask], self.y)
        test_score = model.score(self.X_test[:, mask], self.y_test)
        outcome = {"score": round(score, 6), "size": mask.sum(), "held_out": round(test_score, 4)}
        return {"set": self.name, "seed": self.seed} | labels | outcome

    def fit_selector(self, selector: Any, **settings: Any) -> Any:
        shared_settings = {"cv": make_splitter(self.seed), "random_state": self.seed}
        return selector(GaussianNB(), **shared_settings, **settings).fit(self.X, self.y)


def generate_trials(data_dir: sets.DataDirectory) -> Iterator[Trial]:
    for name in DATASET_NAMES:
        if (data := sets.load_dataset(name, data_dir)) is None:
            print(f"Skipping {name}: it requires --data.", file=sys.stderr)
            continue
        for seed in range(N_SEEDS):
            split = train_test_split(*data, test_size=0.3, stratify=data[1], random_state=seed)
            yield Trial(name, seed, *split)


def prove_optima(trials: Sequence[Trial]) -> pd.DataFrame:
    """Return the provably optimal subset's row for each trial."""
    rows = []
    for trial in trials:
        best = trial.fit_selector(BestSubsetSelector, max_nodes=MAX_NODES)
        if not best.proved_:
            raise RuntimeError(f"No optimum was proved for {trial.name}, seed {trial.seed}.")
        rows.append(trial.build_row(best.support_, best.search_score_))
    return pd.DataFrame(rows)


def run_fsrepro_searches(trials: Sequence[Trial]) -> pd.DataFrame:
    """Run fsrepro's searches once per budget, with access to subset scores only, like the peers."""
    rows = []
    for trial in trials:
        for budget in BUDGETS:
            # The ant colony iterates over subset sizes, so divide the budget among them.
            generations_per_size = ceil(budget / (AntColonySelector.n_ants * trial.X.shape[1]))
            searches: dict[type, Row] = {
                BestSubsetSelector: {"prove": False, "starts": False},
                GeneticSelector: {"n_generations": budget, "patience": None},
                AntColonySelector: {"n_generations": generations_per_size},
                RandomSelector: {},
            }
            for selector, settings in searches.items():
                fitted = trial.fit_selector(selector, max_evaluations=budget, **settings)
                labels = {"selector": selector.__name__, "budget": budget}
                labels["used"] = fitted.n_evaluations_
                rows.append(trial.build_row(fitted.support_, fitted.search_score_, **labels))
    return pd.DataFrame(rows)


def run_peer_searches(trials: Sequence[Trial]) -> pd.DataFrame:
    """Run each peer's search to the largest budget; prefixes give the smaller budgets."""
    rows = [
        environment.call_in_subprocess(
            _replay_trials, peer, trials, env=environment.get_peer_env(peer)
        )
        for peer in environment.install_peers()
    ]
    return pd.DataFrame([row for peer_rows in rows for row in peer_rows])


def _replay_trials(peer: str, trials: Sequence[Trial]) -> list[Row]:
    rows = []
    for trial in trials:
        replay = Replay(
            peer, trial.X, trial.y, trial.seed, PEERS[peer].max_generations, max(BUDGETS)
        )
        for budget in BUDGETS:
            masks, scores = replay.masks[:budget], replay.scores[:budget]
            best_index = np.lexsort((masks.sum(axis=1), -scores.round(12)))[0]
            labels = {"selector": peer, "budget": budget, "used": len(masks)}
            rows.append(trial.build_row(masks[best_index], scores[best_index], **labels))
    return rows


PART_FUNCTIONS = {
    "quality-optima": prove_optima,
    "quality-peers": run_peer_searches,
    "quality-ours": run_fsrepro_searches,
}
