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
    """The first characters of a text as bytes, in which to look for a vendor's ASCII words."""
    return data[: 2 * size].replace(b"\0", b"") if data[:1] >= b"\xfe" else data[:size]


def header_lines(table: Table, pattern: str, what: str) -> list[Line]:
    """The lines down to the first that starts with `pattern`."""
    starts = re.compile(rf'[\s",;]*(?:{pattern})', re.IGNORECASE).match
    lines = []
    for line in islice(table.lines(), MAX_TITLE_LINES):
        lines.append(line)
        if starts(line.text):
            return lines
    raise DataError(f"it is cut short or damaged: it has no {what}")


def line_after(table: Table, line: Line) -> Line:
    if (following := next(islice(table.lines(line), 1, None), None)) is None:
        raise DataError(f"it is cut short: nothing follows line {line.number}")
    return following


def check_ending(table: Table) -> None:
    """Instruments end every line, so a last line without an end may have lost digits."""
    if not table.text.rstrip(" \t").endswith("\n"):
        raise DataError("it seems cut short: its last line has no line end")


def check_count(facts: Mapping[str, str], key: str, count: int, what: str = "points") -> None:
    if key in facts and facts[key].lstrip("0") != str(count):
        raise DataError(f'its header says "{key}" is {facts[key][:40]}, but it holds {count} {what}')


def columns_under(
    table: Table, top: Line, width: int, settings: ReadSettings, *, axis: int | None = 0
) -> Sequence[Vector]:
    """The `width` columns of numbers under line `top`. Column `axis` must run one way."""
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
    """The column that `block` names, with or without its unit, or else the only one of `results`."""
    if block:
        results = [at for at, each in enumerate(headings) if each.casefold() == block.casefold()] or [
            at for at, each in enumerate(headings) if name_and_unit(each)[0].casefold() == block.casefold()
        ]
    if block and not results:
        raise DataError(unknown("column", block, filter(None, headings)))
    if len(results) != 1:
        names = [headings[at] for at in results] or list(filter(None, headings))
        raise DataError(f"no one column is the result; choose as FILE:NAME from {listed(names) or 'none'}")
    return results[0]


class Records(NamedTuple):
    """A row for each scan: the cells beside the spectrum, and its values."""

    beside: list[list[str]]
    y: Matrix
    line_numbers: list[int]


def records_under(
    table: Table, top: Line, spectrum: range, settings: ReadSettings, *, beside: Sequence[int]
) -> Records:
    """The rows under line `top`, which must be as wide as it."""
    settings.check_size(0, len(spectrum))
    separator = table.separator
    width = max(at for at, cell in enumerate(table.cells(top)) if cell) + 1
    needed = max([spectrum.stop - 1, *beside]) + 1
    details, numbers, line_numbers = [], [], []
    for line in islice(table.lines(top), 1, None):
        if line.text == top.text:
            continue
        if '"' not in line.text and line.text.count(separator) == width - 1:
            cells = line.text.split(separator, needed)
        elif len(cells := table.cells(line)) < max(width, needed):
            raise DataError(f"line {line.number} is cut short: it has {len(cells)} cells, the header {width}")
        elif any(cells[width:]):
            raise DataError(f"line {line.number} has {len(cells)} cells, but the header only {width}")
        details.append([tidy(cells[at]) for at in beside])
        numbers.append("\t".join(cells[spectrum.start : spectrum.stop]))
        line_numbers.append(line.number)
        settings.check_size(len(numbers), 0)
    if not numbers:
        raise DataError(f"there are no spectra under the header on line {top.number}")
    y = parse_plain(numbers, "\t")
    if y is None or y.shape != (len(numbers), len(spectrum)):
        rows = [list(map(tidy, row.split("\t"))) for row in numbers]
        if wrong := [n for n, row in zip(line_numbers, rows, strict=True) if len(row) != len(spectrum)]:
            raise DataError(f"line {wrong[0]} has a tab inside a number")
        y = parse_cells(rows, line_numbers, separator)
    return Records(details, y, line_numbers)


def references_among(ids: Sequence[str], rows: Iterable[Mapping[str, str]], names: Sequence[str]) -> References:
    """The reference values that an export keeps beside its spectra, in the columns `names`."""
    grid = [[each, *(row.get(name, "") for name in names)] for each, row in zip(ids, rows, strict=True)]
    return references_from(Table.from_cells([["sample_id", *names], *grid]))
