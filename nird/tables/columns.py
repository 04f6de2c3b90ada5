"""Spectra in columns, beside a column of wavelengths."""

import re
from collections.abc import Sequence
from itertools import islice

import numpy as np

from nird.data.source import MAX_POINTS, ReadSettings
from nird.data.spectra import Matrix, Spectra, Vector
from nird.data.units import YKind
from nird.errors import DataError, listed, unknown
from nird.tables.axis import MAX_SIGNAL, is_axis, is_counting
from nird.tables.column_headings import column_headings
from nird.tables.details import scan_from, stated_in_titles, title_facts
from nird.tables.headings import agreed_unit, names_axis, names_sample, role, stated_kind, stated_unit
from nird.tables.numbers import is_number, parse_cells, parse_plain
from nird.tables.table import Line, Table, is_comment

_NUMERALS = b"0123456789.+-eENa"  # with the letters of NaN
_CLOSING = re.compile(r"\W*(?:end|eof)\b", re.IGNORECASE)


def read_columns(table: Table, titles: Sequence[Line], first: Line, settings: ReadSettings) -> Spectra:
    """The spectra whose first point is on line `first`, under the lines `titles`."""
    values = values_from(table, first, settings)
    headings, heading_lines = column_headings(table.separator, tuple(titles[-2:]), values.shape[1])
    if not heading_lines and values.shape[1] > 2 and table.separator == "," and "." not in table.text:
        raise DataError(f"the commas on line {first.number} may be separators or decimal marks; add a header")

    axis = _axis_column(headings, values)
    x = values[:, axis]
    if not (names_axis(headings[axis]) and len(x) > 1 and np.isfinite(x).all()):
        check_axis(table, first, x)
    if role(headings[axis])[0] == "id" and (x.min() <= MAX_SIGNAL or np.median(np.abs(np.diff(x))) == 1):
        raise DataError(f'it holds no spectra: "{headings[axis]}" is followed by names, not by wavelengths')
    columns, kind = _signal_columns(headings, values, axis, settings.block)

    facts = title_facts(titles[: len(titles) - heading_lines])
    title_id, title_unit, title_kind = stated_in_titles(facts, len(x))
    unit = agreed_unit(stated_unit(headings[axis]), title_unit)
    if titles and not heading_lines and _is_legend(titles[-1]):
        unit = agreed_unit(unit, stated_unit(titles[-1].text))
        kind = stated_kind(titles[-1].text)
    if kind == "unknown":
        kind = title_kind

    # Above a line of units, the names stand alone.
    names = table.cells(titles[-2]) if heading_lines == 2 else headings
    if len(names) < len(headings):
        names = headings
    ids = _sample_ids([names[column] for column in columns], title_id)
    scans = [scan_from(facts)] * len(columns) if facts else ()
    y = values[:, columns[0]] if len(columns) == 1 else values.T[columns]
    return Spectra(x.copy(), y, ids, x_unit=unit, y_kind=kind, scans=scans)


def _is_legend(title: Line) -> bool:
    """Whether it is such as "Wave number - Absorbance value", above numbers set apart by spaces."""
    return names_axis(title.text) and not title_facts([title])


def _sample_ids(names: list[str], title_id: str) -> list[str]:
    """The titles' ID for a lone spectrum, or else the columns' names if all of them name samples."""
    alone = len(names) == 1
    if alone and title_id:
        return [title_id]
    return names if all(names_sample(name, alone=alone) for name in names) else []


def values_from(table: Table, first: Line, settings: ReadSettings) -> Matrix:
    """The block of numbers that starts on line `first`."""
    values = _parse_in_bulk(table, first, settings)
    return _parse_by_line(table, first, settings) if values is None else values


def _parse_in_bulk(table: Table, first: Line, settings: ReadSettings) -> Matrix | None:
    """A regular block, parsed as one long line, which is fastest. None if it needs a closer look."""
    separator = table.separator
    block = table.text[first.start :].rstrip("\n")
    if separator == " ":
        block = block.replace("  ", " ")
        inside_cells = _NUMERALS
    elif separator == ",":
        inside_cells = _NUMERALS + b" "
    else:
        inside_cells = _NUMERALS + b", "
    # Without its numbers, a regular block is the same line of separators over and over.
    skeleton = block.encode(errors="replace").translate(None, inside_cells) + b"\n"
    width = skeleton.index(b"\n") + 1
    points = len(skeleton) // width
    if skeleton != (separator * (width - 1) + "\n").encode() * points:
        return None
    settings.check_size(width - 2, points)
    values = parse_plain([block.replace("\n", separator)], separator)
    if values is None or values.size != points * width:
        return None
    return values.reshape(points, width)


