"""Sets of replicate scans. A set is known by its first scan, and is open until it has an average."""

from hashlib import sha256
from typing import NamedTuple

from nird.store.connection import Ledger, StoreReader

_OPEN = "FROM replicates WHERE average IS NULL AND instrument = ?"


class Replicate(NamedTuple):
    """One scan of a set. Times are seconds since 1970."""

    measurement: int
    instrument: str
    product: str
    sample_id: str
    wanted: int  # scans in the set
    measured: float
    stored: float


class OpenSet(NamedTuple):
    """A set that waits for more scans."""

    first: int
    product: str
    last_stored: float
    first_measured: float


def join_set(store: Ledger, replicate: Replicate, window_seconds: float) -> tuple[int, int]:
    """Add a scan to the open set whose scans are all within the window of it, or start one.

    Return the set, and how many scans it now has.
    """
    sql = f"""SELECT first, count(*) {_OPEN} AND product = ? AND sample_id = ? GROUP BY first
        HAVING max(abs(measured - ?)) <= ? ORDER BY first DESC LIMIT 1"""
    sample = (replicate.instrument, replicate.product, replicate.sample_id)
    rows = store.query(sql, *sample, replicate.measured, window_seconds)
    first, count = rows[0] if rows else (replicate.measurement, 0)
    sql = f"INSERT INTO replicates (first, {', '.join(Replicate._fields)}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
    store.query(sql, first, *replicate)
    return first, count + 1


def open_sets(store: StoreReader, instrument: str) -> list[OpenSet]:
    """Those of an instrument."""
    sql = f"SELECT first, product, max(stored), min(measured) {_OPEN} GROUP BY first"
    return list(map(OpenSet._make, store.query(sql, instrument)))


def close_set(store: Ledger, instrument: str, first: int) -> int | None:
    """Give a set a measurement for its average, and return that. None if the set is not open."""
    if not store.query(f"SELECT 1 {_OPEN} AND first = ?", instrument, first):
        return None
    digest = sha256(f"the average of the set from {first}".encode()).digest()[:16]
    sql = """INSERT INTO measurements SELECT NULL, ?1, ?1, instrument, sample_id, measured_at, source, position
        FROM measurements WHERE id = ?2"""
    average = store.insert(sql, digest, first)
    sql = "UPDATE replicates SET average = ? WHERE average IS NULL AND instrument = ? AND first = ?"
    store.query(sql, average, instrument, first)
    return average


def replicates_of(store: StoreReader, average: int) -> list[Replicate]:
    """The scans behind a measurement, in the order stored. There are none unless it is an average."""
    sql = f"SELECT {', '.join(Replicate._fields)} FROM replicates WHERE average = ? ORDER BY measurement"
    return list(map(Replicate._make, store.query(sql, average)))
