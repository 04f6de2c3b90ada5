"""Delimited text of any layout: the reader of last resort."""

import re
from collections.abc import Sequence

import nird
from nird import DataError, Reader, References, Source, Spectra
from nird.tables import Table, references_from, spectra_from

# Text has no such control codes, even as UTF-16 in Latin letters.
_BINARY = re.compile(rb"[\x01-\x08\x0e-\x19]|\0\0\0")
# So many numbers with the same decimals are a fixed format, not chance.
_ALIKE_LINES = 20


class TableReader(Reader):
    """Spectra or reference values in CSV and other delimited text."""

    name = "table"
    generic = True

    def recognises(self, source: Source) -> bool:
        return source.data.startswith((b"\xff\xfe", b"\xfe\xff")) or not _BINARY.search(source.data, 0, 64)

    def read(self, source: Source) -> Spectra:
        table = Table.from_text(source.text)
        spectra = spectra_from(table, source.settings)
        _check_last_number(table)
        return spectra

    def read_references(self, source: Source) -> References:
        return references_from(Table.from_text(source.text, numeric=False))


def _check_last_number(table: Table) -> None:
    """People leave the last line end out, so only a number that is also shorter than those above it shows a cut."""
    if table.text.endswith("\n") or table.text.count("\n") <= _ALIKE_LINES:
        return
    cells = (line.rstrip().rpartition(table.separator)[2] for line in table.text.rsplit("\n", _ALIKE_LINES + 1)[1:])
    *above, last = (len(cell.replace(",", ".").partition(".")[2]) for cell in cells)
    if min(above) == max(above) > last and table.text[-1] in f"0123456789.,-{table.separator}":
        raise DataError("it seems cut short: its last number lacks digits and a line end")


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    return [TableReader]
