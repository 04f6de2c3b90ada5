"""Reading a table of regression coefficients, as vendor software exports it."""

import re
from itertools import islice, zip_longest
from typing import NamedTuple

import numpy as np

from nird.data.source import MAX_POINTS
from nird.data.spectra import Matrix, Vector
from nird.data.units import XUnit
from nird.errors import DataError, listed
from nird.tables import Table, stated_unit
from nird.tables.numbers import is_number, parse_cells

_INTERCEPT = re.compile(r"\W*(intercept|b_?\(?0|beta_?0|offset|const(ant)?|bias)\W*", re.IGNORECASE)
_MEAN = re.compile(r"(x[\W_]?)?(means?|average|cent(er|re))([\W_]?(x|spectrum))?", re.IGNORECASE)
_UNNAMED = re.compile(r"(regression[\W_]?)?(b|beta|coef\w*|vector|value|weights?)?", re.IGNORECASE)
_POSITION = re.compile(r"[xX]?(\d[\d.,]*(?:[eE]\+?\d+)?) ?(?:nm|cm-1|um)?")
_MOST_COLUMNS = 200

Row = tuple[int, list[str]]  # a line's number, and its cells


class Coefficients(NamedTuple):
    x: Vector  # ascending
    x_unit: XUnit
    headings: list[str]  # empty for a column that names no property
    values: Matrix  # (points, properties)
    intercepts: Vector | None
    mean: Vector | None


def coefficients_from(table: Table) -> Coefficients:
    rows = [(line.number, table.cells(line)) for line in islice(table.lines(), 2 * MAX_POINTS)]
    if not rows:
        raise DataError("the file is empty")
    if max(len(cells) for _, cells in rows) > len(rows):
        rows = _transposed(rows)
    body = [(line, [match[1], *cells[1:]]) for line, cells in rows if (match := _position(cells))]
    if len(body) < 3:
        raise DataError("it holds no wavelengths with coefficients; they go in the first column or the first row")
    width = max(at for _, cells in body[:3] for at, cell in enumerate(cells) if cell) + 1
    if width > _MOST_COLUMNS:
        raise DataError(f"it has more than {_MOST_COLUMNS} properties, the limit; is it a table of spectra?")
    if wide := [line for line, cells in body if any(cells[width:])]:
        raise DataError(f"line {wide[0]} has more cells than the first lines of coefficients")
    first = next(at for at, (_, cells) in enumerate(rows) if _position(cells))
    above = [cells for _, cells in rows[:first] if not _INTERCEPT.fullmatch(cells[0]) and len(cells) >= width]
    header = above[-1][:width] if above and not any(map(is_number, above[-1][1:])) else [""] * width
    constants = [(line, ["0", *cells[1:]]) for line, cells in rows if _INTERCEPT.fullmatch(cells[0])]
    if len(constants) > 1:
        raise DataError("it has more than one intercept; keep one, or their sum")
    lines, cells = zip(*body, *constants, strict=True)
    numbers = parse_cells([(each + [""] * width)[:width] for each in cells], lines, table.separator)
    if len(gaps := np.flatnonzero(~np.isfinite(numbers[: len(body)]).all(axis=1))):
        raise DataError(f"a value is missing at {body[gaps[0]][1][0]}")
    # An intercept is also written as the coefficient of wavelength 0.
    constant = np.arange(len(numbers)) >= len(body) if constants else numbers[:, 0] == 0
    points = numbers[~constant][np.argsort(numbers[~constant, 0])]
    if len(repeats := points[1:, 0][np.diff(points[:, 0]) == 0]):
        raise DataError(f"it has the position {repeats[0]:g} more than once")
    means = [at for at in range(1, width) if _MEAN.fullmatch(header[at])]
    columns = [at for at in range(1, width) if at not in means]
    if len(means) > 1 or not columns:
        raise DataError(f"it needs coefficients and at most one mean; its columns are {listed(header[1:])}")
    intercepts = None
    if constant.any():
        given = numbers[constant][0]
        # A lone intercept stands beside its label, even where that is the mean's column.
        intercepts = given[1:2] if len(columns) == 1 and np.isnan(given[columns[0]]) else given[columns]
        if not np.isfinite(intercepts).all():
            raise DataError("its intercept line lacks a value")
    headings = ["" if _UNNAMED.fullmatch(header[at]) else header[at] for at in columns]
    mean = points[:, means[0]] if means else None
    return Coefficients(points[:, 0].copy(), stated_unit(header[0]), headings, points[:, columns], intercepts, mean)


def _position(cells: list[str]) -> re.Match[str] | None:
    return _POSITION.fullmatch(cells[0]) if any(cells[1:]) else None


def _transposed(rows: list[Row]) -> list[Row]:
    """A table with a row for each property, as one with a column for each. Titles are dropped."""
    widest = max(len(cells) for _, cells in rows)
    long = [(line, cells) for line, cells in rows if 2 * sum(map(bool, cells)) > widest]
    if not long:
        return rows
    columns = zip_longest(*(cells for _, cells in long), fillvalue="")
    constants = [row for row in rows if row not in long and _INTERCEPT.fullmatch(row[1][0])]
    return [*((long[-1][0], list(cells)) for cells in columns), *constants]
