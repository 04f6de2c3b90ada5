"""Spectra in columns, beside a column of wavelengths."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice

import numpy as np

from nird.data.source import MAX_POINTS, ReadSettings
from nird.data.spectra import Matrix, Spectra, Vector
from nird.data.units import YKind
from nird.errors import DataError, listed, unknown
from nird.tables.axis import is_axis, is_counting
from nird.tables.details import scan_from, stated_in_titles, title_facts
from nird.tables.headings import agreed_unit, names_axis, names_sample, role, stated_kind, stated_unit
from nird.tables.numbers import is_missing, is_number, parse_cells, parse_plain
from nird.tables.table import Line, Table, is_comment

_NUMERALS = b"0123456789.+-eE"
_CLOSING = re.compile(r"\W*(?:end|eof)\b", re.IGNORECASE)
_BRACKETED = re.compile(r" +(?=[(\[])")


def read_columns(table: Table, titles: Sequence[Line], first: Line, settings: ReadSettings) -> Spectra:
    """The spectra whose first point is on line `first`, under the lines `titles`."""
    values = values_from(table, first, settings)
    headings, header_lines = _headings(table.separator, tuple(titles[-2:]), values.shape[1])
    if not header_lines and values.shape[1] > 2 and table.separator == "," and "." not in table.text:
        raise DataError(f"the commas on line {first.number} may be separators or decimal marks; add a header")
    at = _axis_column(headings, values)
    x = values[:, at]
    if not (names_axis(headings[at]) and len(x) > 1 and np.isfinite(x).all()):
        check_axis(table, first, x)
    if role(headings[at])[0] == "id" and (x.min() <= 150 or np.median(np.abs(np.diff(x))) == 1):
        raise DataError(f'it holds no spectra: "{headings[at]}" is followed by names, not by wavelengths')
    columns, kind = _signal_columns(headings, values, at, settings.block)
    facts = title_facts(titles[: len(titles) - header_lines])
    sample_id, unit, title_kind = stated_in_titles(facts, len(x))
    unit = agreed_unit(stated_unit(headings[at]), unit)
    alone = len(columns) == 1
    if titles and not header_lines and names_axis(legend := titles[-1].text) and not title_facts(titles[-1:]):
        # Such as "Wave number - Absorbance value", above numbers set apart by spaces.
        unit, kind = agreed_unit(unit, stated_unit(legend)), stated_kind(legend)
    ids = [headings[column] for column in columns]
    if header_lines == 2 and len(names := table.cells(titles[-2])) >= len(headings):
        ids = [names[column] for column in columns]
    if alone and sample_id:
        ids = [sample_id]
    elif not all(names_sample(each, alone=alone) for each in ids):
        ids = []
    scans = [scan_from(facts)] * len(columns) if facts else ()
    y = values[:, columns[0]] if alone else values.T[columns]
    return Spectra(x.copy(), y, ids, unit, title_kind if kind == "unknown" else kind, scans)


def values_from(table: Table, first: Line, settings: ReadSettings) -> Matrix:
    """The block of numbers that starts on line `first`."""
    values = _quickly(table, first, settings)
    return _closely(table, first, settings) if values is None else values


def _quickly(table: Table, first: Line, settings: ReadSettings) -> Matrix | None:
    """A regular block, parsed as one long line, which is fastest."""
    separator, block = table.separator, table.text[first.start :].rstrip("\n")
    if separator == " ":
        block = block.replace("  ", " ")
    others = b"" if separator == " " else b" " if separator == "," else b", "
    skeleton = block.encode(errors="replace").translate(None, _NUMERALS + others) + b"\n"
    width = skeleton.index(b"\n") + 1
    points = len(skeleton) // width
    if skeleton != (separator * (width - 1) + "\n").encode() * points:
        return None
    settings.check_size(width - 2, points)
    values = parse_plain([block.replace("\n", separator)], separator)
    return None if values is None or values.size != points * width else values.reshape(points, width)


def _closely(table: Table, first: Line, settings: ReadSettings) -> Matrix:
    lines = _data_lines(table, first)
    settings.check_size(0, len(lines))
    if (plain := parse_plain([line.text for line in lines], table.separator)) is not None:
        return plain
    rows = [table.cells(line) for line in lines]
    width = max(at for at, cell in enumerate(rows[0]) if cell) + 1
    if len(rows) > 1 and len(rows[1]) == len(rows[0]):
        width = len(rows[0])
    for line, row in zip(lines, rows, strict=True):
        if len(row) < width and all(is_number(cell) for cell in row if cell) and any(rows[0][len(row) :]):
            raise DataError(f"line {line.number} is cut short: it has {len(row)} of {width} cells")
        if any(row[width:]):
            raise DataError(f"line {line.number} has {len(row)} cells, but line {first.number} only {width}")
    padded = [(row + [""] * width)[:width] for row in rows]
    # A column with no number at all, such as remarks, is passed over.
    words = [
        at for at, cell in enumerate(padded[0]) if not is_number(cell) and not any(is_number(row[at]) for row in padded)
    ]
    for row in padded:
        for at in words:
            row[at] = ""
    return parse_cells(padded, [line.number for line in lines], table.separator)


def _data_lines(table: Table, first: Line) -> list[Line]:
    """The lines from `first` on, without comments and a closing note."""
    every = (line for line in table.lines(first) if not is_comment(line, table.separator))
    lines = list(islice(every, MAX_POINTS + 100))
    for end in range(len(lines) - 1, 0, -1):
        cells = list(filter(None, table.cells(lines[end])))
        if cells and (is_number(cells[0]) or sum(map(is_number, cells)) > 1):
            break
        if lines[end].number > lines[end - 1].number + 1 or _CLOSING.match(lines[end].text):
            return lines[:end]
    return lines


@lru_cache(maxsize=64)
def _headings(separator: str, titles: tuple[Line, ...], width: int) -> tuple[Sequence[str], int]:
    """A heading for each column, and how many lines they take: a line of units may follow the names."""
    table = Table("", separator)
    found: list[list[str]] = []
    for line in reversed(titles):
        text = line.text.lstrip("#%/! ") if is_comment(line, separator) else line.text
        if table.separator == " ":
            text = _BRACKETED.sub("_", text)
        cells = table.cells(line._replace(text=text))
        if not found and len(cells) == width and not is_comment(line, separator) and _is_spoilt_point(cells):
            wrong = next((cell for cell in cells if not is_number(cell)), cells[0])
            raise DataError(f'line {line.number} has "{wrong[:40]}" where a number should be')
        while len(cells) > width and not cells[-1]:
            cells.pop()
        axis = any(map(names_axis, cells[:3]))
        if not found and axis and table.separator != " " and len(cells) > 1 and len(cells) != width:
            if len(cells) > width or table.separator == ",":
                raise DataError(f"line {line.number} has {len(cells)} headings, but there are {width} columns")
            cells += [""] * (width - len(cells))
        # "Operator,Smith" is a fact, and "Batch 12" a title.
        plain = not found and table.separator != " " and any(cells[1:]) and (width > 2 or not any(cells[:1]))
        if not found and len(cells) == 2 and separator != " " and not re.search(r"\d", cells[1]):
            plain = plain or role(cells[0])[0] == "id" or not names_sample(cells[1])
        units = not found and len(titles) > 1 and all(re.fullmatch(r"[(\[].*[)\]]|-?", cell) for cell in cells)
        if len(cells) != width or not (axis or plain or units):
            break
        if found and any(
            names_sample(cell, alone=True) and cell[0] not in "([-" and not names_axis(cell) for cell in found[0]
        ):
            break
        found.insert(0, cells)
    merged = [" ".join(parts).strip() for parts in zip(*found, strict=True)]
    return merged or [""] * width, len(found)


def _is_spoilt_point(cells: Sequence[str]) -> bool:
    """Whether the line above the numbers is their first line, with one bad cell."""
    if is_number(cells[0]):
        return True
    measured = any(is_number(cell) and not cell.isdigit() for cell in cells[1:])
    return measured and (is_missing(cells[0]) or re.search(r"\d", cells[0]) is not None)


def _axis_column(headings: Sequence[str], values: Matrix) -> int:
    if len(headings) == 2:
        return int(names_axis(headings[1]) and not names_axis(headings[0]))
    filled = [at for at in range(min(len(headings), 50)) if not np.isnan(values[:, at]).all()]
    if named := [at for at in filled[:3] if names_axis(headings[at])]:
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
    at = next(count for count in range(1, len(x)) if not is_axis(x[max(0, count - 2) : count + 1]))
    raise DataError(
        f"there are no wavelengths in a header or in the first column: {x[at]:g} on line"
        f" {lines[at].number} follows {x[at - 1]:g}"
    )


def _signal_columns(headings: Sequence[str], values: Matrix, axis: int, block: str | None) -> tuple[list[int], YKind]:
    columns = list(range(axis + 1, len(headings))) or list(range(axis))
    if len(columns) > 1:
        x = values[:, axis]
        columns = [at for at in columns if not np.isnan(values[:, at]).all()]
        columns = [at for at in columns if not np.array_equal(values[:, at], x)]
        for at in columns:
            if (names_axis(headings[at]) or not headings[at]) and is_axis(values[:, at]) and values[0, at] > 150:
                raise DataError(f"column {at + 1} is a second axis; save each spectrum with one axis")
    if block:
        names = [headings[at] for at in columns]
        if not (columns := [at for at in columns if headings[at].casefold() == block.casefold()]):
            raise DataError(unknown("column", block, filter(None, names)))
    if not columns:
        raise DataError("there is a column of wavelengths, but none of values beside it")
    kinds = {at: stated_kind(headings[at], alone=len(columns) == 1) for at in columns}
    # Detector readings beside a result are not further samples.
    results = [at for at in columns if kinds[at] != "raw"] or columns
    if len({kinds[at] for at in results}) > 1:
        names = [headings[at] for at in results]
        raise DataError(f"its columns hold different signals ({listed(names)}); choose one as FILE:NAME")
    return results, kinds[results[0]]
