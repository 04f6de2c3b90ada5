"""Reference values in a table: a column of sample IDs and a column for each property."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice, pairwise

from nird.data.source import MAX_SPECTRA
from nird.data.spectra import References, Vector
from nird.errors import DataError
from nird.tables.axis import MAX_SIGNAL, header_of
from nird.tables.details import id_column, sample_ids, without_summaries
from nird.tables.headings import role
from nird.tables.numbers import is_missing, is_number, parse_cells
from nird.tables.table import COMMENT, MAX_TITLE_LINES, Line, Table

_UNIT = re.compile(r"(.+?)[\s_]*(?:\(([^()]+)\)|\[([^\[\]]+)\]|,? ?(%))")
_NO_VALUE = re.compile(r"[<>≤≥].*|n\.?[./]?[dt]\.?|[b<]?lo[dq]|bdl|missing|pending|not \w+|[?.*]+", re.IGNORECASE)


def name_and_unit(heading: str) -> tuple[str, str]:
    """Split a heading into a name and a unit.

    Parameters
    ----------
    heading : str
        Such as "Protein (%)", "Protein [g/kg]" or "Protein %".

    Returns
    -------
    name : str
        With each run of blanks as one space.
    unit : str
        Empty if there is none.
    """
    heading = " ".join(heading.split())
    match = _UNIT.fullmatch(heading) if len(heading) < 200 else None
    if not match:
        return heading, ""
    unit = match[2] or match[3] or match[4]
    return match[1], unit.strip()


def references_from(table: Table) -> References:
    """The reference values in a table with a header and a row for each sample.

    Parameters
    ----------
    table : Table
        Best made with `Table.from_text(text, numeric=False)`. It may have title lines, and a line of units.

    Returns
    -------
    References
        Every column as text, and the numeric ones as properties, with NaN for a cell such as NA or <0.1.
        Wavelength columns are left out.

    Raises
    ------
    DataError
        If it has no header or no values, a row has another width or no sample ID, a heading is repeated, or a
        column of numbers holds a word.
    """
    top = _header_line(table)
    headings = table.cells(top)
    lines, rows = _rows(table, top, headings)
    kept = _kept_columns(table, top, headings)
    units_row = _units_row(headings, rows[0]) if len(rows) > 1 else None
    if units_row:
        lines = lines[1:]
        rows = rows[1:]
    line_numbers = [line.number for line in lines]
    kept_headings = [headings[index] for index in kept]
    columns = [[row[index] for row in rows] for index in kept]
    id_place = id_column(kept_headings, columns)
    names = _names(kept_headings)
    texts = {name: column for (name, _), column in zip(names, columns, strict=True) if name}

    numeric = {}
    units = {}
    for place, ((name, heading_unit), column) in enumerate(zip(names, columns, strict=True)):
        if not name or place == id_place or role(name)[0] not in ("", "count"):
            continue
        cells = _numeric(name, column, line_numbers)
        if cells:
            numeric[name] = cells
            row_unit = units_row[kept[place]] if units_row else ""
            cell_unit = "%" if any(cell.endswith("%") for cell in column) else ""
            units[name] = heading_unit or row_unit or cell_unit
    if not numeric and len(texts) < 2:
        raise DataError(f"it holds no reference values: line {top.number} names no property with numbers")

    values = _parse_columns(numeric, line_numbers, table.separator)
    ids = () if id_place is None else sample_ids(columns[id_place], line_numbers)
    stated_units = {name: unit for name, unit in units.items() if unit}
    return References(values, ids, stated_units, texts)


def _parse_columns(columns: dict[str, list[str]], line_numbers: Sequence[int], separator: str) -> dict[str, Vector]:
    """All in one go, since one column may show the decimal mark of another."""
    if not columns:
        return {}
    rows = list(zip(*columns.values(), strict=True))
    values = parse_cells(rows, line_numbers, separator)
    return dict(zip(columns, values.T, strict=True))


def _header_line(table: Table) -> Line:
    """The line above the first row of values, or else the first line that is as wide as the table."""
    lines = list(islice(table.lines(), MAX_TITLE_LINES // 10))
    if not lines:
        raise DataError("the file is empty")
    rows = [table.cells(line) for line in lines]
    filled = [_filled_count(row) for row in rows]
    wide = [index for index, count in enumerate(filled) if count >= min(2, max(filled))]

    def has_values(index: int) -> bool:
        return any(map(is_number, rows[index])) and header_of(lines[index], table.separator) is None

    def has_id_heading(index: int) -> bool:
        return any(role(cell)[0] == "id" for cell in rows[index][:50])

    headed = [index for index in wide if has_id_heading(index) and not has_values(index)]
    if headed:
        return lines[max(headed[:5], key=filled.__getitem__)]

    usual_width = Counter(len(rows[index]) for index in wide[-20:]).most_common(1)[0][0]
    last_filled = filled[wide[-1]]
    fitting = [index for index in wide if len(rows[index]) >= usual_width and 2 * filled[index] > last_filled] or wide
    without_numbers = [index for index in fitting if not any(map(is_number, rows[index]))]
    first_values = next((index for index in fitting if index not in without_numbers), None)
    if first_values is None:
        return lines[fitting[0]]
    header = header_of(lines[first_values], table.separator)
    if header and header.ordered and len(header.x) > 20:
        return lines[first_values]
    above = [index for index in without_numbers if index < first_values]
    if above:
        return lines[max(reversed(above), key=filled.__getitem__)]
    raise DataError(f"line {lines[first_values].number} holds values, but no header above it names the properties")


def _filled_count(row: Sequence[str]) -> int:
    """The cells that hold anything. The corner above row names is often empty, and counts too."""
    count = sum(map(bool, row))
    empty_corner = row[0] == "" and any(row[1:2])
    return count + 1 if empty_corner else count


def _rows(table: Table, top: Line, headings: list[str]) -> tuple[list[Line], list[list[str]]]:
    """The lines under the header and their cells, without notes, repeats of the header and closing totals."""
    named = max(index for index, heading in enumerate(headings) if heading) + 1
    lines = []
    rows = []
    for previous, line in pairwise(table.lines(top)):
        cells = table.cells(line)
        after_gap = line.number > previous.number + 1
        lone_cell = named > 1 and not any(cells[1:])
        is_note = lone_cell and (line.text.startswith(COMMENT) or (after_gap and " " in cells[0]))
        if is_note or cells == headings:
            continue
        if len(cells) < named:
            raise DataError(f"line {line.number} is cut short: it has {len(cells)} cells, the header {named}")
        if any(cells[len(headings) :]) or (table.separator == "," and any(map(str.isdigit, cells[named:]))):
            hint = "; decimal commas need another separator" if table.separator == "," else ""
            raise DataError(f"line {line.number} has {len(cells)} cells, but the header only {named}{hint}")
        lines.append(line)
        rows.append(cells + [""] * (len(headings) - len(cells)))
        if len(rows) > MAX_SPECTRA:
            raise DataError(f"it holds more than {MAX_SPECTRA:,} rows, the limit")
    if not rows:
        raise DataError(f"there are no values under the header on line {top.number}")
    count = without_summaries([row[0] for row in rows])
    return lines[:count], rows[:count]


def _kept_columns(table: Table, top: Line, headings: Sequence[str]) -> list[int]:
    header = header_of(top, table.separator)
    # A1 and A2 are properties; A1100 and A1102 are not.
    if header is None or not (len(header.x) > 20 or header.x.min() > MAX_SIGNAL):
        return list(range(len(headings)))
    return [*range(len(header.before)), *range(len(headings) - len(header.after), len(headings))]


def _units_row(headings: Sequence[str], row: Sequence[str]) -> list[str] | None:
    """A line of units under the names, which has no sample ID and no number."""
    if row[0].lower() not in ("", "-", "unit", "units") or not headings[0] or any(map(is_number, row)):
        return None
    return [cell.strip("()[]-") for cell in row]


def _names(headings: Sequence[str]) -> list[tuple[str, str]]:
    """Each name and unit. "Protein (dry)" and "Protein (as is)" keep their whole headings."""
    repeated = [heading for heading, count in Counter(headings).items() if heading and count > 1]
    if repeated:
        raise DataError(f'there is more than one column "{repeated[0]}"')
    parts = [name_and_unit(heading) for heading in headings]
    counts = Counter(name for name, _ in parts)
    return [part if counts[part[0]] == 1 else (heading, "") for part, heading in zip(parts, headings, strict=True)]


def _numeric(name: str, column: Sequence[str], line_numbers: Sequence[int]) -> list[str] | None:
    """The cells of a numeric column, with missing values emptied. None for a column of text."""
    cells = [
        "" if is_missing(cell) or _NO_VALUE.fullmatch(cell) else cell.removesuffix("%").rstrip() for cell in column
    ]
    numbers = [cell for cell in cells if is_number(cell)]
    text_rows = [row for row, cell in enumerate(cells) if cell and not is_number(cell)]
    # One slip must not make a property vanish. Whole numbers among words are codes.
    if text_rows and len(numbers) >= len(text_rows) and not all(map(str.isdigit, numbers)):
        row = text_rows[0]
        raise DataError(f'line {line_numbers[row]} has "{column[row][:40]}" for {name}, where a number should be')
    return cells if numbers and not text_rows else None
