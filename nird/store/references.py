"""Laboratory values, and the charts that they belong to. A corrected value stays, as history."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from nird.store.connection import Ledger, StoreReader, placeholders
from nird.store.schema import LOOSE_ID
from nird.store.series import SeriesKey
from nird.store.spellings import SPELLED_LIKE, loose_ids


class Reference(NamedTuple):
    """One laboratory value."""

    id: int
    sample_id: str
    product: str
    property: str
    value: float | None  # None for text such as "<0.1"
    text: str
    unit: str
    sampled_on: str
    imported_at: str
    file: str
    current: int  # 0 once it has been corrected


class ChartedReference(NamedTuple):
    """Says that a value belongs to a scan of a series."""

    instrument: str
    product: str
    property: str
    measured: float  # seconds since 1970
    reference: int


def insert_reference(store: Ledger, reference: Reference) -> Reference:
    """Add it under the next number, and return it with that."""
    columns = Reference._fields[1:]
    sql = f"INSERT INTO reference_values ({', '.join(columns)}) VALUES ({placeholders(columns)})"
    return reference._replace(id=store.insert(sql, *reference[1:]))


def retire_reference(store: Ledger, reference: Reference) -> None:
    """Make it history, since another is about to correct it."""
    store.query("UPDATE reference_values SET current = 0 WHERE id = ?", reference.id)


def all_references(store: StoreReader, *, only_current: bool = False) -> list[Reference]:
    """In the order imported."""
    return _references_where(store, "current" if only_current else "1")


def references_like(store: StoreReader, sample_ids: Iterable[str]) -> list[Reference]:
    """The values, corrected ones too, of these samples in any spelling."""
    return _references_where(store, SPELLED_LIKE, loose_ids(sample_ids))


def references_imported_since(store: StoreReader, time: datetime) -> list[Reference]:
    """The current values that were imported after this time."""
    return _references_where(store, "current AND julianday(imported_at) > julianday(?)", time.isoformat())


def referenced_spellings(store: StoreReader, sample_ids: Iterable[str]) -> list[str]:
    """The spellings of these IDs that have a current value."""
    sql = f"SELECT sample_id FROM reference_values WHERE current AND {SPELLED_LIKE}"
    return store.query_column(sql, loose_ids(sample_ids))


def check_sample_reference(store: StoreReader, product: str, sample_id: str, name: str) -> Reference | None:
    """A check sample's latest value of a property. One that names the product goes before one that names none."""
    condition = f"""current AND product COLLATE NOCASE IN (?1, '') AND {LOOSE_ID} = ltrim(lower(?2), '0')
        AND sample_id = ?2 COLLATE NOCASE AND property = ?3 COLLATE NOCASE"""
    references = _references_where(store, condition, product, sample_id, name)
    return max(references, key=lambda reference: (reference.product, reference.id), default=None)


def chart_references(store: Ledger, charted: Iterable[ChartedReference]) -> None:
    """Note where charts find these values, however many others come later."""
    with store.transaction():
        store.execute_many("INSERT OR IGNORE INTO charted_references VALUES (?, ?, ?, ?, ?)", charted)


def references_for_charts(
    store: StoreReader, keys: Sequence[SeriesKey], *, each_series: int, newest: int
) -> list[Reference]:
    """The current values of the latest scans of each series, and the newest of all that were imported."""
    ids = store.query_column("SELECT id FROM reference_values WHERE current ORDER BY id DESC LIMIT ?", newest)
    sql = """SELECT reference FROM charted_references AS charted JOIN reference_values ON id = reference
        WHERE instrument = ? AND charted.product = ? AND charted.property = ? AND current
        ORDER BY measured DESC LIMIT ?"""
    for key in keys:
        ids += store.query_column(sql, *key, each_series)
    return _references_where(store, "id IN (SELECT value FROM json_each(?))", json.dumps(ids))


def _references_where(store: StoreReader, condition: str, *parameters: object) -> list[Reference]:
    sql = f"SELECT {', '.join(Reference._fields)} FROM reference_values WHERE {condition}"
    return list(map(Reference._make, sorted(store.query(sql, *parameters))))
