"""What a table says about its samples: IDs, times, serial numbers, and the facts in its title lines."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Literal

from nird.data.spectra import Scan
from nird.data.units import XUnit, YKind
from nird.errors import DataError
from nird.tables.headings import role, stated_kind, stated_unit
from nird.tables.numbers import is_missing, is_number
from nird.tables.table import Line

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_TIME = re.compile(
    r"(\w+)([-/. ])(\w+),?\2(\d+),?[ T_]+(\d\d?):(\d\d)"
    r"(:\d\d(?:[.,]\d+)?)? ?([ap]m)? ?(z|utc|[-+]\d\d:?\d\d)?",
    re.IGNORECASE,
)
_SUMMARY = re.compile(r"(?:total|sum|summe|mean|average|mittelwert|median|min|max|sd|st ?dev):?", re.IGNORECASE)
_FACT = re.compile(r'[#/%!" ]*([^\W\d][^:=,;\t|"]{0,60})"?[:=,;\t|][,;\t|" ]*(.*)')
# The doubt that `role` has of a bare "Name", which in a header may be the operator's or the method's.
_BARE_NAME_DOUBT = 4


def parse_time(text: str, leading: Literal["day", "month"] | None = None) -> datetime | None:
    """A date with a time of day, such as 2024-02-01T10:30:00Z, 01.02.2024 10:30 or Feb 1, 2024 10:30 AM.

    Parameters
    ----------
    text : str
        The date, with a year of four digits, and then the time. Seconds and a zone are optional.
    leading : "day" or "month", optional
        Which comes first in this format, where the text does not show it. Without it 01/02/2024 is not read.

    Returns
    -------
    datetime or None
        With a zone only if the text states one. None for anything else, such as a date alone.
    """
    match = _TIME.fullmatch(text)
    if not match:
        return None
    first, mark, second, third, hour, minute, seconds, half, zone = match.groups()
    date = _year_month_day((first, second, third), mark, leading)
    if date is None:
        return None
    year, month, day = date
    offset = zone or ""
    if offset.isalpha():
        offset = "Z"
    try:
        month_number = _MONTHS.index(month[:3].lower()) + 1 if month.isalpha() else int(month)
        hours = int(hour)
        if half:
            hours = hours % 12 + (12 if half.lower() == "pm" else 0)
        iso_date = f"{year}-{month_number:02}-{int(day):02}"
        return datetime.fromisoformat(f"{iso_date}T{hours:02}:{minute}{seconds or ''}{offset}")
    except ValueError:
        return None


def _year_month_day(parts: tuple[str, str, str], mark: str, leading: str | None) -> tuple[str, str, str] | None:
    """A date's parts in that order, or None if nothing shows which is which."""
    first, second, third = parts
    if len(first) == 4 and first.isdigit():
        return parts
    if len(third) != 4:
        return None
    month_first = (third, first, second)
    day_first = (third, second, first)
    if first.isalpha() or (second.isdigit() and int(second) > 12):
        return month_first
    if second.isalpha() or mark == "." or (first.isdigit() and (int(first) > 12 or first == second)):
        return day_first
    if not leading:
        return None
    return day_first if leading == "day" else month_first


def scan_from(facts: Mapping[str, str]) -> Scan:
    """Sort facts, by their headings, into a scan's time, serial number, product and other metadata."""
    known: dict[str, str] = {}
    metadata = {}
    times = []
    for heading, text in facts.items():
        what = role(heading)[0]
        if what in ("serial", "product") and not known.get(what):
            known[what] = text
        elif text:
            metadata[heading] = text
            if what == "time":
                times.append(text)
    return Scan(_first_time(times), known.get("serial", ""), known.get("product", ""), metadata)


def _first_time(texts: Sequence[str]) -> datetime | None:
    """A date and a time may stand in one cell, or in two in either order."""
    if not texts:
        return None
    for text in (*texts, " ".join(texts), " ".join(reversed(texts))):
        moment = parse_time(text)
        if moment:
            return moment
    return None


