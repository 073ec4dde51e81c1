"""Outcome families, penalised losses on subsets of the columns, and the Newton solver."""

# The solver is lazy, so that predicting from a saved model does not import numba.
from fsrepro.objectives.families import BINOMIAL, GAUSSIAN, MULTINOMIAL, Family, infer_family
from fsrepro.objectives.outcome import Outcome
lazy from fsrepro.objectives.objective import Fits, Objective, allocate_design

__all__ = [
    "BINOMIAL",
    "GAUSSIAN",
    "MULTINOMIAL",
    "Family",
    "Fits",
    "Objective",
    "Outcome",
    "allocate_design",
    "infer_family",
]
