"""The search algorithms as scikit-learn feature selectors."""

from fsrepro.selectors.ant_colony import AntColonySelector
from fsrepro.selectors.base import SearchCutShort
from fsrepro.selectors.baselines import DistributionSelector, ForwardSelector, RandomSelector
from fsrepro.selectors.best_subset import BestSubsetSelector
from fsrepro.selectors.exhaustive import ExhaustiveSelector
from fsrepro.selectors.genetic import GeneticSelector

__all__ = [
    "AntColonySelector",
    "BestSubsetSelector",
    "DistributionSelector",
    "ExhaustiveSelector",
    "ForwardSelector",
    "GeneticSelector",
    "RandomSelector",
    "SearchCutShort",
]
