"""Notebook infrastructure: experiments, their stored runs, and saved tables and figures."""

from fsrepro.papers.study import rules
from fsrepro.papers.study.checks import ParameterError
from fsrepro.papers.study.experiments import Experiment, experiment
from fsrepro.papers.study.session import Study

__all__ = ["Experiment", "ParameterError", "Study", "experiment", "rules"]
