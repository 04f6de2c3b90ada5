"""What the readers of vendors' text exports share, once each has found its header."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from nird.data.source import ReadSettings
from nird.data.spectra import Matrix, References, Vector
from nird.errors import DataError, listed, unknown
from nird.tables.columns import check_axis, values_from
from nird.tables.numbers import parse_cells, parse_plain
from nird.tables.properties import name_and_unit, references_from
from nird.tables.table import MAX_TITLE_LINES, Line, Table, tidy


def opening(data: bytes, size: int = 256) -> bytes:
    """The first characters of a text as bytes, in which `recognises` can look for a vendor's ASCII words.

    Nothing is decoded, so it is quick and safe on any file.

    Parameters
    ----------
    data : bytes
        Such as `source.data`. If it starts with a UTF-16 byte order mark, the zero bytes are dropped.
    size : int
        How many characters.
    """
    utf16 = data[:1] >= b"\xfe"
    return data[: 2 * size].replace(b"\0", b"") if utf16 else data[:size]


def header_lines(table: Table, pattern: str, what: str) -> list[Line]:
    """The lines from the top down to the first that starts with a pattern, which is the last of them.

    Parameters
    ----------
    table : Table
        The export.
    pattern : str
        A regular expression. Case is ignored, and so are blanks, quotes, commas and semicolons before it.
    what : str
        That line in words, to end the error "it has no ...".

    Raises
    ------
    DataError
        If none of the first 1,000 lines starts so.
    """
    starts = re.compile(rf'[\s",;]*(?:{pattern})', re.IGNORECASE).match
    lines = []
    for line in islice(table.lines(), MAX_TITLE_LINES):
        lines.append(line)
        if starts(line.text):
            return lines
    raise DataError(f"it is cut short or damaged: it has no {what}")


def line_after(table: Table, line: Line) -> Line:
    """The next line that holds anything.

    Parameters
    ----------
    table : Table
        The export.
    line : Line
        One of its lines.

    Raises
    ------
    DataError
        If nothing follows.
    """
    following = next(islice(table.lines(line), 1, None), None)
    if following is None:
        raise DataError(f"it is cut short: nothing follows line {line.number}")
    return following


def check_ending(table: Table) -> None:
    """Refuse a last line without an end. Instruments end every line, so it may have lost digits.

    Parameters
    ----------
    table : Table
        The export.

    Raises
    ------
    DataError
        If the text does not end with a line end.
    """
    if not table.text.rstrip(" \t").endswith("\n"):
        raise DataError("it seems cut short: its last line has no line end")


def check_count(facts: Mapping[str, str], key: str, count: int, what: str = "points") -> None:
    """Refuse a file that holds more or less than its header states.

    Parameters
    ----------
    facts : mapping of str to str
        The header, as `title_facts` gives it.
    key : str
        The fact that states the count. If it is absent, nothing is checked.
    count : int
        How many were read.
    what : str
        What was counted, in the plural, for the error.

    Raises
    ------
    DataError
        If the two differ.
    """
    if key in facts and facts[key].lstrip("0") != str(count):
        raise DataError(f'its header says "{key}" is {facts[key][:40]}, but it holds {count} {what}')


def columns_under(
    table: Table, top: Line, width: int, settings: ReadSettings, *, axis: int | None = 0
) -> Sequence[Vector]:
    """The columns of numbers in an export that has a line for each point. It calls `check_ending`.

    Parameters
    ----------
    table : Table
        The export.
    top : Line
        The line above the first numbers.
    width : int
        How many columns there must be.
    settings : ReadSettings
        `source.settings`, for the limits on size.
    axis : int or None
        The column, from 0, that must run one way. None checks none.

    Returns
    -------
    `width` arrays of shape (points,)
        With NaN for a missing value.

    Raises
    ------
    DataError
        If the file is cut short or too large, has text among its numbers, or has another width or no axis.
    """
    first = line_after(table, top)
    values = values_from(table, first, settings)
    check_ending(table)
    if values.shape[1] > width:  # a spreadsheet may have added empty columns
        values = values[:, ~np.isnan(values).all(axis=0)]
    if values.shape[1] != width:
        raise DataError(f"line {first.number} has {values.shape[1]} cells, where {width} are expected")
    if axis is not None:
        check_axis(table, first, values[:, axis])
    return list(values.T.copy())


def chosen_column(headings: Sequence[str], results: Sequence[int], block: str | None) -> int:
    """The index of the column to read, where an export holds several signals.

    Parameters
    ----------
    headings : sequence of str
        The name of each column.
    results : sequence of int
        The columns that hold a result. Without a `block` there must be exactly one, and it is chosen.
    block : str or None
        `source.settings.block`: the heading that the user asked for, in any case, with or without its unit.

    Raises
    ------
    DataError
        If that leaves no column or several. It lists the choices.
    """
    if block:
        results = _columns_named(headings, block)
        if not results:
            raise DataError(unknown("column", block, filter(None, headings)))
    if len(results) != 1:
        names = [headings[column] for column in results] or list(filter(None, headings))
        raise DataError(f"no one column is the result; choose as FILE:NAME from {listed(names) or 'none'}")
    return results[0]


def _columns_named(headings: Sequence[str], name: str) -> list[int]:
    """By the whole heading or, if none matches, by the heading without its unit."""
    wanted = name.casefold()
    whole = [column for column, heading in enumerate(headings) if heading.casefold() == wanted]
    if whole:
        return whole
    return [column for column, heading in enumerate(headings) if name_and_unit(heading)[0].casefold() == wanted]


class Records(NamedTuple):
    """A row for each scan: the cells beside the spectrum, and its values."""

    beside: list[list[str]]
    y: Matrix
    line_numbers: list[int]


def records_under(
    table: Table, top: Line, spectrum: range, settings: ReadSettings, *, beside: Sequence[int]
) -> Records:
    """The rows of an export that has a line for each scan. It does not call `check_ending`.

    Parameters
    ----------
    table : Table
        The export.
    top : Line
        The line above the first row. Every row must be as wide as it, and repeats of it are passed over.
    spectrum : range
        The adjacent columns, from 0, that hold a spectrum's values.
    settings : ReadSettings
        `source.settings`, for the limits on size.
    beside : sequence of int
        The columns to return as text, such as the sample ID and the time.

    Returns
    -------
    beside : list of list of str
        Those cells of each row, in the order asked for.
    y : shape (rows, points)
        The spectra, with NaN for a missing value.
    line_numbers : list of int
        The line of each row.

    Raises
    ------
    DataError
        If there are no rows or too many, a row has another width, or a spectrum holds text.
    """
    settings.check_size(0, len(spectrum))
    separator = table.separator
    width = max(column for column, cell in enumerate(table.cells(top)) if cell) + 1
    needed = max([spectrum.stop - 1, *beside]) + 1
    details = []
    numbers = []
    line_numbers = []
    for line in islice(table.lines(top), 1, None):
        if line.text == top.text:
            continue
        if '"' not in line.text and line.text.count(separator) == width - 1:
            cells = line.text.split(separator, needed)
        else:
            cells = table.cells(line)
            if len(cells) < max(width, needed):
                raise DataError(f"line {line.number} is cut short: it has {len(cells)} cells, the header {width}")
            if any(cells[width:]):
                raise DataError(f"line {line.number} has {len(cells)} cells, but the header only {width}")
        details.append([tidy(cells[column]) for column in beside])
        numbers.append("\t".join(cells[spectrum.start : spectrum.stop]))
        line_numbers.append(line.number)
        settings.check_size(len(numbers), 0)
    if not numbers:
        raise DataError(f"there are no spectra under the header on line {top.number}")
    y = _parse_spectra(numbers, len(spectrum), line_numbers, separator)
    return Records(details, y, line_numbers)


def _parse_spectra(lines: list[str], points: int, line_numbers: Sequence[int], separator: str) -> Matrix:
    """Lines of values that were joined by tabs. `separator` is the file's own, which hints at its decimal mark."""
    y = parse_plain(lines, "\t")
    if y is not None and y.shape == (len(lines), points):
        return y
    rows = [list(map(tidy, line.split("\t"))) for line in lines]
    for line_number, row in zip(line_numbers, rows, strict=True):
        if len(row) != points:
            raise DataError(f"line {line_number} has a tab inside a number")
    return parse_cells(rows, line_numbers, separator)


def references_among(ids: Sequence[str], rows: Iterable[Mapping[str, str]], names: Sequence[str]) -> References:
    """The reference values that an export keeps beside its spectra, read as `references_from` reads a table.

    Parameters
    ----------
    ids : sequence of str
        The sample ID of each scan.
    rows : a mapping of str to str for each scan
        Its cells by their headings, such as `scan.metadata`.
    names : sequence of str
        The headings that may be properties. One that a row lacks is a missing value there.

    Raises
    ------
    DataError
        As `references_from` does.
    """
    grid = [["sample_id", *names]]
    for sample_id, row in zip(ids, rows, strict=True):
        grid.append([sample_id, *(row.get(name, "") for name in names)])
    return references_from(Table.from_cells(grid))
