"""Dropping old results and the file contents behind them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from nird.store.connection import Store, StoreReader
from nird.store.outputs import active_outputs, output_position

# A measurement stays whole or goes whole, and so does a set of replicates with its average. Else a replay would take
# what is missing for new.
_RECENT = "SELECT measurement FROM results WHERE sequence > ?1 UNION SELECT * FROM correction_measurements"
_RECENT_SETS = f"SELECT average FROM replicates WHERE average IN ({_RECENT}) OR measurement IN ({_RECENT})"
# What stays: measurements with a result after number ?1, the scans behind corrections, check scans, which later ones
# are compared with, and sets that wait for their average.
KEPT = f"""(kind = 'check' OR measurement IN (
    {_RECENT} UNION SELECT average FROM ({_RECENT_SETS}) WHERE average IS NOT NULL
    UNION SELECT measurement FROM replicates WHERE average IS NULL OR average IN ({_RECENT_SETS})
))"""
# A file that grew is stored as a chain, each link of which needs those before it.
UNNEEDED_SOURCES = f"""FROM sources WHERE id NOT IN (
    WITH RECURSIVE needed (id) AS (
        SELECT source FROM results JOIN measurements ON measurements.id = measurement WHERE {KEPT}
        UNION SELECT parent FROM sources JOIN needed USING (id) WHERE parent IS NOT NULL
    ) SELECT id FROM needed
)"""


@dataclass(frozen=True)
class Pruning:
    """What a pruning drops, and what it must keep."""

    results: int
    sources: int
    source_bytes: int
    held_back: int  # old enough, but not yet delivered
    waiting_outputs: list[str]
    last_sequence: int


def prune(state_dir: Path, before: datetime, outputs: Collection[str], *, confirmed: bool = False) -> Pruning:
    """What goes of the results processed before this time. It goes only if confirmed, with the daemon stopped."""
    with StoreReader(state_dir) as reader:
        reader.require_existing()
        if not confirmed:
            return _survey(reader, before, outputs)
    with Store(state_dir) as store:
        pruning = _survey(store, before, outputs)
        with store.transaction():
            store.query(f"DELETE {UNNEEDED_SOURCES}", pruning.last_sequence)
            store.query(f"DELETE FROM results WHERE NOT {KEPT}", pruning.last_sequence)
            store.query("DELETE FROM replicates WHERE measurement NOT IN (SELECT measurement FROM results)")
        if store.query_value("PRAGMA freelist_count"):
            store.query("VACUUM")
    return pruning


def _survey(store: StoreReader, before: datetime, outputs: Collection[str]) -> Pruning:
    behind_corrections = "measurement FROM correction_scans" if store.knows_trust else "0"
    store.query(f"CREATE TEMP VIEW IF NOT EXISTS correction_measurements AS SELECT {behind_corrections}")
    # Only an unbroken run from the start, so that a wrong clock drops no more.
    [(last_old,)] = store.query(
        """SELECT coalesce(
            (SELECT sequence - 1 FROM results WHERE julianday(processed_at) >= julianday(?) ORDER BY sequence LIMIT 1),
            (SELECT max(sequence) FROM results), 0)""",
        before.isoformat(),
    )
    positions = {name: output_position(store, name) for name in (*outputs, *active_outputs(store))}
    last = min([last_old, *positions.values()])
    [(results,)] = store.query(f"SELECT count(*) FROM results WHERE NOT {KEPT}", last)
    [(held_back,)] = store.query("SELECT count(*) FROM results WHERE sequence > ? AND sequence <= ?", last, last_old)
    [(sources, size)] = store.query(f"SELECT count(*), total(length(data)) {UNNEEDED_SOURCES}", last)
    waiting = [name for name, position in positions.items() if position < last_old]
    return Pruning(results, sources, int(size), held_back, waiting, last)
