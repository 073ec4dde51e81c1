"""Validation of the GA's notebook parameters, which use `GeneticSelector`'s names."""

from pathlib import Path
from typing import Any

from fsrepro.datasets import NAMES, is_registered, load
from fsrepro.papers.ga import protocol
from fsrepro.papers.study import ParameterError, rules
from fsrepro.search import operators

PAPER_SETTINGS: dict[str, Any] = {
    "mutation": "per_bit",
    "mutation_rate": protocol.MUTATION_RATE,
    "population_size": None,
    "n_offspring": None,
    "n_generations": protocol.MAX_GENERATIONS,
}


def _validate_crossover(value: Any) -> str | int:
    """Return `value` if it is a crossover name or a positive number of cut points."""
    try:
        return value if value in list(operators.CROSSOVERS) else rules.whole()(value)
    except rules.ParameterTypeError:
        raise rules.ParameterTypeError(
            f"one of {', '.join(operators.CROSSOVERS)} or a cut point count"
        ) from None


RULES: dict[str, rules.Rule] = {
    "crossover": rules.list_of(_validate_crossover),
    "selection": rules.list_of(rules.require_choice(operators.SELECTIONS)),
    "mutation": rules.require_choice(operators.MUTATIONS),
    "mutation_rate": rules.require_number(0, 1),
    "population_size": rules.allow_none(rules.whole(2)),
    "n_offspring": rules.allow_none(rules.whole()),
    "n_generations": rules.whole(),
    "patience": rules.allow_none(rules.whole()),
}


def resolve_landscape_sets(landscape_sets: list[str] | None, datasets: list[str]) -> list[str]:
    """Return the `datasets` that `landscape_sets` names. An entry that is unknown is an error."""
    resolved = []
    for entry in landscape_sets or datasets:
        # A user's table is named by its path, or by the name that it was registered under.
        matches = [
            name
            for name in datasets
            if name == entry or (is_registered(name) and load(name).title == Path(entry).name)
        ]
        if not matches and entry not in NAMES:
            raise ParameterError(
                f"The parameter landscape_sets contains {entry!r}, which is not in datasets."
            )
        resolved += matches
    return resolved


def check_offspring(
    datasets: list[str], population_size: int | None, n_offspring: int | None
) -> None:
    """Raise ParameterError if `n_offspring` exceeds the population that the offspring replace."""
    min_population = population_size or min(map(protocol.get_population_size, datasets))
    if n_offspring and n_offspring > min_population:
        raise ParameterError(
            f"n_offspring must be at most the population size, {min_population}; got {n_offspring}."
        )
