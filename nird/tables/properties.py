"""Reference values in a table: a column of sample IDs and a column for each property."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from nird.data.source import MAX_SPECTRA
from nird.data.spectra import References
from nird.errors import DataError
from nird.tables.axis import header_of
from nird.tables.details import id_column, sample_ids, without_summaries
from nird.tables.headings import role
from nird.tables.numbers import is_missing, is_number, parse_cells
from nird.tables.table import COMMENT, MAX_TITLE_LINES, Line, Table

_UNIT = re.compile(r"(.+?)[\s_]*(?:\(([^()]+)\)|\[([^\[\]]+)\]|,? ?(%))")
_NO_VALUE = re.compile(r"[<>≤≥].*|n\.?[./]?[dt]\.?|[b<]?lo[dq]|bdl|missing|pending|not \w+|[?.*]+", re.IGNORECASE)


def name_and_unit(heading: str) -> tuple[str, str]:
    """Split "Protein (%)" or "Protein [%]"."""
    heading = " ".join(heading.split())
    match = _UNIT.fullmatch(heading) if len(heading) < 200 else None
    return (match[1], (match[2] or match[3] or match[4]).strip()) if match else (heading, "")


def references_from(table: Table) -> References:
    """Every column as text, and the numeric ones as properties. Wavelength columns are left out."""
    top = _header_line(table)
    headings = table.cells(top)
    lines, rows = _rows(table, top, headings)
    kept = _kept_columns(table, top, headings)
    units = _units_row(headings, rows[0]) if len(rows) > 1 else None
    if units:
        lines, rows = lines[1:], rows[1:]
    numbers = [line.number for line in lines]
    columns = [[row[at] for row in rows] for at in kept]
    index = id_column([headings[at] for at in kept], columns)
    names = _names([headings[at] for at in kept])
    texts = {name: column for (name, _), column in zip(names, columns, strict=True) if name}
    numeric, stated = {}, {}
    for place, ((name, unit), column) in enumerate(zip(names, columns, strict=True)):
        if not name or place == index or role(name)[0] not in ("", "count"):
            continue
        if cells := _numeric(name, column, numbers):
            numeric[name] = cells
            percent = "%" if any(cell.endswith("%") for cell in column) else ""
            stated[name] = unit or (units[kept[place]] if units else "") or percent
    if not numeric and len(texts) < 2:
        raise DataError(f"it holds no reference values: line {top.number} names no property with numbers")
    values = parse_cells(list(zip(*numeric.values(), strict=True)), numbers, table.separator) if numeric else None
    return References(
        {} if values is None else dict(zip(numeric, values.T, strict=True)),
        () if index is None else sample_ids(columns[index], numbers),
        {name: unit for name, unit in stated.items() if unit},
        texts,
    )


def _header_line(table: Table) -> Line:
    """The line above the first row of values, or else the first line that is as wide as the table."""
    lines = list(islice(table.lines(), MAX_TITLE_LINES // 10))
    if not lines:
        raise DataError("the file is empty")
    rows = [table.cells(line) for line in lines]
    # The corner above row names is often empty.
    filled = [sum(map(bool, row)) + (row[0] == "" and any(row[1:2])) for row in rows]
    wide = [at for at, count in enumerate(filled) if count >= min(2, max(filled))]
    usual = Counter(len(rows[at]) for at in wide[-20:]).most_common(1)[0][0]
    fitting = [at for at in wide if len(rows[at]) >= usual and 2 * filled[at] > filled[wide[-1]]] or wide

    def has_values(at: int) -> bool:
        return any(map(is_number, rows[at])) and header_of(lines[at].text, table.separator) is None

    headed = [at for at in wide if any(role(cell)[0] == "id" for cell in rows[at][:50]) and not has_values(at)]
    if headed:
        return lines[max(headed[:5], key=filled.__getitem__)]
    names = [at for at in fitting if not any(map(is_number, rows[at]))]
    first_values = next((at for at in fitting if at not in names), None)
    if first_values is None:
        return lines[fitting[0]]
    header = header_of(lines[first_values].text, table.separator)
    if header and header.ordered and len(header.x) > 20:
        return lines[first_values]
    if above := [at for at in names if at < first_values]:
        return lines[max(reversed(above), key=filled.__getitem__)]
    raise DataError(f"line {lines[first_values].number} holds values, but no header above it names the properties")


def _rows(table: Table, top: Line, headings: list[str]) -> tuple[list[Line], list[list[str]]]:
    named = max(at for at, heading in enumerate(headings) if heading) + 1
    lines, rows, previous = [], [], top
    for line in islice(table.lines(top), 1, None):
        cells = table.cells(line)
        apart, previous = line.number > previous.number + 1, line
        note = named > 1 and not any(cells[1:]) and (line.text.startswith(COMMENT) or (apart and " " in cells[0]))
        if note or cells == headings:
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
    header = header_of(top.text, table.separator)
    # A1 and A2 are properties; A1100 and A1102 are not.
    if header is None or not (len(header.x) > 20 or header.x.min() > 150):
        return list(range(len(headings)))
    return [*range(len(header.before)), *range(len(headings) - len(header.after), len(headings))]


def _units_row(headings: Sequence[str], row: Sequence[str]) -> list[str] | None:
    """A line of units under the names, which has no sample ID and no number."""
    if row[0].lower() not in ("", "-", "unit", "units") or not headings[0] or any(map(is_number, row)):
        return None
    return [cell.strip("()[]-") for cell in row]


def _names(headings: Sequence[str]) -> list[tuple[str, str]]:
    """Each name and unit. "Protein (dry)" and "Protein (as is)" keep their whole headings."""
    if repeated := [heading for heading, count in Counter(headings).items() if heading and count > 1]:
        raise DataError(f'there is more than one column "{repeated[0]}"')
    parts = [name_and_unit(heading) for heading in headings]
    counts = Counter(name for name, _ in parts)
    return [part if counts[part[0]] == 1 else (heading, "") for part, heading in zip(parts, headings, strict=True)]


def _numeric(name: str, column: Sequence[str], line_numbers: Sequence[int]) -> list[str] | None:
    """The cells of a numeric column, with missing values emptied. None for a column of text."""
    cells = ["" if is_missing(c) or _NO_VALUE.fullmatch(c) else c.removesuffix("%").rstrip() for c in column]
    numbers = [cell for cell in cells if is_number(cell)]
    texts = [at for at, cell in enumerate(cells) if cell and not is_number(cell)]
    # One slip must not make a property vanish. Whole numbers among words are codes.
    if texts and len(numbers) >= len(texts) and not all(map(str.isdigit, numbers)):
        at = texts[0]
        raise DataError(f'line {line_numbers[at]} has "{column[at][:40]}" for {name}, where a number should be')
    return cells if numbers and not texts else None
