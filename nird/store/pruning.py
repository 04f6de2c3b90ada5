"""Dropping old results and the file contents behind them."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from nird.store.reading import StoreReader
from nird.store.writing import Store

# Of the results after number ?1. A file that grew is stored as a chain, each link of which needs those before it.
UNNEEDED_SOURCES = """FROM sources WHERE id NOT IN (
    WITH RECURSIVE needed (id) AS (
        SELECT source FROM results JOIN measurements ON measurements.id = measurement WHERE sequence > ?1
        UNION SELECT parent FROM sources JOIN needed USING (id) WHERE parent IS NOT NULL
    ) SELECT id FROM needed
)"""


@dataclass(frozen=True)
class Pruning:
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
            store.query("DELETE FROM results WHERE sequence <= ?", pruning.last_sequence)
        if store.query("PRAGMA freelist_count") != [(0,)]:
            store.query("VACUUM")
    return pruning


def _survey(store: StoreReader, before: datetime, outputs: Collection[str]) -> Pruning:
    # Only an unbroken run from the start, so that a wrong clock drops no more and sequence numbers keep no gaps.
    [(last_old,)] = store.query(
        """SELECT coalesce(
            (SELECT sequence - 1 FROM results WHERE julianday(processed_at) >= julianday(?) ORDER BY sequence LIMIT 1),
            (SELECT max(sequence) FROM results), 0)""",
        before.isoformat(),
    )
    positions = {name: store.position(name) for name in (*outputs, *store.active_outputs())}
    last = min([last_old, *positions.values()])
    count = "SELECT count(*) FROM results WHERE sequence > ? AND sequence <= ?"
    [(results,)], [(held_back,)] = store.query(count, 0, last), store.query(count, last, last_old)
    [(sources, size)] = store.query(f"SELECT count(*), total(length(data)) {UNNEEDED_SOURCES}", last)
    waiting = [name for name, position in positions.items() if position < last_old]
    return Pruning(results, sources, int(size), held_back, waiting, last)
