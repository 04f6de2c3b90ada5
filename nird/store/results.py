"""Results: adding them, and finding those of a measurement, an ID or an instrument."""

from collections.abc import Iterable
from typing import NamedTuple

from nird.store.connection import Ledger, StoreReader, placeholders
from nird.store.result_rows import ENTRY_COLUMNS, Entry, entries_where, row_of

_INSERT = f"INSERT INTO results ({', '.join(ENTRY_COLUMNS)}) VALUES ({placeholders(ENTRY_COLUMNS)})"

Span = tuple[int, int]  # the first and last sequence number of a measurement's results at revision 0


class LastResult(NamedTuple):
    """Where an instrument's newest result came from, and when."""

    file: str
    processed_at: str


def insert_results(store: Ledger, entries: Iterable[Entry]) -> None:
    """Add results, within the caller's transaction."""
    store.execute_many(_INSERT, map(row_of, entries))


def entry_by_id(store: StoreReader, result_id: str) -> Entry | None:
    """The last that was stored under this ID."""
    entries = entries_where(store, "result_id = ?", result_id)
    return entries[-1] if entries else None


def current_entries(store: StoreReader, measurement: int, span: Span | None = None) -> list[Entry]:
    """A measurement's highest revision of each property."""
    originals = original_entries(store, measurement, span)
    revisions = entries_where(store, "measurement = ? AND revision > 0", measurement)
    return list({entry.result.property: entry for entry in originals + revisions}.values())


def entries_behind(store: StoreReader, average: Entry) -> list[Entry]:
    """The replicates of an average, each in the revision that the average was made from."""
    condition = """sample_id = ? AND +property = ?
        AND +measurement IN (SELECT measurement FROM replicates WHERE average = ?)
        AND +sequence < (SELECT max(sequence) FROM results WHERE result_id = ?)"""
    result = average.result
    entries = entries_where(store, condition, result.sample_id, result.property, average.measurement, result.result_id)
    latest = {entry.measurement: entry for entry in entries}
    return [latest[measurement] for measurement in sorted(latest)]


def last_result(store: StoreReader, instrument: str) -> LastResult | None:
    """That of an instrument, if it has any."""
    sql = "SELECT file, processed_at FROM results WHERE instrument = ? ORDER BY sequence DESC LIMIT 1"
    rows = store.query(sql, instrument)
    return LastResult._make(rows[0]) if rows else None


def original_entries(store: StoreReader, measurement: int, span: Span | None = None) -> list[Entry]:
    """A measurement's results as they first went out."""
    # There is no index on measurements, which would slow every backlog down. That on samples serves
    # in its place, but is slow for an ID that very many measurements share.
    by_sample = "sample_id = (SELECT sample_id FROM measurements WHERE id = ?1)"
    indexed = "sequence BETWEEN ?2 AND ?3" if span else by_sample
    return entries_where(store, f"{indexed} AND +measurement = ?1 AND revision = 0", measurement, *span or ())


def latest_scans(store: StoreReader, key: tuple[str, str, str], limit: int, end_scan: int | None = None) -> list[Entry]:
    """The first results of a series' last routine scans before a measurement, in the order stored."""
    condition = """sequence IN (SELECT sequence FROM results INDEXED BY results_by_series
        WHERE instrument = ? AND product = ? AND property = ? AND kind IN ('sample', 'replicate') AND revision = 0
        AND (?4 IS NULL OR measurement < ?4) ORDER BY sequence DESC LIMIT ?5)"""
    return entries_where(store, condition, *key, end_scan, limit)


def last_measured_at(store: StoreReader, instrument: str) -> str | None:
    """The time of measurement of the last scan that an instrument stored."""
    sql = "SELECT measured_at FROM results WHERE instrument = ? AND +revision = 0 ORDER BY sequence DESC LIMIT 1"
    measured_at: str | None = store.query_value(sql, instrument)
    return measured_at


def stored_count(store: StoreReader) -> int:
    """How many results were ever stored, pruned ones too."""
    return int(store.query_value("SELECT seq FROM sqlite_sequence WHERE name = 'results'") or 0)
