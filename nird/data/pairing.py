"""Joining tables by sample ID: spectra with reference values, and master with slave."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from nird.data.spectra import Matrix, References, Spectra, ids_where, rows_by_id
from nird.data.units import same_unit
from nird.errors import DataError, listed, unknown

Table = Spectra | References


class Pairing(NamedTuple):
    """For each row of the left table, the rows of the right table with its sample."""

    rows: list[list[int]]
    notes: list[str]


def pair(left: Table, right: Table, left_name: str, right_name: str) -> Pairing:
    """Match the rows of two tables. The names are plural nouns for messages, such as "spectra"."""
    if left.numbered and right.numbered:
        if len(left) != len(right):
            raise DataError(
                f"the {left_name} ({len(left)} rows) and the {right_name} ({len(right)} rows) have no sample IDs"
                " and cannot be paired row by row; add a sample_id column to both"
            )
        return _pair_by_id(left, right, [f"{left_name} and {right_name} have no IDs and were paired row by row"])
    if left.numbered or right.numbered:
        if left.numbered:
            _require_row_numbers(right, left, right_name, left_name)
        else:
            _require_row_numbers(left, right, left_name, right_name)
        return _pair_by_id(left, right, [f"{left_name} and {right_name} were paired by row number"])
    pairing = _pair_by_id(left, right, [])
    if not any(pairing.rows):
        raise DataError(
            f"the {left_name} ({listed(left.ids, 3)}) and the {right_name} ({listed(right.ids, 3)})"
            " have no sample ID in common"
        )
    return pairing


def _require_row_numbers(with_ids: Table, numbered: Table, with_ids_name: str, numbered_name: str) -> None:
    if not set(with_ids.ids) <= set(numbered.ids):
        raise DataError(
            f"the {with_ids_name} have sample IDs but the {numbered_name} have none; add a sample_id column"
        )


def _pair_by_id(left: Table, right: Table, notes: list[str]) -> Pairing:
    rows = rows_by_id(right.ids)
    respelled = respellings(left.ids, right.ids)
    if respelled:
        examples = listed([f"{one} = {other}" for one, other in respelled.items()], 3)
        notes.append(f"paired IDs that differ only in letter case or leading zeros: {examples}")
    right_spellings = [respelled.get(sample_id, sample_id) for sample_id in left.ids]
    return Pairing([rows.get(sample_id, []) for sample_id in right_spellings], notes)


def respellings(left: Iterable[str], right: Iterable[str]) -> dict[str, str]:
    """The left IDs that are beyond doubt another spelling of a right one."""
    ours = _unambiguous(left)
    theirs = _unambiguous(right)
    return {ours[key]: theirs[key] for key in ours if key in theirs and ours[key] != theirs[key]}


def _unambiguous(ids: Iterable[str]) -> dict[str, str]:
    """IDs by their loose form, where only one has it. People retype case; spreadsheets drop leading zeros."""
    spellings = defaultdict(set)
    for sample_id in ids:
        loose_form = sample_id.lstrip("0") if sample_id.isdecimal() else sample_id.casefold()
        spellings[loose_form].add(sample_id)
    return {key: found.pop() for key, found in spellings.items() if len(found) == 1}


def find_column(name: str, references: References) -> str | None:
    """The reference column of this name, in any letter case if that is unambiguous."""
    return _find_name(name, references.values)


def require_column(name: str, references: References) -> str:
    """As `find_column`, but a column that is missing or holds text is an error."""
    column = find_column(name, references)
    if column:
        return column
    if name in references.texts:
        raise DataError(f'the reference column "{name}" does not hold numbers')
    raise DataError(unknown("property", name, references.values))


def require_units(references: References, model_units: Mapping[str, str]) -> None:
    """Raise `DataError` if a column states another unit or basis than the model's property of that name."""
    for name, model_unit in model_units.items():
        column = find_column(name, references)
        unit = references.units.get(column, "") if column else ""
        if not same_unit(unit, model_unit):
            raise DataError(f"the reference {column} is in {unit}, but the model's is in {model_unit}; convert it")


def text_column(name: str, references: References) -> str:
    """The reference column of this name, whether it holds text or numbers."""
    columns = {*references.values, *references.texts}
    column = _find_name(name, columns)
    if column is None:
        raise DataError(unknown("column", name, columns))
    return column


def _find_name(name: str, columns: Collection[str]) -> str | None:
    if name in columns:
        return name
    alike = [column for column in columns if column.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else None


def reference_texts(spectra: Spectra, references: References, column: str) -> list[str]:
    """Each spectrum's entry in the column, as written; empty where there is none."""
    written = references.texts.get(column)
    if not written:
        written = ["" if math.isnan(value) else f"{value:g}" for value in references.values[column]]
    pairing = pair(spectra, references, "spectra", "reference values")
    texts = []
    for sample_id, rows in zip(spectra.ids, pairing.rows, strict=True):
        distinct = sorted({written[row].strip() for row in rows} - {""})
        if len(distinct) > 1:
            raise DataError(f'sample "{sample_id}" has more than one {column} ({listed(distinct)}); keep one')
        texts.append(distinct[0] if distinct else "")
    return texts


def reference_values(spectra: Spectra, references: References, names: Sequence[str]) -> tuple[Matrix, list[str]]:
    """Each spectrum's values of the named properties, NaN where there is none, and notes for the user."""
    pairing = pair(spectra, references, "spectra", "reference values")
    values = np.full((len(spectra), len(names)), np.nan)
    for index, name in enumerate(names):
        column = find_column(name, references)
        if column is None:
            continue
        given = references.values[column].tolist()
        for spectrum, rows in enumerate(pairing.rows):
            distinct = sorted({given[row] for row in rows if math.isfinite(given[row])})
            if len(distinct) > 1:
                shown = listed([f"{value:g}" for value in distinct])
                raise DataError(
                    f'sample "{spectra.ids[spectrum]}" has more than one {name} value'
                    f" ({shown}); keep one, or their mean"
                )
            if distinct:
                values[spectrum, index] = distinct[0]
    return values, pairing.notes + _notes_on_missing(spectra.ids, names, values)


def _notes_on_missing(ids: Sequence[str], names: Sequence[str], values: Matrix) -> list[str]:
    """One note for all the properties that the same spectra lack."""
    properties_by_ids = defaultdict(list)
    for name, column in zip(names, values.T, strict=True):
        lacking = tuple(ids_where(ids, np.isnan(column)))
        if lacking:
            properties_by_ids[lacking].append(name)
    notes = []
    for lacking, properties in properties_by_ids.items():
        count = "1 spectrum has" if len(lacking) == 1 else f"{len(lacking)} spectra have"
        samples = list(dict.fromkeys(lacking))
        notes.append(f"{count} no reference value for {listed(properties)}: {listed(samples, 20)}")
    return notes
