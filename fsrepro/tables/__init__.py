"""Read a table from a file, and infer the type and role of each column."""

from fsrepro.tables.costs import read_costs
from fsrepro.tables.messages import ID_CODES, AmbiguousTableError
from fsrepro.tables.table import Table, read_study

__all__ = ["ID_CODES", "AmbiguousTableError", "Table", "read_costs", "read_study"]