def title_facts(titles: Iterable[Line]) -> dict[str, str]:
    """The facts in the lines above a table, written as `key: value`, `key=value` or two cells.

    Parameters
    ----------
    titles : lines
        Such as those that `header_lines` gives. A line that states no fact is passed over.

    Returns
    -------
    dict
        Each value by its key, both as text. Of two with the same key, the first counts.
    """
    facts: dict[str, str] = {}
    for line in titles:
        match = _FACT.match(line.text[:1000])
        if match:
            facts.setdefault(match[1].strip(), match[2].rstrip(',;\t|" '))
    return facts


def stated_in_titles(facts: Mapping[str, str], points: int) -> tuple[str, XUnit, YKind]:
    """The sample ID, axis unit and signal kind among the facts. A stated number of points is checked."""
    unit: XUnit = "unknown"
    kind: YKind = "unknown"
    for key, text in facts.items():
        if role(key)[0] == "count" and text.isdecimal() and text.lstrip("0") != str(points):
            raise DataError(f'its header says "{key}" is {text}, but it holds {points} points')
        if re.fullmatch(r"x[ _-]?(?:axis)? ?units?|x[ _-]?axis", key, re.IGNORECASE):
            unit = stated_unit(text)
        if re.fullmatch(r"y[ _-]?(?:axis)? ?units?|y[ _-]?axis", key, re.IGNORECASE):
            kind = stated_kind(text, alone=True)
    id_keys = [key for key in facts if role(key)[0] == "id" and role(key)[1] < _BARE_NAME_DOUBT and facts[key]]
    sample_id = facts[min(id_keys, key=role)] if id_keys else ""
    return sample_id, unit, kind


def id_column(headings: Sequence[str], columns: Sequence[Sequence[str]]) -> int | None:
    """The column of sample IDs: by its heading, or else the first that holds names."""
    roles = [role(heading) for heading in headings]
    headed = [index for index, (what, _) in enumerate(roles) if what == "id"]
    if headed:
        filled = [index for index in headed if any(columns[index])]
        return min(filled, key=roles.__getitem__, default=None)
    free = [index for index, (what, _) in enumerate(roles) if what in ("", "row") and any(columns[index])]
    named = [index for index in free if _holds_names(columns[index])]
    if free and free[0] not in named and _holds_sample_numbers(headings[free[0]], columns[free[0]]):
        return free[0]
    return named[0] if named else None


def _holds_sample_numbers(heading: str, cells: Sequence[str]) -> bool:
    """Whether these are whole numbers that neither count the rows nor look like a measured value."""
    counting = any(list(cells) == [str(number) for number in range(start, start + len(cells))] for start in (0, 1))
    if counting or not all(cell.isdecimal() for cell in cells):
        return False
    long_codes = all(len(cell) > 4 for cell in cells)
    zero_padded = any(cell.startswith("0") and cell != "0" for cell in cells)
    return long_codes or zero_padded or not heading or role(heading)[0] == "row"


def sample_ids(cells: Sequence[str], line_numbers: Sequence[int]) -> Sequence[str]:
    """A column of sample IDs, checked for gaps.

    Parameters
    ----------
    cells : sequence of str
        The ID of each row. They are returned as they are.
    line_numbers : sequence of int
        The line of each row, for the error.

    Raises
    ------
    DataError
        If one is empty.
    """
    if "" in cells:
        raise DataError(f"line {line_numbers[cells.index('')]} has no sample ID")
    return cells


def without_summaries(first_cells: Sequence[str]) -> int:
    """How many rows are left without the totals and means that close a spreadsheet."""
    count = len(first_cells)
    while count > 2 and _SUMMARY.fullmatch(first_cells[count - 1]):
        count -= 1
    return count


def _holds_names(cells: Sequence[str]) -> bool:
    present = [cell for cell in cells if not is_missing(cell)]
    names = [cell for cell in present if not is_number(cell.lstrip("<>").rstrip("% "))]
    return 2 * len(names) > len(present)