def _parse_by_line(table: Table, first: Line, settings: ReadSettings) -> Matrix:
    """For comments, gaps, unusual spellings, and to name what is wrong."""
    lines = _data_lines(table, first)
    if not lines:
        raise DataError(f"line {first.number} and all after it start with a comment mark, so it holds no values")
    settings.check_size(0, len(lines))
    plain = parse_plain([line.text for line in lines], table.separator)
    if plain is not None:
        return plain
    rows = [table.cells(line) for line in lines]
    width = max(column for column, cell in enumerate(rows[0]) if cell) + 1
    if len(rows) > 1 and len(rows[1]) == len(rows[0]):
        width = len(rows[0])
    for line, row in zip(lines, rows, strict=True):
        if len(row) < width and all(is_number(cell) for cell in row if cell) and any(rows[0][len(row) :]):
            raise DataError(f"line {line.number} is cut short: it has {len(row)} of {width} cells")
        if any(row[width:]):
            raise DataError(f"line {line.number} has {len(row)} cells, but line {first.number} only {width}")
    padded = [(row + [""] * width)[:width] for row in rows]
    # A column with no number at all, such as remarks, is passed over.
    text_columns = [column for column in range(width) if not any(is_number(row[column]) for row in padded)]
    for row in padded:
        for column in text_columns:
            row[column] = ""
    return parse_cells(padded, [line.number for line in lines], table.separator)


def _data_lines(table: Table, first: Line) -> list[Line]:
    """The lines from `first` on, without comments and a closing note."""
    uncommented = (line for line in table.lines(first) if not is_comment(line, table.separator))
    lines = list(islice(uncommented, MAX_POINTS + 100))
    for end in range(len(lines) - 1, 0, -1):
        cells = list(filter(None, table.cells(lines[end])))
        if cells and (is_number(cells[0]) or sum(map(is_number, cells)) > 1):
            break
        if lines[end].number > lines[end - 1].number + 1 or _CLOSING.match(lines[end].text):
            return lines[:end]
    return lines


def _axis_column(headings: Sequence[str], values: Matrix) -> int:
    """The column that is headed as the axis, or else the first with numbers."""
    if len(headings) == 2:
        return 1 if names_axis(headings[1]) and not names_axis(headings[0]) else 0
    filled = [column for column in range(min(len(headings), 50)) if not np.isnan(values[:, column]).all()]
    named = [column for column in filled[:3] if names_axis(headings[column])]
    if named:
        return named[0]
    # A column of row or pixel numbers may come first.
    if len(filled) > 2 and is_counting(values[:, filled[0]]) and is_axis(values[:, filled[1]]):
        return filled[1]
    return filled[0]


def check_axis(table: Table, first: Line, x: Vector) -> None:
    """Name what is wrong with a column that does not run one way."""
    if is_axis(x):
        return
    lines = _data_lines(table, first)
    if len(x) < 2:
        raise DataError(f"line {first.number} is the only line of numbers, and it has no wavelengths")
    if not np.isfinite(x).all():
        raise DataError(f"line {lines[int(np.isfinite(x).argmin())].number} has no wavelength")
    wrong = next(point for point in range(1, len(x)) if not is_axis(x[max(0, point - 2) : point + 1]))
    raise DataError(
        f"there are no wavelengths in a header or in the first column: {x[wrong]:g} on line"
        f" {lines[wrong].number} follows {x[wrong - 1]:g}"
    )


def _signal_columns(headings: Sequence[str], values: Matrix, axis: int, block: str | None) -> tuple[list[int], YKind]:
    """The columns that hold spectra, which follow the axis unless it comes last, and their one kind of signal."""
    columns = list(range(axis + 1, len(headings))) or list(range(axis))
    if len(columns) > 1:
        x = values[:, axis]
        columns = [column for column in columns if not np.isnan(values[:, column]).all()]
        columns = [column for column in columns if not np.array_equal(values[:, column], x)]
        for column in columns:
            may_be_axis = names_axis(headings[column]) or not headings[column]
            if may_be_axis and is_axis(values[:, column]) and values[0, column] > MAX_SIGNAL:
                raise DataError(f"column {column + 1} is a second axis; save each spectrum with one axis")
    if block:
        names = [headings[column] for column in columns]
        columns = [column for column in columns if headings[column].casefold() == block.casefold()]
        if not columns:
            raise DataError(unknown("column", block, filter(None, names)))
    if not columns:
        raise DataError("there is a column of wavelengths, but none of values beside it")
    kinds = {column: stated_kind(headings[column], alone=len(columns) == 1) for column in columns}
    # Detector readings beside a result are not further samples.
    results = [column for column in columns if kinds[column] != "raw"] or columns
    if len({kinds[column] for column in results}) > 1:
        names = [headings[column] for column in results]
        raise DataError(f"its columns hold different signals ({listed(names)}); choose one as FILE:NAME")
    return results, kinds[results[0]]
