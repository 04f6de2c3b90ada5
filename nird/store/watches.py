"""The setups that the daemon applies, and the last run of scans under each."""

from collections.abc import Sequence
from typing import NamedTuple

from nird.store.connection import Ledger, StoreReader
from nird.store.results import stored_count

_OF_SETUP = "(instrument, product, model, transfer) = (?, ?, ?, ?)"


class Use(NamedTuple):
    """A model and a transfer, as results name them, applied to one product on one instrument."""

    instrument: str
    product: str
    model: str
    transfer: str

    def scope(self, name: str) -> tuple[str, str, str, str, str]:
        """That of the corrections of one of its properties."""
        return self.instrument, self.product, name, self.model, self.transfer


class WatchedScan(NamedTuple):
    """One scan of a run."""

    measurement: int
    measured_at: str
    spectrum: bytes  # on the model's axis, as float32


def adopted_uses(store: StoreReader, instrument: str | None = None) -> dict[Use, int]:
    """Those of one instrument or of all, each with the sequence number of the last result before it was adopted."""
    if not store.knows_trust:
        return {}
    sql = "SELECT * FROM setups_in_use WHERE ?1 IS NULL OR instrument = ?1"
    return {Use._make(row[:4]): row[4] for row in store.query(sql, instrument)}


def adopt_uses(store: Ledger, instrument: str, uses: Sequence[Use]) -> None:
    """Make these an instrument's only ones, within the caller's transaction."""
    for use in adopted_uses(store, instrument):
        if use not in uses:
            store.query(f"DELETE FROM setups_in_use WHERE {_OF_SETUP}", *use)
            forget_scans(store, use)
    rows = [(*use, stored_count(store)) for use in uses]
    store.execute_many("INSERT OR IGNORE INTO setups_in_use VALUES (?, ?, ?, ?, ?)", rows)


def watched_scans(store: StoreReader, use: Use) -> list[WatchedScan]:
    """The last run, oldest first."""
    if not store.knows_trust:
        return []
    sql = f"SELECT measurement, measured_at, spectrum FROM watched_scans WHERE {_OF_SETUP} ORDER BY measurement"
    return list(map(WatchedScan._make, store.query(sql, *use)))


def keep_scans(store: Ledger, use: Use, new_scans: Sequence[WatchedScan], first_kept: int) -> None:
    """Add scans to the run, and drop those before a measurement."""
    store.query(f"DELETE FROM watched_scans WHERE {_OF_SETUP} AND measurement < ?", *use, first_kept)
    rows = [(scan.measurement, scan.measured_at, *use, scan.spectrum) for scan in new_scans]
    store.execute_many("INSERT INTO watched_scans VALUES (?, ?, ?, ?, ?, ?, ?)", rows)


def forget_scans(store: Ledger, use: Use) -> None:
    """Start the run afresh."""
    store.query(f"DELETE FROM watched_scans WHERE {_OF_SETUP}", *use)
