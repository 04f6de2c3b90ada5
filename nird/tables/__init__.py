"""Tables of spectra or reference values, in any layout. Reader plugins build on these names.

A `DataError` raised here names the line at fault where there is one, and leaves naming the file to nird.
"""

from nird.tables.details import parse_time, sample_ids, title_facts
from nird.tables.exports import (
    check_count,
    check_ending,
    chosen_column,
    columns_under,
    header_lines,
    line_after,
    opening,
    records_under,
    references_among,
)
from nird.tables.headings import stated_kind, stated_unit
from nird.tables.layout import spectra_from
from nird.tables.properties import name_and_unit, references_from
from nird.tables.table import Line, Table

__all__ = [
    "Line",
    "Table",
    "check_count",
    "check_ending",
    "chosen_column",
    "columns_under",
    "header_lines",
    "line_after",
    "name_and_unit",
    "opening",
    "parse_time",
    "records_under",
    "references_among",
    "references_from",
    "sample_ids",
    "spectra_from",
    "stated_kind",
    "stated_unit",
    "title_facts",
]
