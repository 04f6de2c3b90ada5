"""The scans of check samples, and where their judging had got to."""

from nird.store.connection import Ledger, StoreReader
from nird.store.result_rows import CURRENT, Entry, entries_where

_CHECKS = "FROM results INDEXED BY results_of_checks WHERE kind = 'check' AND instrument = ?"


def check_entries(store: StoreReader, instrument: str) -> list[Entry]:
    """The current results of an instrument's check scans, in the order stored."""
    return entries_where(store, f"sequence IN (SELECT sequence {_CHECKS}) AND {CURRENT}", instrument)


def check_times(store: StoreReader, instrument: str, limit: int = -1) -> list[str]:
    """When the last check scans that were stored had been measured, or all of them."""
    sql = """SELECT measured_at FROM results INDEXED BY latest_checks WHERE kind = 'check' AND instrument = ?
        ORDER BY sequence DESC LIMIT ?"""
    return store.query_column(sql, instrument, limit)


def check_offset(
    store: StoreReader, instrument: str, key: tuple[str, str, str], earlier: str, later: str
) -> float | None:
    """How much higher a product's check sample reads in a property under one setup than under an earlier one."""
    if not store.knows_trust:
        return None
    sql = """SELECT amount FROM check_offsets
        WHERE (instrument, product, sample, property, earlier, later) = (?, ?, ?, ?, ?, ?)"""
    amount: float | None = store.query_value(sql, instrument, *key, earlier, later)
    return amount


def note_check_offset(
    store: Ledger, instrument: str, key: tuple[str, str, str], earlier: str, later: str, amount: float
) -> None:
    """Record the answer to `check_offset`. The first stays, so that old scans are judged as they were."""
    store.query(
        "INSERT OR IGNORE INTO check_offsets VALUES (?, ?, ?, ?, ?, ?, ?)", instrument, *key, earlier, later, amount
    )


def check_chart_version(store: StoreReader, instrument: str) -> tuple[object, ...]:
    """Changes with all in the store that the charts of an instrument's check samples show."""
    last_baseline = "(SELECT max(id) FROM baselines)" if store.knows_trust else "0"
    sql = f"""SELECT count(*), max(sequence), (SELECT max(id) FROM reference_values), {last_baseline},
        (SELECT count(*) || ' ' || total(id) FROM events), (SELECT max(id) FROM corrections) {_CHECKS}"""
    return tuple(store.query(sql, instrument)[0])


def saved_check_state(store: StoreReader, instrument: str) -> str | None:
    """What `save_check_state` was last given. It is only a cache."""
    state: str | None = store.query_value("SELECT state FROM check_states WHERE instrument = ?", instrument)
    return state


def save_check_state(store: Ledger, instrument: str, state: str) -> None:
    """Within the transaction that stored the scans behind it."""
    store.query("INSERT OR REPLACE INTO check_states VALUES (?, ?)", instrument, state)
