"""Reading a table of regression coefficients, as vendor software exports it."""

import re
from collections.abc import Sequence
from itertools import islice, takewhile, zip_longest
from typing import NamedTuple

import numpy as np

from nird.chemometrics.preprocessing import Preprocessing, breaks_in, parse_step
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
# A step along the axis of this many usual steps lies between two ranges.
_GAP_STEPS = 2.75


class Coefficients(NamedTuple):
    """What a table of coefficients holds."""

    x: Vector  # ascending
    x_unit: XUnit
    headings: list[str]  # empty for a column that names no property
    values: Matrix  # (points, properties)
    intercepts: Vector | None
    mean: Vector | None

    def preprocessing(self, steps: Sequence[str]) -> Preprocessing:
        """These steps on the table's axis, with no filter reaching across a gap in it."""
        spacing = np.diff(self.x)
        is_gap = spacing > _GAP_STEPS * np.median(spacing)
        breaks = breaks_in(np.cumsum([0, *np.where(is_gap, 2, 1)]))
        return Preprocessing(self.x, np.arange(len(self.x)), breaks, tuple(parse_step(step) for step in steps))


class _Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def position(self) -> str | None:
        """The wavelength that it starts with, if values follow."""
        match = _POSITION.fullmatch(self.cells[0])
        return match[1] if match and any(self.cells[1:]) else None

    @property
    def is_intercept(self) -> bool:
        return bool(_INTERCEPT.fullmatch(self.cells[0]))

    def starting_with(self, cell: str) -> "_Row":
        return _Row(self.line, [cell, *self.cells[1:]])


def coefficients_from(table: Table) -> Coefficients:
    """Find the coefficients, with wavelengths in the first column or the first row."""
    # Step 1: sort the lines into coefficients, a header and an intercept.
    rows = [_Row(line.number, table.cells(line)) for line in islice(table.lines(), 2 * MAX_POINTS)]
    if not rows:
        raise DataError("the file is empty")
    if max(len(row.cells) for row in rows) > len(rows):
        rows = _transposed(rows)
    body = [row.starting_with(position) for row in rows if (position := row.position)]
    width = _width(body)
    header = _header(rows, width)
    intercept_rows = [row.starting_with("0") for row in rows if row.is_intercept]
    if len(intercept_rows) > 1:
        raise DataError("it has more than one intercept; keep one, or their sum")

    # Step 2: read the numbers.
    numeric_rows = body + intercept_rows
    padded = [(row.cells + [""] * width)[:width] for row in numeric_rows]
    numbers = parse_cells(padded, [row.line for row in numeric_rows], table.separator)
    incomplete = np.flatnonzero(~np.isfinite(numbers[: len(body)]).all(axis=1))
    if len(incomplete):
        raise DataError(f"a value is missing at {body[incomplete[0]].cells[0]}")

    # Step 3: order the points. An intercept is also written as the coefficient of wavelength 0.
    is_intercept = np.arange(len(numbers)) >= len(body) if intercept_rows else numbers[:, 0] == 0
    points = numbers[~is_intercept]
    points = points[np.argsort(points[:, 0])]
    x = points[:, 0].copy()
    repeated = x[1:][np.diff(x) == 0]
    if len(repeated):
        raise DataError(f"it has the position {repeated[0]:g} more than once")

    # Step 4: tell the properties' columns from that of the mean spectrum.
    mean_columns = [column for column in range(1, width) if _MEAN.fullmatch(header[column])]
    columns = [column for column in range(1, width) if column not in mean_columns]
    if len(mean_columns) > 1 or not columns:
        raise DataError(f"it needs coefficients and at most one mean; its columns are {listed(header[1:])}")
    return Coefficients(
        x=x,
        x_unit=stated_unit(header[0]),
        headings=["" if _UNNAMED.fullmatch(header[column]) else header[column] for column in columns],
        values=points[:, columns],
        intercepts=_intercepts(numbers[is_intercept][0], columns) if is_intercept.any() else None,
        mean=points[:, mean_columns[0]] if mean_columns else None,
    )


def _width(body: list[_Row]) -> int:
    """How many cells a line of coefficients has."""
    if len(body) < 3:
        raise DataError("it holds no wavelengths with coefficients; they go in the first column or the first row")
    width = 1 + max(column for row in body[:3] for column, cell in enumerate(row.cells) if cell)
    if width > _MOST_COLUMNS:
        raise DataError(f"it has more than {_MOST_COLUMNS} properties, the limit; is it a table of spectra?")
    for row in body:
        if any(row.cells[width:]):
            raise DataError(f"line {row.line} has more cells than the first lines of coefficients")
    return width


def _header(rows: list[_Row], width: int) -> list[str]:
    """The last full line above the coefficients, unless it holds numbers."""
    above = takewhile(lambda row: not row.position, rows)
    full_lines = [row.cells for row in above if not row.is_intercept and len(row.cells) >= width]
    if full_lines and not any(is_number(cell) for cell in full_lines[-1][1:]):
        return full_lines[-1][:width]
    return [""] * width


def _intercepts(numbers: Vector, columns: list[int]) -> Vector:
    intercepts = numbers[columns]
    if len(columns) == 1 and np.isnan(intercepts[0]):
        # A lone intercept stands beside its label, even where that is the mean's column.
        intercepts = numbers[1:2]
    if not np.isfinite(intercepts).all():
        raise DataError("its intercept line lacks a value")
    return intercepts


def _transposed(rows: list[_Row]) -> list[_Row]:
    """A table with a row for each property, as one with a column for each. Titles are dropped."""
    widest = max(len(row.cells) for row in rows)
    long_rows = [row for row in rows if sum(1 for cell in row.cells if cell) > widest / 2]
    if not long_rows:
        return rows
    columns = zip_longest(*(row.cells for row in long_rows), fillvalue="")
    turned = [_Row(long_rows[-1].line, list(cells)) for cells in columns]
    return turned + [row for row in rows if row not in long_rows and row.is_intercept]
