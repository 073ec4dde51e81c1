"""Additive models of a few columns, chosen by forward selection on a penalised likelihood."""

from fsrepro.additive.model import AdditiveModel
from fsrepro.additive.terms import CurveTerm, FactorTerm, Term

__all__ = ["AdditiveModel", "CurveTerm", "FactorTerm", "Term"]
