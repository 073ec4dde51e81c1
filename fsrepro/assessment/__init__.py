"""Estimate the held-out performance and the stability of a feature selection."""

# External validation needs only the intervals, so the other imports are lazy.
from fsrepro.assessment.intervals import Estimate
lazy from fsrepro.assessment.nested import AssessmentInterrupted, assess
lazy from fsrepro.assessment.result import Assessment
lazy from fsrepro.splitters import CoveringKFold

__all__ = ["Assessment", "AssessmentInterrupted", "CoveringKFold", "Estimate", "assess"]
