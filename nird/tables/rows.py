"""Spectra in rows, under a header of wavelengths."""

import re
from itertools import islice

import numpy as np

from nird.data.source import ReadSettings
from nird.data.spectra import Matrix, Spectra, Vector
from nird.errors import DataError
from nird.tables.axis import Header, header_of, is_wavelengths
from nird.tables.details import id_column, sample_ids, scan_from, stated_in_titles, without_summaries
from nird.tables.headings import agreed_unit, names_axis, names_sample, role, stated_kind
from nird.tables.numbers import is_number, parse_cells, parse_plain
from nird.tables.table import MAX_TITLE_LINES, Line, Table, is_comment, split, tidy

_LARGE_CHARACTERS = 2**24


def read_rows(table: Table, top: Line, header: Header, facts: dict[str, str], settings: ReadSettings) -> Spectra:
    """The spectra under the header on line `top`."""
    settings.check_size(0, len(header.x))
    if header.stray:
        raise DataError(f'line {top.number} has "{header.stray[:40]}" where a wavelength should be')
    lines = _data_lines(table, top, header, settings)
    if not lines:
        raise DataError(f"there are no spectra under the header on line {top.number}")
    x = header.x.copy()
    decimal_points = table.separator == "," and '"' not in top.text
    if (decimal_points or not header.unclear) and (parsed := _quickly(table, lines, header)):
        beside, y = parsed
    else:
        beside, x, y = _closely(table, top, lines, header)
    if not header.labelled and np.median(np.abs(y[0] - x) / np.maximum(np.abs(x), 1e-300)) < 0.25:
        raise DataError(
            f"line {top.number} looks like a spectrum, not like wavelengths;"
            " the table needs a header of sample_id and the wavelengths"
        )
    headings = header.before + header.after
    columns = list(zip(*beside, strict=True))
    sample_id, unit, kind = stated_in_titles(facts, len(x))
    index = id_column(headings, columns)
    if (
        index is not None
        and not role(headings[index])[0]
        and (any(headings[:index]) or not header.before or len(y) > len(set(columns[index])) == 1)
    ):
        index = None  # text such as a variety, which would make all rows replicates
    _check_unheaded(top, header, columns)
    ids = () if index is None else sample_ids(columns[index], [line.number for line in lines])
    if index is not None and len(ids) == 1 and names_axis(headings[index]) and not names_sample(*ids):
        ids, kind = (), stated_kind(*ids)
    if kind == "unknown" and header.before and names_axis(corner := header.before[-1]):
        kind = stated_kind(corner)  # as in "wavelength (nm) / absorbance"
    others = [(at, heading) for at, heading in enumerate(headings) if heading and at != index]
    scans = (
        [scan_from(facts | {heading: row[at] for at, heading in others}) for row in beside] if others or facts else ()
    )
    if not ids and sample_id and len(y) == 1:
        ids = (sample_id,)
    return Spectra(x, y, ids, agreed_unit(header.x_unit, unit), kind, scans)


def _data_lines(table: Table, top: Line, header: Header, settings: ReadSettings) -> list[Line]:
    """The lines under the header, without comments, repeats of the header and a closing note."""
    # Counting the lines that end in a number is far quicker than collecting them.
    if len(table.text) > _LARGE_CHARACTERS and table.text.count("\n") > settings.max_spectra:
        others = sum(table.text.count(f"\n{start}") for start in (top.text, "#")) + MAX_TITLE_LINES
        settings.check_size(len(re.findall(r"\n(?<=\d\n)", table.text)) - others, 0)
    lines: list[Line] = []
    corner = header.before[0] + table.separator if header.before and role(header.before[0])[0] else None
    for line in islice(table.lines(top), 1, None):
        if line.text == top.text or (is_comment(line, table.separator) and not _has_numbers(table, line)):
            continue
        if corner and line.text.startswith(corner) and is_wavelengths(header_of(line.text, table.separator)):
            raise DataError(f"line {line.number} is a second header, with other wavelengths")
        lines.append(line)
        if len(lines) > settings.max_spectra:
            settings.check_size(len(lines), 0)
    # A note stands apart from the rows; a name straight after them is a row cut short.
    for end in range(len(lines) - 1, max(0, len(lines) - 20), -1):
        if len(lines[end].text) > 500 or _has_numbers(table, lines[end]):
            break
        if lines[end].number > lines[end - 1].number + 1 and " " in lines[end].text.strip():
            return lines[:end]
    if header.before and len(lines) > 2:
        last = [line.text[:20].partition(table.separator)[0].strip('" ') for line in lines[-10:]]
        return lines[: len(lines) - len(last) + without_summaries(last)]
    return lines


