"""Wrapper feature selection with fast scoring, optimality proofs and nested cross-validation."""

# Lazy, so that `fsrepro --help` does not import scikit-learn and numba.
from fsrepro._utils.version import __version__
lazy from fsrepro.additive.estimators import SubsetClassifier, SubsetRegressor
lazy from fsrepro.assessment import assess
lazy from fsrepro.classifiers import CHATClassifier, LMNetworkClassifier, TableEncoder
lazy from fsrepro.scoring import SubsetScorer
lazy from fsrepro.selectors import (
    AntColonySelector,
    BestSubsetSelector,
    ExhaustiveSelector,
    GeneticSelector,
)
lazy from fsrepro.workflow import load_model, save_model

__all__ = [
    "AntColonySelector",
    "BestSubsetSelector",
    "CHATClassifier",
    "ExhaustiveSelector",
    "GeneticSelector",
    "LMNetworkClassifier",
    "SubsetClassifier",
    "SubsetRegressor",
    "SubsetScorer",
    "TableEncoder",
    "__version__",
    "assess",
    "load_model",
    "save_model",
]
