"""`Study`, the interface through which a notebook runs experiments and displays results."""

import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from inspect import cleandoc
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Self

lazy import pandas as pd
lazy from IPython.display import display
lazy from joblib import Memory
lazy from matplotlib.figure import Figure

from fsrepro._utils.files import write_file_atomically
from fsrepro._utils.progress import open_progress_bar
from fsrepro.papers.study.checks import (
    check_output_directory,
    check_table_parameters,
    list_parameter_names,
    raise_as_parameter_error,
    validate_parameters,
)
from fsrepro.papers.study.experiments import Experiment, Row, Runs, expand_grid
from fsrepro.papers.study.fingerprint import (
    check_loaded_code,
    compute_fingerprint,
    get_data_hash,
    hash_provenance,
)
from fsrepro.papers.study.ownership import check_replaceable, compute_signature
from fsrepro.papers.study.prose import escape_markdown, format_anchor
from fsrepro.papers.study.rules import Rule
from fsrepro.papers.study.run_cache import RunCache
from fsrepro.papers.study.stale_variables import watch_kernel
from fsrepro.papers.study.store import (
    ResultStore,
    get_project_root,
    get_user_cache_directory,
    is_checkout,
)
from fsrepro.papers.study.stored_runs import StoredRuns
lazy from fsrepro import datasets
lazy from fsrepro.datasets import NAMES, DatasetUnavailable
lazy from fsrepro.papers.study import own_table, tables
lazy from fsrepro.papers.study.compute import compute_runs

CONTEXT_VARIABLE = "FSREPRO_COMMAND"


@dataclass
class CommandContext:
    """The state of `fsrepro reproduce`, passed to a kernel in the environment, not the notebook."""

    staging_directory: str = ""
    cache_directory: str = ""
    strict: bool = True
    n_jobs: int = -1
    scheduler: str | None = None
    is_terminal: bool = True
    unavailable_datasets: list[str] = field(default_factory=list)
    in_place: bool = False
    typed_values: dict[str, str] = field(default_factory=dict)
    """The text of each `-p` value whose type the parameter's default does not determine."""


