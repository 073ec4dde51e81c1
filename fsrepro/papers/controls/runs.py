"""The runs of the controls notebook, for any list of data sets."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd

from fsrepro.papers.aco.protocol import DATASETS as ACO_DATASETS
from fsrepro.papers.controls.experiments import SMALL_DATASETS, control_aco_runs, control_ga_runs
from fsrepro.papers.ga.protocol import DATASETS as GA_DATASETS
from fsrepro.papers.study import Study


class SearchComparison(NamedTuple):
    """The runs of a paper's search and of its baselines, on the same evaluation budget."""

    title: str
    search: str
    rows: pd.DataFrame


class ControlRunner:
    """Runner that applies a paper's protocol to its own data sets, and both to any other."""

    def __init__(self, study: Study, datasets: Sequence[str], seeds: int, ga_seeds: int) -> None:
        self.study, self.seeds, self.ga_seeds = study, seeds, ga_seeds
        self.aco_datasets = [name for name in datasets if name not in GA_DATASETS]
        self.ga_datasets = [name for name in datasets if name not in ACO_DATASETS]
        # On the ACO paper's other data sets, the network is too slow for several searches per seed.
        self.fast_datasets = [
            name for name in self.aco_datasets if name in SMALL_DATASETS or name not in ACO_DATASETS
        ]

    def run_held_out(self) -> pd.DataFrame:
        """Run each paper's search on each data set. `run_comparisons` shares most of these runs."""
        parts = [
            self._run_colony([name], rivals=name in self.fast_datasets).query("search == 'colony'")
            for name in self.aco_datasets
        ]
        parts += [
            self._run_ga([name], rivals=True).query("search == 'genetic'")
            for name in self.ga_datasets
        ]
        return self._concatenate_runs(parts)

    def run_variant(self, **settings: bool) -> pd.DataFrame | None:
        """Run the searches with `shuffled` or `same_rows`. Return None if all sets are too slow."""
        parts = [self._run_colony([name], **settings) for name in self.fast_datasets]
        parts += [self._run_ga([name], **settings) for name in self.ga_datasets]
        return self._concatenate_runs(parts) if parts else None

    def run_comparisons(self, lda_seeds: int) -> dict[str, SearchComparison]:
        """Run the baseline comparisons that apply to the data sets, keyed by the wrapped model."""
        comparisons = {}
        if self.fast_datasets:
            rows = self._run_colony(self.fast_datasets, rivals=True).query("search != 'genetic'")
            comparisons["network"] = SearchComparison("the colony with the network", "colony", rows)
        if self.aco_datasets:
            rows = self.study.run(
                control_aco_runs, self.aco_datasets, lda_seeds, model="LDA", rivals=True
            ).query("search != 'genetic'")
            comparisons["lda"] = SearchComparison("the colony with LDA", "colony", rows)
        if self.ga_datasets:
            rows = self._run_ga(self.ga_datasets, rivals=True).query("search != 'distribution'")
            comparisons["chat"] = SearchComparison("the GA with CHAT", "genetic", rows)
        return comparisons

    def _run_colony(self, datasets: list[str], **settings: Any) -> pd.DataFrame:
        return self.study.run(control_aco_runs, datasets, self.seeds, **settings)

    def _run_ga(self, datasets: list[str], **settings: Any) -> pd.DataFrame:
        return self.study.run(control_ga_runs, datasets, self.ga_seeds, **settings)

    def _concatenate_runs(self, parts: list[pd.DataFrame]) -> pd.DataFrame:
        """Concatenate `parts`, suffixing the search to data sets that ran under both protocols."""
        rows = pd.concat(parts, ignore_index=True)
        in_both = rows["dataset"].isin(set(self.aco_datasets) & set(self.ga_datasets))
        suffix = rows["search"].map({"colony": ", colony", "genetic": ", GA"})
        return rows.assign(dataset=rows["dataset"] + suffix.where(in_both, ""))
