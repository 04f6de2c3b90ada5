"""How far each output has got. Its position is the sequence number of the last result that it has delivered."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from nird.store.connection import Ledger, StoreReader

ID_PAGE_ROWS = 10_000


class Backlog(NamedTuple):
    """The results that an output has yet to deliver."""

    results: int
    oldest_processed_at: str


def output_position(store: StoreReader, output: str) -> int:
    """0 for an output that has delivered nothing."""
    return int(store.query_value("SELECT position FROM outputs WHERE name = ?", output) or 0)


def set_output_position(store: Ledger, output: str, position: int) -> None:
    """Record, durably, that everything up to here is delivered."""
    store.query("INSERT OR REPLACE INTO outputs VALUES (?, ?)", output, position)


def output_backlog(store: StoreReader, output: str) -> Backlog | None:
    """None if the output has caught up."""
    sql = """SELECT (SELECT max(sequence) FROM results) - sequence + 1, processed_at FROM results
        WHERE sequence > ? ORDER BY sequence LIMIT 1"""
    rows = store.query(sql, output_position(store, output))
    return Backlog._make(rows[0]) if rows else None


def active_outputs(store: StoreReader) -> list[str]:
    """Those of the configuration that ran last."""
    return store.query_column("SELECT name FROM active_outputs ORDER BY rowid")


def activate_outputs(store: Ledger, outputs: Sequence[str]) -> None:
    """Record the outputs of the configuration that now runs."""
    if list(outputs) == active_outputs(store):
        return
    with store.transaction():
        store.query("DELETE FROM active_outputs")
        store.execute_many("INSERT INTO active_outputs VALUES (?)", [(name,) for name in outputs])


def delivered_result_ids(store: StoreReader, output: str) -> Iterator[list[str]]:
    """The IDs up to an output's position, in pages."""
    position = output_position(store, output)
    sql = "SELECT result_id FROM results WHERE sequence > ? AND sequence <= ?"
    for start in range(0, position, ID_PAGE_ROWS):
        yield store.query_column(sql, start, min(start + ID_PAGE_ROWS, position))


def delivered_ahead(store: StoreReader, output: str) -> set[str] | None:
    """The results that an output holds although the store has not delivered them. None if it was never asked."""
    if not store.query("SELECT 1 FROM reconciled_outputs WHERE name = ?", output):
        return None
    return set(store.query_column("SELECT result_id FROM delivered_ahead WHERE output = ?", output))


def set_delivered_ahead(store: Ledger, output: str, result_ids: Iterable[str]) -> None:
    """Record the answer to `delivered_ahead`."""
    with store.transaction():
        store.query("INSERT OR IGNORE INTO reconciled_outputs VALUES (?)", output)
        store.query("DELETE FROM delivered_ahead WHERE output = ?", output)
        store.execute_many("INSERT INTO delivered_ahead VALUES (?, ?)", [(output, each) for each in result_ids])
