"""The baseline models with which a selection is compared. They accept a raw table."""

from fsrepro.assessment.baselines.estimators import Baseline, BoostingBaseline, LassoBaseline

__all__ = ["Baseline", "BoostingBaseline", "LassoBaseline"]
