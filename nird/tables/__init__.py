"""Tables of spectra or reference values, in any layout. Reader plugins build on these names."""

from nird.tables.details import parse_time
from nird.tables.headings import stated_kind, stated_unit
from nird.tables.layout import spectra_from
from nird.tables.properties import name_and_unit, references_from
from nird.tables.table import Line, Table

__all__ = [
    "Line",
    "Table",
    "name_and_unit",
    "parse_time",
    "references_from",
    "spectra_from",
    "stated_kind",
    "stated_unit",
]
