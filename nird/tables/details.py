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


def parse_time(text: str, leading: Literal["day", "month"] | None = None) -> datetime | None:
    """A date with a time of day, else None. 01/02/2024 is read only if the format says which part is `leading`."""
    if not (match := _TIME.fullmatch(text)):
        return None
    first, mark, second, third, hour, minute, seconds, half, zone = match.groups()
    if len(first) == 4 and first.isdigit():
        year, month, day = first, second, third
    elif len(third) != 4:
        return None
    elif first.isalpha() or (second.isdigit() and int(second) > 12):
        year, month, day = third, first, second
    elif second.isalpha() or mark == "." or (first.isdigit() and (int(first) > 12 or first == second)):
        year, month, day = third, second, first
    elif leading:
        year, month, day = (third, second, first) if leading == "day" else (third, first, second)
    else:
        return None
    try:
        number = _MONTHS.index(month[:3].lower()) + 1 if month.isalpha() else int(month)
        hours = int(hour) % 12 + 12 * (half.lower() == "pm") if half else int(hour)
        offset = "Z" if zone and zone.isalpha() else zone or ""
        return datetime.fromisoformat(f"{year}-{number:02}-{int(day):02}T{hours:02}:{minute}{seconds or ''}{offset}")
    except ValueError:
        return None


def scan_from(facts: Mapping[str, str]) -> Scan:
    """Sort facts, by their headings, into a scan's time, serial number, product and other metadata."""
    known: dict[str, str] = {}
    metadata, times = {}, []
    for heading, text in facts.items():
        what = role(heading)[0]
        if what in ("serial", "product") and not known.get(what):
            known[what] = text
        elif text:
            metadata[heading] = text
            if what == "time":
                times.append(text)
    moments = map(parse_time, [*times, " ".join(times), " ".join(reversed(times))] if times else [])
    return Scan(next(filter(None, moments), None), known.get("serial", ""), known.get("product", ""), metadata)


def title_facts(titles: Iterable[Line]) -> dict[str, str]:
    """The `key: value` lines above a table."""
    facts: dict[str, str] = {}
    for line in titles:
        if match := _FACT.match(line.text[:1000]):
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
    # A bare "Name" in a header may be the operator's or the method's.
    keys = sorted((key for key in facts if role(key)[0] == "id" and role(key)[1] < 4 and facts[key]), key=role)
    return facts[keys[0]] if keys else "", unit, kind


def id_column(headings: Sequence[str], columns: Sequence[Sequence[str]]) -> int | None:
    """The column of sample IDs: by its heading, or else the first that holds names."""
    roles = [role(heading) for heading in headings]
    if headed := [index for index, (what, _) in enumerate(roles) if what == "id" and any(columns[index])]:
        return min(headed, key=roles.__getitem__)
    if any(what == "id" for what, _ in roles):
        return None
    free = [index for index, (what, _) in enumerate(roles) if what in ("", "row") and any(columns[index])]
    named = [index for index in free if _holds_names(columns[index])]
    if free and free[0] not in named:
        cells = columns[free[0]]
        counting = any(list(cells) == [str(n) for n in range(start, start + len(cells))] for start in (0, 1))
        if all(cell.isdecimal() for cell in cells) and not counting:
            coded = all(len(cell) > 4 for cell in cells) or any(cell[0] == "0" != cell for cell in cells)
            if coded or not headings[free[0]] or roles[free[0]][0] == "row":
                return free[0]
    return named[0] if named else None


def sample_ids(cells: Sequence[str], line_numbers: Sequence[int]) -> Sequence[str]:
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
    return 2 * sum(not is_number(cell.lstrip("<>").rstrip("% ")) for cell in present) > len(present)
