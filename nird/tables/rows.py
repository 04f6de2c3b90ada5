"""Spectra in rows, under a header of wavelengths."""

import re
from collections.abc import Sequence
from itertools import islice

import numpy as np

from nird.data.source import ReadSettings
from nird.data.spectra import Matrix, Scan, Spectra, Vector
from nird.errors import DataError
from nird.tables.axis import Header, header_of, is_wavelengths
from nird.tables.details import id_column, sample_ids, scan_from, stated_in_titles, without_summaries
from nird.tables.headings import agreed_unit, names_axis, names_sample, role, stated_kind
from nird.tables.numbers import is_number, parse_cells, parse_plain
from nird.tables.table import MAX_TITLE_LINES, Line, SplitError, Table, is_comment, split, tidy

_LARGE_CHARACTERS = 2**24


def read_rows(table: Table, top: Line, header: Header, facts: dict[str, str], settings: ReadSettings) -> Spectra:
    """The spectra under the header on line `top`."""
    settings.check_size(0, len(header.x))
    if header.stray:
        raise DataError(f'line {top.number} has "{header.stray[:40]}" where a wavelength should be')
    lines = _data_lines(table, top, header, settings)
    if not lines:
        raise DataError(f"there are no spectra under the header on line {top.number}")
    decimal_points = table.separator == "," and '"' not in top.text
    parsed = _parse_in_bulk(table, lines, header) if decimal_points or not header.unclear else None
    if parsed:
        beside, y = parsed
        x = header.x.copy()
    else:
        beside, x, y = _parse_by_cell(table, top, lines, header)
    if not header.labelled and np.median(np.abs(y[0] - x) / np.maximum(np.abs(x), 1e-300)) < 0.25:
        raise DataError(
            f"line {top.number} looks like a spectrum, not like wavelengths;"
            " the table needs a header of sample_id and the wavelengths"
        )

    headings = header.before + header.after
    columns = list(zip(*beside, strict=True))
    title_id, title_unit, kind = stated_in_titles(facts, len(x))
    id_index = _id_index(header, columns)
    _check_unheaded(top, header, columns)
    ids: Sequence[str] = ()
    if id_index is not None:
        ids = sample_ids(columns[id_index], [line.number for line in lines])
        if len(ids) == 1 and names_axis(headings[id_index]) and not names_sample(ids[0]):
            kind = stated_kind(ids[0])  # "absorbance" under "wavelength" is no sample
            ids = ()
    if not ids and title_id and len(y) == 1:
        ids = (title_id,)
    if kind == "unknown" and header.before and names_axis(header.before[-1]):
        kind = stated_kind(header.before[-1])  # as in "wavelength (nm) / absorbance"
    scans = _scans(facts, headings, beside, id_index)
    return Spectra(x, y, ids, x_unit=agreed_unit(header.x_unit, title_unit), y_kind=kind, scans=scans)


def _id_index(header: Header, columns: list[tuple[str, ...]]) -> int | None:
    """Which of the columns beside the spectra holds sample IDs."""
    headings = header.before + header.after
    index = id_column(headings, columns)
    if index is None or role(headings[index])[0]:
        return index
    # Other text, such as a variety, would make all rows replicates.
    comes_first = bool(header.before) and not any(headings[:index])
    all_alike = len(columns[index]) > 1 and len(set(columns[index])) == 1
    return index if comes_first and not all_alike else None


def _scans(
    facts: dict[str, str], headings: Sequence[str], beside: list[list[str]], id_index: int | None
) -> Sequence[Scan]:
    """For each row, the titles' facts and its own cells other than the ID."""
    others = [(index, heading) for index, heading in enumerate(headings) if heading and index != id_index]
    if not others and not facts:
        return ()
    return [scan_from(facts | {heading: row[index] for index, heading in others}) for row in beside]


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
        if corner and line.text.startswith(corner) and is_wavelengths(header_of(line, table.separator)):
            raise DataError(f"line {line.number} is a second header, with other wavelengths")
        lines.append(line)
        if len(lines) > settings.max_spectra:
            settings.check_size(len(lines), 0)
    return _without_closing(table, lines, header)


def _without_closing(table: Table, lines: list[Line], header: Header) -> list[Line]:
    """The lines before a closing note, or before a spreadsheet's totals."""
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
    if not header.before or header.before[-1]:
        return
    index = len(header.before) - 1
    if all(is_number(cell) and not cell.isdigit() for cell in columns[index]):
        raise DataError(f"column {index + 1} has values, but no wavelength on line {top.number}")


def _has_numbers(table: Table, line: Line) -> bool:
    """Whether at least half of what follows the first cell is numbers."""
    cells = table.cells(line)[1:]
    return 2 * sum(map(is_number, cells)) >= max(1, sum(map(bool, cells)))


def _parse_in_bulk(table: Table, lines: list[Line], header: Header) -> tuple[list[list[str]], Matrix] | None:
    """Cut the text from both ends of each line, and parse the numbers between. None if they need a closer look."""
    separator = table.separator
    before = len(header.before)
    after = len(header.after)
    splitter = None if separator == " " else separator
    beside = []
    numbers = []
    for line in lines:
        *cells, rest = line.text.split(splitter, before) if before else (line.text,)
        if after:
            rest, *last = rest.rsplit(splitter, after)
            cells += last
        if '"' in line.text:
            if any(cell.count('"') % 2 for cell in cells):
                return None
            try:
                cells = [(split(cell, separator) or [""])[0] for cell in cells]
            except SplitError as error:
                raise error.on(line) from error
            rest = _unquoted(rest, separator)
        if len(cells) != before + after:
            return None
        beside.append(list(map(tidy, cells)))
        numbers.append(rest)
    if not all(header.after) and any(row[-1] for row in beside if not header.after[-1]):
        return None
    y = parse_plain(numbers, separator)
    if y is None or y.shape != (len(lines), len(header.x)) or len(header.x) != len(header.positions):
        return None
    return beside, y


def _unquoted(numbers: str, separator: str) -> str:
    """Numbers without their quotes, unless a comma inside one would then split it."""
    inside = "".join(numbers.split('"')[1::2])
    return numbers if separator in inside else numbers.replace('"', "")


def _parse_by_cell(
    table: Table, top: Line, lines: list[Line], header: Header
) -> tuple[list[list[str]], Vector, Matrix]:
    """Cell by cell: for gaps, unusual spellings, and to name what is wrong."""
    start = len(header.before)
    stop = start + len(header.positions)
    width = stop + len(header.after)
    named = stop + max((index + 1 for index, heading in enumerate(header.after) if heading), default=0)
    kept = [column for column, text in enumerate(header.positions, start) if text]
    gaps = [column for column, text in enumerate(header.positions, start) if not text]
    # The positions are parsed with the values, which may show their decimal mark.
    rows = [[text for text in header.positions if text]]
    beside = []
    for line in lines:
        cells = table.cells(line)
        if len(cells) < named:
            raise DataError(f"line {line.number} is cut short: it has {len(cells)} cells, the header {named}")
        if any(cells[named:]):
            hint = "; decimal commas need another separator" if table.separator == "," else ""
            raise DataError(f"line {line.number} has {len(cells)} cells, but the header only {named}{hint}")
        unheaded = [column for column in gaps if cells[column]]
        if unheaded:
            raise DataError(f"column {unheaded[0] + 1} has values, but no wavelength on line {top.number}")
        beside.append(cells[:start] + (cells + [""] * width)[stop:width])
        rows.append([cells[column] for column in kept])
    values = parse_cells(rows, [top.number, *(line.number for line in lines)], table.separator)
    return beside, values[0], values[1:]
