"""Cross-validated scores for batches of feature subsets, by refitting or by a fast path."""

from fsrepro.scoring.column_parameters import restrict
from fsrepro.scoring.fast_path import ANY, FastPath
from fsrepro.scoring.fast_route import PATHS
from fsrepro.scoring.problem import FastPathUnsupportedError
from fsrepro.scoring.scorer import SubsetScorer

__all__ = ["ANY", "PATHS", "FastPath", "FastPathUnsupportedError", "SubsetScorer", "restrict"]
