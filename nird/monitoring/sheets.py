"""The entries in a laboratory's file, named as the models name their properties."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from nird.data.spectra import References
from nird.errors import DataError, listed, unknown
from nird.monitoring.joins import same_unit
from nird.tables.details import parse_time
from nird.tables.headings import role
from nird.tables.numbers import is_missing, is_number

_STILL_TO_COME = re.compile(r"pending|missing|[?.*]+", re.IGNORECASE)


class Entry(NamedTuple):
    sample_id: str
    product: str
    property: str
    value: float | None
    text: str
    unit: str
    sampled_on: str


@dataclass
class Sheet:
    entries: list[Entry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)


def read_sheet(table: References, units: Mapping[str, set[str]]) -> Sheet:
    """`units` are those of each property that a model predicts."""
    if table.numbered:
        raise DataError("it has no sample IDs; add a sample_id column")
    sheet, blank = Sheet(), [""] * len(table)
    products = next((cells for name, cells in table.texts.items() if role(name)[0] == "product"), blank)
    days = _days(table, sheet) or blank
    given: dict[tuple[str, ...], dict[float | str, Entry]] = {}
    for column, name in _properties(table, units, sheet):
        numbers = table.values[column].tolist() if column in table.values else [math.nan] * len(table)
        texts = table.texts.get(column) or [repr(each) for each in numbers]
        for sample_id, product, day, number, text in zip(table.ids, products, days, numbers, texts, strict=True):
            if not is_missing(text) and not _STILL_TO_COME.fullmatch(text):
                value = number if math.isfinite(number) else None
                entry = Entry(sample_id, product, name, value, text, table.units.get(column, ""), day)
                given.setdefault((sample_id, product.casefold(), name, day), {})[text if value is None else value] = (
                    entry
                )
    for first, *others in (each.values() for each in given.values()):
        if others:
            values = listed([each.text for each in (first, *others)])
            sheet.refused.append(
                f'sample "{first.sample_id}" has more than one {first.property} value ({values}); keep one'
            )
        else:
            sheet.entries.append(first)
    if not given and not sheet.refused:
        raise DataError("it holds no values")
    return sheet


def _properties(table: References, units: Mapping[str, set[str]], sheet: Sheet) -> Iterator[tuple[str, str]]:
    """Each column to import, with its property's name."""
    for column in {**table.values, **table.texts}:
        alike = [column] if column in units else [each for each in units if each.casefold() == column.casefold()]
        if len(alike) != 1:
            if column in table.values:
                sheet.notes.append(f"kept for export, but not monitored: {unknown('property', column, units)}")
                yield column, column
            continue
        name, unit, cells = alike[0], table.units.get(column, ""), table.texts.get(column, ())
        if not any(same_unit(unit, each) for each in units[name]):
            sheet.refused.append(
                f"{column} is in {unit}, but the model's is in {listed(sorted(units[name]))}; convert it"
            )
        elif column not in table.values and any(map(is_number, cells)):
            word = next((each for each in cells if each and not is_number(each)), "")
            sheet.refused.append(f'{column} has "{word[:40]}" where a number should be')
        else:
            yield column, name


def _days(table: References, sheet: Sheet) -> list[str] | None:
    for name, cells in table.texts.items():
        if role(name)[0] == "time" and any(cells):
            readings = {days for leading in ("day", "month") if (days := _read_days(cells, leading))}
            if len(readings) == 1:
                return list(readings.pop())
            sheet.notes.append(f'the column "{name}" was not used: write its dates as 2026-03-01')
    return None


def _read_days(cells: Sequence[str], leading: Literal["day", "month"]) -> tuple[str, ...]:
    """Empty unless every filled cell is a date."""
    times = {cell: parse_time(cell, leading) or parse_time(f"{cell} 00:00", leading) for cell in set(cells) if cell}
    days = {cell: time.date().isoformat() for cell, time in times.items() if time}
    return tuple(days.get(cell, "") for cell in cells) if len(days) == len(times) else ()
