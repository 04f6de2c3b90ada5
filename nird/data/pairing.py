"""Joining tables by sample ID: spectra with reference values, and master with slave."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from nird.data.spectra import Matrix, References, Spectra, ids_where, rows_by_id
from nird.errors import DataError, listed, unknown

Table = Spectra | References


class Pairing(NamedTuple):
    """For each row of the left table, the rows of the right table with its sample."""

    rows: list[list[int]]
    notes: list[str]


def pair(left: Table, right: Table, left_name: str, right_name: str) -> Pairing:
    if left.numbered or right.numbered:
        if not (left.numbered and right.numbered):
            counted, other = (left, right) if left.numbered else (right, left)
            if set(other.ids) <= set(counted.ids):
                return _pair_by_id(left, right, [f"{left_name} and {right_name} were paired by row number"])
            bare, named = (left_name, right_name) if left.numbered else (right_name, left_name)
            raise DataError(f"the {named} have sample IDs but the {bare} have none; add a sample_id column")
        if len(left) != len(right):
            raise DataError(
                f"the {left_name} ({len(left)} rows) and the {right_name} ({len(right)} rows) have no sample IDs"
                " and cannot be paired row by row; add a sample_id column to both"
            )
        return _pair_by_id(left, right, [f"{left_name} and {right_name} have no IDs and were paired row by row"])
    pairing = _pair_by_id(left, right, [])
    if not any(pairing.rows):
        raise DataError(
            f"the {left_name} ({listed(left.ids, 3)}) and the {right_name} ({listed(right.ids, 3)})"
            " have no sample ID in common"
        )
    return pairing


def _pair_by_id(left: Table, right: Table, notes: list[str]) -> Pairing:
    rows = rows_by_id(right.ids)
    respelled = respellings(left.ids, right.ids)
    if respelled:
        examples = listed([f"{one} = {other}" for one, other in respelled.items()], 3)
        notes.append(f"paired IDs that differ only in letter case or leading zeros: {examples}")
    return Pairing([rows.get(respelled.get(each, each), []) for each in left.ids], notes)


def respellings(left: Iterable[str], right: Iterable[str]) -> dict[str, str]:
    """The left IDs that are beyond doubt another spelling of a right one."""
    ours, theirs = _unambiguous(left), _unambiguous(right)
    return {ours[key]: theirs[key] for key in ours if key in theirs and ours[key] != theirs[key]}


def _unambiguous(ids: Iterable[str]) -> dict[str, str]:
    """IDs by their loose form, where only one has it. People retype case; spreadsheets drop leading zeros."""
    spellings: dict[str, set[str]] = {}
    for each in ids:
        spellings.setdefault(each.lstrip("0") if each.isdecimal() else each.casefold(), set()).add(each)
    return {key: found.pop() for key, found in spellings.items() if len(found) == 1}


def find_column(name: str, references: References) -> str | None:
    """The reference column of this name, in any letter case if that is unambiguous."""
    if name in references.values:
        return name
    alike = [each for each in references.values if each.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else None


def require_column(name: str, references: References) -> str:
    if column := find_column(name, references):
        return column
    if name in references.texts:
        raise DataError(f'the reference column "{name}" does not hold numbers')
    raise DataError(unknown("property", name, references.values))


def text_column(name: str, references: References) -> str:
    """The reference column of this name, whether it holds text or numbers."""
    columns = {**references.values, **references.texts}
    alike = [each for each in columns if each.casefold() == name.casefold()]
    if name not in columns and len(alike) != 1:
        raise DataError(unknown("column", name, columns))
    return name if name in columns else alike[0]


def reference_texts(spectra: Spectra, references: References, column: str) -> list[str]:
    """Each spectrum's entry in the column, as written; empty where there is none."""
    written = references.texts.get(column) or [
        f"{each:g}" if each == each else "" for each in references.values[column]
    ]
    texts = []
    for sample_id, rows in zip(spectra.ids, pair(spectra, references, "spectra", "reference values").rows, strict=True):
        distinct = sorted({written[row].strip() for row in rows} - {""})
        if len(distinct) > 1:
            raise DataError(f'sample "{sample_id}" has more than one {column} ({listed(distinct)}); keep one')
        texts.append(distinct[0] if distinct else "")
    return texts


def reference_values(spectra: Spectra, references: References, names: Sequence[str]) -> tuple[Matrix, list[str]]:
    """Each spectrum's values of the named properties, NaN where there is none, and notes for the user."""
    rows, notes = pair(spectra, references, "spectra", "reference values")
    values = np.full((len(spectra), len(names)), np.nan)
    for index, name in enumerate(names):
        if (column := find_column(name, references)) is None:
            continue
        given = references.values[column].tolist()
        for spectrum, matches in enumerate(rows):
            distinct = sorted({given[row] for row in matches if np.isfinite(given[row])})
            if len(distinct) > 1:
                raise DataError(
                    f'sample "{spectra.ids[spectrum]}" has more than one {name} value'
                    f" ({listed([f'{each:g}' for each in distinct])}); keep one, or their mean"
                )
            if distinct:
                values[spectrum, index] = distinct[0]
    missing: dict[tuple[str, ...], list[str]] = {}
    for name, column_values in zip(names, values.T, strict=True):
        if ids := tuple(ids_where(spectra.ids, np.isnan(column_values))):
            missing.setdefault(ids, []).append(name)
    for ids, properties in missing.items():
        count = "1 spectrum has" if len(ids) == 1 else f"{len(ids)} spectra have"
        notes.append(f"{count} no reference value for {listed(properties)}: {listed(list(dict.fromkeys(ids)), 20)}")
    return values, notes
