"""Delimited text of any layout: the reader of last resort."""

import re
from collections.abc import Sequence

import nird
from nird import DataError, Reader, References, Source, Spectra
from nird.tables import Table, opening, references_from, spectra_from

_UTF_16_MARKS = (b"\xff\xfe", b"\xfe\xff")
# Text has no such control codes, even as UTF-16 in Latin letters.
_BINARY = re.compile(rb"[\x01-\x08\x0e-\x19]|\0\0\0")
# So many numbers with the same decimals are a fixed format, not chance.
_FEWEST_NEIGHBOURS = 20
_MOST_ROW_CELLS = 200
# Where trailing zeros are dropped, one number in a thousand lacks so many digits.
_LACKING_DIGITS = 3
# How far from the end of the text to look, in characters.
_ROW_WINDOW = 2**14
_COLUMN_WINDOW = 2**20
# How the header of each of these exports ends. Its own reader knows it by how the header starts.
_HEADER_ENDS = {
    "sed": re.compile(rb"Columns \[\d+\]:\s+Data:\s"),
    "sig": re.compile(rb"factors=[^\r\n]{0,200}\s+data=\s"),
}
_HEADER_CHARACTERS = 4096


class TableReader(Reader):
    """Spectra or reference values in CSV and other delimited text."""

    name = "table"
    generic = True

    def recognises(self, source: Source) -> bool:
        """Anything that starts as text does."""
        return source.data.startswith(_UTF_16_MARKS) or not _BINARY.search(source.data, 0, 64)

    def read(self, source: Source) -> Spectra:
        """Spectra in rows or in columns, unless the last number seems cut short."""
        if source.settings.format != self.name:
            _refuse_damaged_export(source.data)
        table = Table.from_text(source.text)
        spectra = spectra_from(table, source.settings)
        _check_last_number(table, spectra)
        return spectra

    def read_references(self, source: Source) -> References:
        """A row for each sample and a column for each property."""
        return references_from(Table.from_text(source.text, numeric=False))


def _refuse_damaged_export(data: bytes) -> None:
    """As a plain table, such an export's detector readings would pass for spectra of samples."""
    start = opening(data, _HEADER_CHARACTERS)
    if ord("[") not in start and ord("=") not in start:  # the quickest way to rule out a table of numbers
        return
    for name, header_end in _HEADER_ENDS.items():
        if header_end.search(start):
            raise DataError(f"it is a .{name} file with a damaged header; set format to {name} to read it even so")


def _check_last_number(table: Table, spectra: Spectra) -> None:
    """People leave the last line end out, so only a number that is also shorter than its neighbours shows a cut."""
    if table.text[-1:] not in f"0123456789.,-{table.separator}":
        return
    cells = _last_cell_and_neighbours(table, spectra)
    if not cells:
        return
    *decimals, last_decimals = map(_count_decimals, cells)
    decimals.sort()
    fewest = decimals[0]
    usual = decimals[len(decimals) // 2]
    is_fixed_format = fewest == decimals[-1]
    if last_decimals < fewest and (is_fixed_format or last_decimals <= usual - _LACKING_DIGITS):
        raise DataError("it seems cut short: its last number lacks digits and a line end")


def _last_cell_and_neighbours(table: Table, spectra: Spectra) -> list[str]:
    """The end of the last row, or else of the last column. Empty if both are too short to show a format."""
    last_line = table.text[-_ROW_WINDOW:].rpartition("\n")[2]
    most_cells = min(_MOST_ROW_CELLS, len(spectra.x))
    row = last_line.split(table.separator)[-most_cells:]
    # The row's last cell may be a count or a laboratory value beside the spectrum.
    if len(row) > _FEWEST_NEIGHBOURS and _ends_last_spectrum(row[-1], spectra):
        return row
    lines = table.text[-_COLUMN_WINDOW:].rsplit("\n", _FEWEST_NEIGHBOURS + 1)[1:]
    if len(lines) > _FEWEST_NEIGHBOURS:
        return [line.rstrip().rpartition(table.separator)[2] for line in lines]
    return []


def _count_decimals(cell: str) -> int:
    return len(cell.strip().replace(",", ".").partition(".")[2])


def _ends_last_spectrum(cell: str, spectra: Spectra) -> bool:
    """At either end, since a falling axis has been turned round."""
    try:
        value = float(cell.replace(",", "."))
    except ValueError:
        return False
    return value in (spectra.y[-1, 0], spectra.y[-1, -1])


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    """Register the reader."""
    return [TableReader]