def _check_unheaded(top: Line, header: Header, columns: list[tuple[str, ...]]) -> None:
    """Measured values beside the spectrum, under no heading, have lost their wavelength."""
    at = len(header.before) - 1
    if at >= 0 and not header.before[at] and all(is_number(cell) and not cell.isdigit() for cell in columns[at]):
        raise DataError(f"column {at + 1} has values, but no wavelength on line {top.number}")


def _has_numbers(table: Table, line: Line) -> bool:
    cells = table.cells(line)[1:]
    return 2 * sum(map(is_number, cells)) >= max(1, sum(map(bool, cells)))


def _quickly(table: Table, lines: list[Line], header: Header) -> tuple[list[list[str]], Matrix] | None:
    """Cut the text from both ends of each line, and parse the numbers between in bulk."""
    separator, before, after = table.separator, len(header.before), len(header.after)
    splitter = None if separator == " " else separator
    beside, numbers = [], []
    for line in lines:
        *cells, rest = line.text.split(splitter, before) if before else (line.text,)
        if after:
            rest, *last = rest.rsplit(splitter, after)
            cells += last
        if '"' in line.text:
            if any(cell.count('"') % 2 for cell in cells):
                return None
            cells = [(split(cell, separator) or [""])[0] for cell in cells]
            rest = _unquoted(rest, separator)
        if len(cells) != before + after:
            return None
        beside.append(list(map(tidy, cells)))
        numbers.append(rest)
    if not all(header.after) and any(row[-1] for row in beside if not header.after[-1]):
        return None
    y = parse_plain(numbers, separator)
    fits = y is not None and y.shape == (len(lines), len(header.x)) and len(header.x) == len(header.positions)
    return (beside, y) if fits and y is not None else None


def _unquoted(numbers: str, separator: str) -> str:
    """Numbers without their quotes, unless a comma inside one would then split it."""
    inside = "".join(numbers.split('"')[1::2])
    return numbers if separator in inside else numbers.replace('"', "")


def _closely(table: Table, top: Line, lines: list[Line], header: Header) -> tuple[list[list[str]], Vector, Matrix]:
    """Cell by cell: for gaps, unusual spellings, and to name what is wrong."""
    start = len(header.before)
    stop = start + len(header.positions)
    width = stop + len(header.after)
    named = stop + max((at + 1 for at, heading in enumerate(header.after) if heading), default=0)
    kept = [start + at for at, text in enumerate(header.positions) if text]
    gaps = [start + at for at, text in enumerate(header.positions) if not text]
    rows, beside = [[text for text in header.positions if text]], []
    for line in lines:
        cells = table.cells(line)
        if len(cells) < named:
            raise DataError(f"line {line.number} is cut short: it has {len(cells)} cells, the header {named}")
        if any(cells[named:]):
            hint = "; decimal commas need another separator" if table.separator == "," else ""
            raise DataError(f"line {line.number} has {len(cells)} cells, but the header only {named}{hint}")
        if unheaded := [at for at in gaps if cells[at]]:
            raise DataError(f"column {unheaded[0] + 1} has values, but no wavelength on line {top.number}")
        beside.append(cells[:start] + (cells + [""] * width)[stop:width])
        rows.append([cells[at] for at in kept])
    values = parse_cells(rows, [top.number, *(line.number for line in lines)], table.separator)
    return beside, values[0], values[1:]
