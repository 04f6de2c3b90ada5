"""The entries in a laboratory's file, named as the models name their properties."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from nird.data.spectra import References
from nird.data.units import same_unit
from nird.errors import DataError, listed, unknown
from nird.tables.details import parse_time
from nird.tables.headings import role
from nird.tables.numbers import is_missing, is_number

_STILL_TO_COME = re.compile(r"pending|missing|[?.*]+", re.IGNORECASE)


class Entry(NamedTuple):
    """One filled cell. Its fields are those of a stored `Reference` that the laboratory gives."""

    sample_id: str
    product: str
    property: str
    value: float | None  # None for text such as "<0.1"
    text: str
    unit: str
    sampled_on: str


@dataclass
class Sheet:
    """The entries to import, with notes on the file and the reasons for what was refused."""

    entries: list[Entry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)


def read_sheet(table: References, units: Mapping[str, set[str]]) -> Sheet:
    """The entries of a table, given the `units` of each property that a model predicts."""
    if table.numbered:
        raise DataError("it has no sample IDs; add a sample_id column")
    sheet = Sheet()

    # An entry may be repeated, but only with the same value.
    entries_by_subject: dict[tuple[str, ...], dict[float | str, Entry]] = {}
    for entry in _entries(table, units, sheet):
        subject = (entry.sample_id, entry.product.casefold(), entry.property, entry.sampled_on)
        value = entry.text if entry.value is None else entry.value
        entries_by_subject.setdefault(subject, {})[value] = entry

    for entries_by_value in entries_by_subject.values():
        first, *others = entries_by_value.values()
        if others:
            values = listed([entry.text for entry in entries_by_value.values()])
            sheet.refused.append(
                f'sample "{first.sample_id}" has more than one {first.property} value ({values}); keep one'
            )
        else:
            sheet.entries.append(first)
    if not sheet.entries and not sheet.refused:
        raise DataError("it holds no values")
    return sheet


def _entries(table: References, units: Mapping[str, set[str]], sheet: Sheet) -> Iterator[Entry]:
    """Every filled cell of the columns to import. What is wrong with a column is added to `sheet`."""
    blanks = [""] * len(table)
    products = next((cells for heading, cells in table.texts.items() if role(heading)[0] == "product"), blanks)
    days = _days(table, sheet) or blanks
    for column, name in _properties(table, units, sheet):
        unit = table.units.get(column, "")
        numbers = table.values[column].tolist() if column in table.values else [math.nan] * len(table)
        texts = table.texts.get(column) or [repr(number) for number in numbers]
        for sample_id, product, day, number, text in zip(table.ids, products, days, numbers, texts, strict=True):
            if is_missing(text) or _STILL_TO_COME.fullmatch(text):
                continue
            value = number if math.isfinite(number) else None
            yield Entry(
                sample_id=sample_id, product=product, property=name, value=value, text=text, unit=unit, sampled_on=day
            )


def _properties(table: References, units: Mapping[str, set[str]], sheet: Sheet) -> Iterator[tuple[str, str]]:
    """Each column to import, with its property's name."""
    for column in {**table.values, **table.texts}:
        names = [column] if column in units else [name for name in units if name.casefold() == column.casefold()]
        if len(names) == 1:
            fault = _column_fault(table, column, units[names[0]])
            if fault:
                sheet.refused.append(fault)
            else:
                yield column, names[0]
        elif column in table.values:
            sheet.notes.append(f"kept for export, but not monitored: {unknown('property', column, units)}")
            yield column, column


def _column_fault(table: References, column: str, model_units: set[str]) -> str | None:
    """Why a known property's column cannot be imported, if it cannot."""
    unit = table.units.get(column, "")
    if not any(same_unit(unit, model_unit) for model_unit in model_units):
        return f"{column} is in {unit}, but the model's is in {listed(sorted(model_units))}; convert it"
    cells = table.texts.get(column, ())
    if column not in table.values and any(map(is_number, cells)):
        word = next((cell for cell in cells if cell and not is_number(cell)), "")
        return f'{column} has "{word[:40]}" where a number should be'
    return None


def _days(table: References, sheet: Sheet) -> list[str] | None:
    """Each row's day, from the first column of dates that can be read in only one way."""
    for heading, cells in table.texts.items():
        if role(heading)[0] == "time" and any(cells):
            readings = {_read_days(cells, "day"), _read_days(cells, "month")}
            readings.discard(())
            if len(readings) == 1:
                return list(readings.pop())
            sheet.notes.append(f'the column "{heading}" was not used: write its dates as 2026-03-01')
    return None


def _read_days(cells: Sequence[str], leading: Literal["day", "month"]) -> tuple[str, ...]:
    """Empty unless every filled cell is a date."""
    days = {"": ""}
    for cell in set(cells) - {""}:
        time = parse_time(cell, leading) or parse_time(f"{cell} 00:00", leading)
        if not time:
            return ()
        days[cell] = time.date().isoformat()
    return tuple(days[cell] for cell in cells)
