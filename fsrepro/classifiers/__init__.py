"""The two classifiers of the reproduced papers, and a column-wise encoder for pipelines."""

from fsrepro.classifiers.chat import CHATClassifier
from fsrepro.classifiers.encoder import TableEncoder
from fsrepro.classifiers.network import LMNetworkClassifier

__all__ = ["CHATClassifier", "LMNetworkClassifier", "TableEncoder"]
