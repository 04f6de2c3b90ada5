"""Results as monitoring needs them. A series is one instrument's results for one product and property."""

from collections.abc import Iterable
from typing import NamedTuple

from nird.store.connection import StoreReader
from nird.store.spellings import SPELLED_LIKE, loose_ids

SeriesKey = tuple[str, str, str]  # instrument, product and property


class SeriesSetup(NamedTuple):
    """What gave a series' latest result."""

    unit: str
    model: str
    transfer: str


class Scanned(NamedTuple):
    """The parts of a result that are compared with a laboratory value."""

    sample_id: str
    property: str
    measurement: int
    revision: int
    result_id: str
    instrument: str
    product: str
    unit: str
    estimate: float | str | None
    half_width: float | None
    status: str
    measured_at: str
    measured: float  # seconds since 1970
    model: str
    transfer: str
    correction: str


def series_setups(store: StoreReader) -> dict[SeriesKey, SeriesSetup]:
    """Every series that has results, in order. It takes one step through the index for each."""
    setups = {}
    row = _last_row(store, "1")
    while row:
        instrument, product, name = row[:3]
        setups[instrument, product, name] = SeriesSetup._make(row[3:])
        row = (
            _last_row(store, "instrument = ? AND product = ? AND property < ?", instrument, product, name)
            or _last_row(store, "instrument = ? AND product < ?", instrument, product)
            or _last_row(store, "instrument < ?", instrument)
        )
    return dict(reversed(setups.items()))


def scans_like(store: StoreReader, sample_ids: Iterable[str]) -> list[Scanned]:
    """Every revision of the reported results of these samples, in any spelling."""
    sql = f"""SELECT sample_id, property, measurement, revision, result_id, instrument, product, unit,
        estimate, (upper - lower) / 2.0, status, measured_at, (julianday(measured_at) - 2440587.5) * 86400,
        model, transfer, correction FROM results WHERE kind IN ('sample', 'average') AND {SPELLED_LIKE}"""
    return list(map(Scanned._make, store.query(sql, loose_ids(sample_ids))))


def scanned_spellings(store: StoreReader, sample_ids: Iterable[str]) -> set[str]:
    """The spellings of these IDs that have results of any kind."""
    return set(store.query_column(f"SELECT sample_id FROM results WHERE {SPELLED_LIKE}", loose_ids(sample_ids)))


def _last_row(store: StoreReader, condition: str, *parameters: str) -> tuple[str, ...]:
    sql = f"""SELECT instrument, product, property, unit, model, transfer FROM results INDEXED BY results_by_series
        WHERE {condition} ORDER BY instrument DESC, product DESC, property DESC, sequence DESC LIMIT 1"""
    rows = store.query(sql, *parameters)
    return rows[0] if rows else ()
