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
_ROW_CELLS = 200
# Where trailing zeros are dropped, one number in a thousand lacks so many digits.
_LACKING_DIGITS = 3


class TableReader(Reader):
    """Spectra or reference values in CSV and other delimited text."""

    name = "table"
    generic = True

    def recognises(self, source: Source) -> bool:
        return source.data.startswith((b"\xff\xfe", b"\xfe\xff")) or not _BINARY.search(source.data, 0, 64)

    def read(self, source: Source) -> Spectra:
        table = Table.from_text(source.text)
        spectra = spectra_from(table, source.settings)
        _check_last_number(table, spectra)
        return spectra

    def read_references(self, source: Source) -> References:
        return references_from(Table.from_text(source.text, numeric=False))


def _check_last_number(table: Table, spectra: Spectra) -> None:
    """People leave the last line end out, so only a number that is also shorter than its neighbours shows a cut."""
    if table.text[-1:] not in f"0123456789.,-{table.separator}":
        return
    lines = table.text[-(2**20) :].rsplit("\n", _ALIKE_LINES + 1)[1:]
    row = table.text[-(2**14) :].rpartition("\n")[2].split(table.separator)[-min(_ROW_CELLS, len(spectra.x)) :]
    # The row's last cell may be a count or a laboratory value beside the spectrum.
    if len(row) > _ALIKE_LINES and _is_an_end(row[-1], spectra):
        cells = row
    elif len(lines) > _ALIKE_LINES:
        cells = [line.rstrip().rpartition(table.separator)[2] for line in lines]
    else:
        return
    *others, last = (len(cell.strip().replace(",", ".").partition(".")[2]) for cell in cells)
    usual = sorted(others)[len(others) // 2]
    if last < min(others) and (min(others) == max(others) or last <= usual - _LACKING_DIGITS):
        raise DataError("it seems cut short: its last number lacks digits and a line end")


def _is_an_end(cell: str, spectra: Spectra) -> bool:
    try:
        return float(cell.replace(",", ".")) in (spectra.y[-1, 0], spectra.y[-1, -1])
    except ValueError:
        return False


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    return [TableReader]