class Study:
    """A notebook's experiment runs, tables and figures.

    Under `fsrepro reproduce` every run is recomputed. Otherwise the stored runs that the loaded
    code would give are reused, and the remaining runs are computed once and cached, in `out` or in
    the user's cache directory.

    Parameters
    ----------
    out : str or path-like, optional
        Output directory for runs, tables and figures. If None, they are only displayed.

    Raises
    ------
    ValueError
        If `out` is the project root or a checkout, whose stored results it would overwrite.
    """

    def __init__(self, out: str | os.PathLike[str] | None = None) -> None:
        self._context = _read_context()
        self._recompute = bool(self._context.staging_directory)
        requested = self._context.staging_directory or out
        directory = Path(requested).expanduser().resolve() if requested else None
        if directory and (directory == get_project_root() or is_checkout(directory)):
            raise ValueError(
                f"out={directory} would overwrite the stored results. Choose another directory."
            )
        self._output_directory = directory
        self._cache_directory = Path(
            self._context.cache_directory
            or (directory / ".cache" if directory else get_user_cache_directory())
        )
        self._store = ResultStore(get_project_root())
        self._stored_runs: dict[tuple[str, str], StoredRuns] = {}
        self._computed_runs: dict[str, Runs] = {}
        get_data_hash.cache_clear()
        # Unavailable data sets, for which `fsrepro reproduce` falls back to the stored runs.
        self._fallback_datasets: set[str] = set()

    @classmethod
    def from_parameters(
        cls,
        namespace: dict[str, Any],
        *required_names: str,
        min_columns: int = 2,
        passthrough_pattern: str = "",
        **rules: Rule,
    ) -> Self:
        """Validate a notebook's parameters and create its study.

        From then on, running the parameters cell again hides the variables that were computed from
        it until this check passes, so that no cell after a failure can use an earlier result.

        Parameters
        ----------
        namespace : dict
            The notebook's `globals()`, which is updated with the validated values. A path in
            `dataset` or `datasets` is read, and replaced by a name that `datasets.load` accepts.
        *required_names : str
            Those of "dataset", "datasets", "seed" and "seeds" that the notebook uses, so that the
            singular is not mistaken for the plural.
        min_columns : int, default=2
            Minimum number of features in a user's table.
        passthrough_pattern : str, default=""
            Regular expression for data set names that are passed through without being read.
        **rules : callable
            A rule for each parameter that is not in `checks.COMMON_RULES`.

        Returns
        -------
        Study
            A study whose output directory is the parameter `out`.

        Raises
        ------
        ParameterError
            If a parameter is unknown, unset or invalid, or a user's table cannot be used.
        """
        watch_kernel(namespace, list_parameter_names(namespace, rules))
        with raise_as_parameter_error():
            typed_values = _read_context().typed_values
            values = validate_parameters(namespace | typed_values, required_names, rules)
            study = cls(values.get("out"))
            check_output_directory(values.get("out"))

            def resolve_dataset(name: str) -> str:
                if re.fullmatch(passthrough_pattern, name):
                    return name
                return study._register_dataset(name, values, min_columns)

            check_table_parameters(values)
            if values.get("dataset"):
                values["dataset"] = resolve_dataset(values["dataset"])
            if "datasets" in values:
                values["datasets"] = list(dict.fromkeys(map(resolve_dataset, values["datasets"])))
        namespace.update(values)
        return study

    def run(
        self,
        experiment: Experiment,
        datasets: str | Iterable[str],
        seeds: int | Iterable[int],
        **settings: Any,
    ) -> pd.DataFrame:
        """Run an experiment for every combination of data set, seed and settings.

        Parameters
        ----------
        experiment : Experiment
            A function decorated with `experiment`.
        datasets : str or iterable of str
            Data set names.
        seeds : int or iterable of int
            A seed count, which means `range(seeds)`, or the seeds themselves.
        **settings
            Keyword arguments of the experiment. A list of values is swept.

        Returns
        -------
        DataFrame
            The columns dataset, seed and every setting, then the outputs in alphabetical order.

        Raises
        ------
        ValueError
            If the grid is invalid, or needs a run of an unavailable data set that is not stored,
            or a source file was edited after this process imported it.
        DatasetUnavailable
            If a run must be computed and its data is missing.
        """
        grid = experiment.build_grid(datasets, seeds, settings)
        requested = expand_grid(grid)
        fallback = [name for name in grid["dataset"] if self._needs_fallback(experiment, name)]
        self._fallback_datasets.update(fallback)
        fingerprint = _compute_checked_fingerprint(experiment.function)
        reusable = {
            key: run
            for key, run in requested.items()
            if not self._recompute or run["dataset"] in fallback
        }
        runs = self._open_runs(experiment, fingerprint).select_runs(reusable) if reusable else {}
        if self._recompute and (key := next((key for key in reusable if key not in runs), "")):
            raise ValueError(
                f"The data set {requested[key]['dataset']} is unavailable, and the stored results "
                f"of {experiment.name} do not include {key} for the present code."
            )
        missing = {key: run for key, run in requested.items() if key not in runs}
        stored_datasets = sorted({requested[key]["dataset"] for key in runs})
        runs |= self._load_or_compute_runs(experiment, fingerprint, missing)
        if self._output_directory:
            computed_datasets = {run["dataset"] for run in missing.values()}
            request = self._describe_request(
                experiment, fingerprint, stored_datasets, computed_datasets
            )
            ResultStore(self._output_directory).add_request(request | {"grid": grid}, runs)
        rows = pd.DataFrame([run | row for key, run in requested.items() for row in runs[key]])
        return rows[[*grid, *sorted(set(rows.columns) - set(grid))]]

    def list_available_datasets(
        self,
        experiment: Experiment,
        datasets: Iterable[str],
        seeds: int | Iterable[int],
        **settings: Any,
    ) -> list[str]:
        """List the optional data sets for which `run` would succeed with these arguments.

        Parameters
        ----------
        experiment, datasets, seeds, **settings
            As in `run`.

        Returns
        -------
        list of str
            The data sets that can be loaded, and the missing ones whose requested runs are all
            stored. The latter are omitted under `--strict`, which reports only recomputed runs.

        Raises
        ------
        ValueError
            If an in-place refresh would delete the stored runs of a missing data set.
        """
        grid = experiment.build_grid(datasets, seeds, settings)
        available = []
        for name in grid["dataset"]:
            try:
                get_data_hash(experiment, name)
            except DatasetUnavailable as error:
                keys = self._store.read_runs(experiment.name) if self._context.in_place else {}
                if name in (json.loads(key)["dataset"] for key in keys):
                    raise ValueError(f"The stored rows of {name} would be lost. {error}") from error
                if self._recompute and self._context.strict:
                    continue
                requested = expand_grid(grid | {"dataset": [name]})
                if len(self.open_stored_runs(experiment).select_runs(requested)) < len(requested):
                    continue
            available.append(name)
        return available

    def open_stored_runs(self, experiment: Experiment) -> StoredRuns:
        """Open an experiment's stored runs, for checking against the loaded code.

        Parameters
        ----------
        experiment : Experiment

        Returns
        -------
        StoredRuns
        """
        return self._open_runs(experiment, _compute_checked_fingerprint(experiment.function))

    def read_stored_table(self, name: str) -> pd.DataFrame | None:
        """Read a table that another notebook stored, if the loaded code would give its runs.

        Parameters
        ----------
        name : str
            The name under which `table` saved it.

        Returns
        -------
        DataFrame or None
            None if any run of the notebook that saved the table is outdated.
        """
        for entry in self._store.manifest["notebooks"].values():
            requested: dict[str, dict[str, Row]] = {}
            if f"results/{name}.csv" in entry.get("files", []):
                for request in entry["requests"]:
                    requested.setdefault(request["function"], {}).update(
                        expand_grid(request["grid"])
                    )
            for address, runs in requested.items():
                if len(self.open_stored_runs(resolve_name(address)).select_runs(runs)) < len(runs):
                    return None
        return pd.read_csv(self._store.directory / f"{name}.csv")

    def call_cached(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        """Call a library function, and cache the result by its arguments and the code it can reach.

        The result is pickled, so it is stored only in the user's cache directory, never in `out`.

        Parameters
        ----------
        function : callable
            A function of fsrepro, such as `assess`.
        *args, **kwargs
            Its arguments.

        Returns
        -------
        object
            The result of the call.
        """
        memory = Memory(None)
        if not self._recompute:
            fingerprint = _compute_checked_fingerprint(function, args, kwargs)
            with suppress(OSError):
                memory = Memory(get_user_cache_directory() / f"calls-{fingerprint}", verbose=0)
        cached = memory.cache(function)
        if cached.check_call_in_cache(*args, **kwargs):
            return cached(*args, **kwargs)
        with open_progress_bar(function.__name__, 1, 1, self._context.is_terminal) as bar:
            result = cached(*args, **kwargs)
            bar.update()
        return result

    def table(
        self, table: pd.DataFrame, name: str | None = None, *, digits: int | Mapping[str, int] = 4
    ) -> None:
        """Display a table without truncation, and save it.

        Parameters
        ----------
        table : DataFrame
            The table. Its index is included only if it is named.
        name : str, optional
            If given, the table is saved as results/`name`.csv in the output directory.
        digits : int or mapping of str to int, default=4
            Number of decimals, for all columns or by column name.

        Raises
        ------
        ValueError
            If `name` is not a plain file name, or saving would overwrite a user's file.
        """
        if any(level is not None for level in table.index.names):
            table = table.reset_index()
        rows = tables.format_cells(table, digits)
        if self._fallback_datasets:
            rows = self._add_origin_column(rows)
        text = tables.to_csv(rows)
        if name:
            self._save_artifact("results", f"{name}.csv", text.encode())
            self.say(format_anchor("Table", name))
        # nbval checks this output against the runs, and a test checks the saved file against it.
        _display_bundle({"text/html": tables.to_html(rows), "text/plain": text}, table=name)

    def figure(self, figure: Figure, name: str | None = None) -> None:
        """Display a figure, save it and close it.

        Parameters
        ----------
        figure : matplotlib.figure.Figure
            The figure.
        name : str, optional
            If given, the figure is saved as figures/`name`.png in the output directory.

        Raises
        ------
        ValueError
            If `name` is not a plain file name, or saving would overwrite a user's file.
        """
        if self._fallback_datasets:
            figure.text(0.5, 0, self._fallback_note, ha="center", va="top", style="italic")
        image = io.BytesIO()
        figure.savefig(
            image, format="png", dpi=110, bbox_inches="tight", metadata={"Software": None}
        )
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close(figure)
        png = image.getvalue()
        if name:
            self._save_artifact("figures", f"{name}.png", png)
            self.say(format_anchor("Figure", name))
        _display_bundle({"image/png": png, "text/plain": name or "Figure"}, figure=name)

    def say(self, markdown: str) -> None:
        """Display Markdown whose numbers are computed from the runs.

        Parameters
        ----------
        markdown : str
            The text. Common indentation is removed.
        """
        _display_bundle({"text/markdown": cleandoc(markdown)})

    def _register_dataset(self, dataset: str, values: Row, min_columns: int) -> str:
        """Return the name of `dataset`. A user's table is first read, registered and described."""
        prices = values.get("prices")
        if datasets.is_registered(dataset) or (dataset in datasets.NAMES and not prices):
            return dataset
        parameter = "datasets" if "datasets" in values else "dataset"
        table = own_table.open_table(
            dataset,
            values.get("target"),
            values.get("read_options", {}),
            parameter,
            task="classification",
        )
        data, notes = own_table.build_dataset(table, Path(dataset).name, prices)
        n_rows, n_columns = data.X.shape
        if n_columns < min_columns:
            raise ValueError(
                f"This notebook needs {min_columns} features, and {data.title} has {n_columns}."
            )
        datasets.register_dataset(data)
        self.say(
            f"Your table {escape_markdown(data.title)} is called `{data.name}` below. "
            f"It has {n_rows:,} rows, {n_columns:,} features and {data.y.nunique()} classes of "
            f"{escape_markdown(table.y.name)}.\n"
            + "".join(f"\n- {escape_markdown(note)}" for note in notes)
        )
        return data.name

    def _needs_fallback(self, experiment: Experiment, dataset: str) -> bool:
        """Return whether `fsrepro reproduce` must use stored runs because `dataset` is missing."""
        if not self._recompute:
            return False
        if dataset in self._fallback_datasets or dataset in self._context.unavailable_datasets:
            return True
        try:
            get_data_hash(experiment, dataset)
        except DatasetUnavailable:
            if self._context.strict:
                raise
            return True
        return False

    def _open_runs(self, experiment: Experiment, fingerprint: str) -> StoredRuns:
        if (key := (experiment.address, fingerprint)) not in self._stored_runs:
            compute = partial(self._load_or_compute_runs, experiment, fingerprint)
            self._stored_runs[key] = StoredRuns(self._store, experiment, fingerprint, compute)
        return self._stored_runs[key]

    def _load_or_compute_runs(
        self,
        experiment: Experiment,
        fingerprint: str,
        requested: dict[str, Row],
        probe: bool = False,
    ) -> Runs:
        """Return the `requested` runs or their probes, computing those that are not yet cached."""
        if not requested:
            return {}
        # A check is shared by every `out`. Probes patch a class, which Dask's threads would share.
        is_shared = probe and not self._recompute
        cache = RunCache(get_user_cache_directory() if is_shared else self._cache_directory)
        context, scheduler = self._context, None if probe else self._context.scheduler
        label = f"{experiment.name}-check" if probe else experiment.name
        files = {
            dataset: f"{label}-{hash_provenance(experiment, fingerprint, dataset)}"
            for dataset in {run["dataset"] for run in requested.values()}
        }
        completed: Runs = {}
        for file in files.values():
            if file not in self._computed_runs:
                self._computed_runs[file] = cache.read_runs(file)
            completed |= self._computed_runs[file]
        pending = {key: run for key, run in requested.items() if key not in completed}
        if pending or self._recompute:
            results = compute_runs(
                experiment, fingerprint, pending, context.n_jobs, scheduler, probe
            )
            with open_progress_bar(label, len(requested), len(pending), context.is_terminal) as bar:
                for key, rows in results:
                    file = files[pending[key]["dataset"]]
                    completed[key] = self._computed_runs[file][key] = rows
                    cache.append_run(file, key, rows)
                    bar.update()
        return {key: completed[key] for key in requested}

    def _describe_request(
        self,
        experiment: Experiment,
        fingerprint: str,
        stored_datasets: list[str],
        computed_datasets: set[str],
    ) -> Row:
        """Return the provenance of a request's rows, for the manifest."""
        manifest = self._store.manifest
        code = set(manifest["experiments"][experiment.name]["code"] if stored_datasets else [])
        if computed_datasets:
            code.add(fingerprint)
        data = {name: manifest["data"][name] for name in stored_datasets}
        data |= {name: get_data_hash(experiment, name) for name in sorted(computed_datasets)}
        return {
            "experiment": experiment.name,
            "function": experiment.address,
            "code": sorted(code),
            "data": data,
            "stored": stored_datasets,
        }

    def _save_artifact(self, subdirectory: str, name: str, content: bytes) -> None:
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise ValueError(f"name must be a plain file name, not {name!r}.")
        if directory := self._output_directory:
            store, file = ResultStore(directory), f"{subdirectory}/{name}"
            with raise_as_parameter_error():
                check_replaceable(directory, store.manifest, [file])
            write_file_atomically(directory / file, content)
            store.register_file(file, compute_signature(file, content))

    @property
    def _fallback_note(self) -> str:
        names = ", ".join(sorted(self._fallback_datasets))
        return f"Any results for {names} are stored, not recomputed."

    def _add_origin_column(self, cells: list[list[str]]) -> list[list[str]]:
        """Append a column that states whether each row is stored or recomputed."""
        (header, *rows), note = cells, self._fallback_note
        if "dataset" not in header:
            return [[*header, "origin"], *([*row, note] for row in rows)]
        # A row with any other label, such as a mean over data sets, may include stored results.
        origins = dict.fromkeys(NAMES, "recomputed")
        origins |= dict.fromkeys(self._fallback_datasets, "stored")
        index = header.index("dataset")
        return [[*header, "origin"], *([*row, origins.get(row[index], note)] for row in rows)]


def _read_context() -> CommandContext:
    return CommandContext(**json.loads(os.environ.get(CONTEXT_VARIABLE, "{}")))


def _compute_checked_fingerprint(function: Callable[..., Any], *arguments: Any) -> str:
    """Return the fingerprint of `function`, or raise ParameterError if its files are newer."""
    with raise_as_parameter_error():
        check_loaded_code(function)
    return compute_fingerprint(function, *arguments)


def _display_bundle(bundle: Row, **metadata: str | None) -> None:
    """Display a MIME bundle with the non-empty entries of `metadata`."""
    display(bundle, raw=True, metadata={key: name for key, name in metadata.items() if name})
