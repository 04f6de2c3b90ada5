"""Finding the numbers in a table, and whether its spectra lie in rows or in columns."""

import re
from itertools import chain, islice, pairwise

import numpy as np

from nird.data.source import DEFAULT_SETTINGS, MAX_POINTS, ReadSettings
from nird.data.spectra import Spectra
from nird.errors import DataError
from nird.tables.axis import MAX_POSITION, MAX_SIGNAL, Header, header_of, is_axis, is_counting, is_wavelengths
from nird.tables.columns import read_columns
from nird.tables.details import title_facts
from nird.tables.headings import names_axis, role
from nird.tables.numbers import is_missing, is_number, parse_cells
from nird.tables.rows import read_rows
from nird.tables.table import MAX_TITLE_LINES, Line, Table

# Its lines look like a table, but their numbers are scaled and packed.
_JCAMP = re.compile(r"\s*##\s*(?:JCAMP.?DX|XYDATA|NTUPLES)\s*=", re.IGNORECASE)


def spectra_from(table: Table, settings: ReadSettings = DEFAULT_SETTINGS) -> Spectra:
    """The spectra in a table of any layout: in rows under wavelengths, or in columns beside them.

    Lines above the numbers may state facts, such as the sample ID or the unit, which are kept.

    Parameters
    ----------
    table : Table
        The whole file, with any title lines.
    settings : ReadSettings
        `source.settings`, for the limits on size, and for the `block` that chooses among columns.

    Returns
    -------
    Spectra
        The values as written. The axis unit and the signal kind are "unknown" unless the table states them.

    Raises
    ------
    DataError
        If it holds no spectra, is damaged or too large, or could be read in two ways.
    """
    titles: list[Line] = []
    lines = islice(table.lines(), MAX_TITLE_LINES)
    for line, following in pairwise(chain(lines, [None])):
        assert line is not None
        if _JCAMP.match(line.text):
            raise DataError("it is a JCAMP-DX file, which the table reader does not read")
        _check_width(table, line, settings)
        if len(line.text) < 40 and _is_values(table, line) and _is_pair(table, line, following):
            return read_columns(table, titles, line, settings)
        if titles and _starts_columns(table, titles[-1], line, following):
            return read_columns(table, titles, line, settings)
        header = header_of(line, table.separator)
        if header and _heads_rows(table, line, header, following):
            return read_rows(table, line, header, title_facts(titles), settings)
        if _is_values(table, line) and not (header and _heads_columns(table, line, header)):
            return read_columns(table, titles, line, settings)
        if header and len(header.x) > 20 and not _heads_columns(table, line, header):
            raise DataError(f"line {line.number} holds values, but there is no header of wavelengths above it")
        titles.append(line)
    raise DataError("it holds no spectra: there is no header of wavelengths, and no column of them")


def _check_width(table: Table, line: Line, settings: ReadSettings) -> None:
    """Refuse a line of far too many cells before it is split."""
    if len(line.text) > 2 * MAX_POINTS:
        cells = line.text.count(table.separator)
        if cells > MAX_POINTS + 1000:
            settings.check_size(0, cells)


def _is_values(table: Table, line: Line) -> bool:
    """Whether the line is a number followed by numbers or gaps."""
    cells = table.cells(line)
    filled = [cell for cell in cells if cell]
    return len(filled) > 1 and is_number(filled[0]) and all(is_number(cell) or is_missing(cell) for cell in filled)


def _starts_columns(table: Table, above: Line, line: Line, following: Line | None) -> bool:
    """Whether an axis heading has numbers under it, whatever stands beside them."""
    if following is None or not names_axis(above.text):
        return False
    headings = table.cells(above)
    cells = table.cells(line)
    below = table.cells(following)
    if not 1 < len(headings) == len(cells) == len(below):
        return False
    has_axis_column = any(
        names_axis(headings[column]) and is_number(cells[column]) and is_number(below[column]) for column in (0, 1)
    )
    return has_axis_column and not is_wavelengths(header_of(line, table.separator))


def _is_pair(table: Table, line: Line, following: Line | None) -> bool:
    """Whether this is the commonest layout, two bare columns, which needs no further look."""
    cells = table.cells(line)
    return following is not None and len(cells) == 2 and all(cells)


def _heads_rows(table: Table, line: Line, header: Header, following: Line | None) -> bool:
    """Whether this header has a spectrum on each line under it."""
    # Under a telling heading, wavelengths may come in any order.
    if not header.ordered and not (header.labelled and header.x.min() > MAX_SIGNAL and header.x.max() < MAX_POSITION):
        return False
    if following is None:
        return header.labelled or len(header.x) > 2
    below = header_of(following, table.separator) if header.counting or len(header.x) < 10 else None
    if below and is_wavelengths(below) and (header.counting or len(below.x) > len(header.x)):
        return False  # column numbers, or a title such as "Range,1100,2498", above the real header
    if len(header.x) < 20 and len(table.cells(following)) < 2 and not header.labelled:
        return False
    if len(header.x) == 2 and not header.labelled and any(header.before):
        return all(map(is_number, table.cells(following)[1:])) and not _is_values(table, following)
    return not _heads_columns(table, line, header)


def _heads_columns(table: Table, line: Line, header: Header) -> bool:
    """Whether the numbers on this line are sample names above a column of wavelengths."""
    if len(header.before) != 1 or any(header.after):
        return False
    corner = header.before[0]
    if role(corner)[0] == "id" and (is_wavelengths(header) or not "".join(header.positions).isdigit()):
        return False
    below = [table.cells(later)[0] for later in islice(table.lines(line), 1, 12)]
    if len(below) < 2 or not all(map(is_number, below)):
        return False
    if names_axis(corner):
        return True
    try:
        first_column = parse_cells([below], [line.number], table.separator)[0]
    except DataError:
        return False
    if not is_axis(first_column) or is_counting(first_column) or is_wavelengths(header):
        return False
    if header.ordered and corner and (np.abs(np.diff(first_column)) == 1).all():
        raise DataError(
            f"either line {line.number} or the first column could be the axis;"
            ' head the column "wavelength" if it is, or else give the wavelengths as headings'
        )
    return True
