"""Readers that parse each file format into a `RawSheet`, and locate the records in it."""

from fsrepro.tables.readers import messages  # noqa: F401 (registers the templates)
