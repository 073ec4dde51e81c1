"""Checks of a table for identifiers, groups, drift and censoring."""

from fsrepro.tables.checks import messages  # noqa: F401 (registers the templates)
