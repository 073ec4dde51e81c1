"""The interface between searches and scorers: constraints, caching, budgets and checkpoints.

A *mask* has one boolean per feature. A *choice* has one boolean per unit, where a *unit* is a
feature or a group of features that is selected as a whole. Searches operate on choices and scorers
on masks; ``SubsetEvaluator`` converts between them.
"""

from fsrepro.subsets.budget import Budget, SearchStopped
from fsrepro.subsets.evaluator import SubsetEvaluator
from fsrepro.subsets.front import ParetoFront, ScoredSubset
from fsrepro.subsets.protocols import Cost, Margins, Region, Scorer
from fsrepro.subsets.space import SearchSpace

__all__ = [
    "Budget",
    "Cost",
    "Margins",
    "ParetoFront",
    "Region",
    "ScoredSubset",
    "Scorer",
    "SearchSpace",
    "SearchStopped",
    "SubsetEvaluator",
]
