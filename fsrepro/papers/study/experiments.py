"""The `experiment` decorator, and the parameter grids that define an experiment's runs."""

import functools
import inspect
import itertools
import json
import math
import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

lazy from fsrepro import datasets
lazy from fsrepro.selectors import SearchCutShort

Row = dict[str, Any]
Grid = dict[str, list[Any]]
# The rows of each run, keyed by the JSON of its data set, seed and settings.
Runs = dict[str, list[Row]]

# Maximum grid size. A heuristic limit that rejects a mistyped count before the grid is expanded.
MAX_RUNS = 1_000_000


def hash_dataset(name: str) -> str:
    """Return a known data set's SHA-256, or "generated" for data that the code determines."""
    is_known = name in datasets.NAMES or datasets.is_registered(name)
    return datasets.load(name).sha256 if is_known else "generated"


@dataclass(eq=False)
class Experiment:
    """A callable `function(dataset, seed, **settings)`, created by the `experiment` decorator.

    Attributes
    ----------
    function : callable
        The decorated function.
    timings, chaotic, cheap, data_hash
        The arguments of `experiment`.
    name : str
        The function's name, which is also the stem of its file in results/runs/.
    address : str
        "module:name", by which workers and the manifest refer to the experiment.
    """

    function: Callable[..., Any]
    timings: tuple[str, ...]
    chaotic: Mapping[str, float | None]
    cheap: Callable[[Row], bool]
    data_hash: Callable[[str], str]

    def __post_init__(self) -> None:
        functools.update_wrapper(self, self.function)
        self.name = self.function.__name__
        self.address = f"{self.function.__module__}:{self.name}"
        if self.function.__module__ == "__main__" or self.function.__qualname__ != self.name:
            raise ValueError(
                f"Define {self.name} at the top level of a module, so that workers can import it."
            )
        if list(inspect.signature(self.function).parameters)[:2] != ["dataset", "seed"]:
            raise ValueError(f"The first parameters of {self.name} must be dataset and seed.")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    def compute_rows(self, run: Row) -> list[Row]:
        """Compute one run.

        Parameters
        ----------
        run : dict
            Keyword arguments of the function.

        Returns
        -------
        list of dict
            The rows, in JSON types, so that they equal the rows read back from disk.

        Raises
        ------
        ValueError
            If the function returns no rows, or a column named like one of its arguments.
        """
        # On Ctrl-C a selector returns its incumbent, which must not be stored as a result.
        try:
            with warnings.catch_warnings(action="error", category=SearchCutShort):
                result = self.function(**run)
        except SearchCutShort:
            raise KeyboardInterrupt from None
        if hasattr(result, "columns"):
            result = result.to_dict("records")
        rows = _to_json_types([result] if isinstance(result, dict) else list(result))
        if not rows:
            raise ValueError(f"{self.name} returned no rows.")
        for row in rows:
            if conflicts := sorted(row.keys() & run.keys()):
                raise ValueError(f"{self.name} returned columns named as arguments: {conflicts}.")
            for column in self.timings:
                if isinstance(row.get(column), float):
                    row[column] = float(f"{row[column]:.4g}")
        return rows

    def fill_defaults(self, runs: Runs) -> Runs:
        """Key each run that predates a setting by that setting's default as well.

        The default of a new setting must therefore reproduce the earlier behaviour.

        Parameters
        ----------
        runs : dict
            Stored rows by run key.

        Returns
        -------
        dict
            `runs`, plus the same rows under the completed keys.
        """
        settings = list(inspect.signature(self.function).parameters.values())[2:]
        defaults = {
            setting.name: _build_axis(setting, setting.default)[0]
            for setting in settings
            if setting.default is not setting.empty
        }
        completed = {
            make_run_key(defaults | parse_run_key(key)): rows for key, rows in runs.items()
        }
        return completed | runs

    def build_grid(self, datasets: Any, seeds: Any, settings: Row) -> Grid:
        """Build the parameter grid of a request.

        Parameters
        ----------
        datasets, seeds, settings
            As in `Study.run`.

        Returns
        -------
        dict of str to list
            The values of every argument. Defaults are included, so that equal runs have equal keys.

        Raises
        ------
        ValueError
            If a seed or setting is invalid, or the grid has more than `MAX_RUNS` runs.
        """
        if type(seeds) is int and 1 <= seeds <= MAX_RUNS:
            seeds = range(seeds)
        if not isinstance(seeds, Iterable) or not all(
            type(seed) is int and seed >= 0 for seed in _to_json_types(list(seeds))
        ):
            raise ValueError(
                f"seeds must be a count from 1 to {MAX_RUNS:,} or a list of seeds, not {seeds!r}."
            )
        signature = inspect.signature(self.function)
        arguments = signature.bind(datasets, seeds, **settings)
        arguments.apply_defaults()
        grid = {
            name: _build_axis(signature.parameters[name], values)
            for name, values in arguments.arguments.items()
        }
        if math.prod(map(len, grid.values())) > MAX_RUNS:
            raise ValueError(f"The grid of {self.name} has more than {MAX_RUNS:,} runs.")
        return grid


def experiment(
    *,
    timings: Iterable[str] = (),
    chaotic: Mapping[str, float | None] | None = None,
    cheap: Callable[[Row], bool] = lambda run: True,
    data_hash: Callable[[str], str] = hash_dataset,
) -> Callable[[Callable[..., Any]], Experiment]:
    """Declare `function(dataset, seed, **settings)`, which returns a row or rows, an experiment.

    Parameters
    ----------
    timings : iterable of str
        Columns that hold elapsed times, which comparisons ignore.
    chaotic : mapping of str to float or None, optional
        Columns that differ between machines, each with its absolute tolerance, or with None if it
        cannot be compared.
    cheap : callable
        Maps a run's arguments, as a dict, to whether the tests may recompute that run.
    data_hash : callable
        Maps a data set's name to its hash. It raises `DatasetUnavailable` if the data is missing.

    Returns
    -------
    callable
        A decorator that returns an `Experiment`. It raises ValueError unless the function is
        defined at module level and its first parameters are `dataset` and `seed`.
    """
    return lambda function: Experiment(function, tuple(timings), chaotic or {}, cheap, data_hash)


def make_run_key(run: Row) -> str:
    """Serialise a run's arguments as canonical JSON."""
    return json.dumps(run, sort_keys=True)


def parse_run_key(key: str) -> Row:
    """Return the arguments in `key` that are not None."""
    return {name: value for name, value in json.loads(key).items() if value is not None}


def expand_grid(grid: Grid) -> dict[str, Row]:
    """Return the Cartesian product of `grid`, as a mapping from run key to arguments."""
    runs = (dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values()))
    return {make_run_key(run): run for run in runs}


def _build_axis(parameter: inspect.Parameter, values: Any) -> list[Any]:
    """Return `values` as a list of JSON scalars, with ints cast to float for a float parameter."""
    is_swept = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
    axis = _to_json_types(list(values) if is_swept else [values])
    if not axis or any(isinstance(value, list | dict) for value in axis):
        raise ValueError(
            f"{parameter.name} must be a number, a string or a list of them, not {values!r}."
        )
    if isinstance(parameter.default, float) or parameter.annotation in (float, "float"):
        return [float(value) if type(value) is int else value for value in axis]
    return axis


def _to_json_types(value: Any) -> Any:
    return json.loads(json.dumps(value, default=lambda array: array.tolist()))
