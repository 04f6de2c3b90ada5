"""The scans of check samples, and where their judging had got to."""

from nird.store.connection import Ledger, StoreReader
from nird.store.result_rows import CURRENT, Entry, entries_where

_CHECKS = "FROM results INDEXED BY results_of_checks WHERE kind = 'check' AND instrument = ?"


def check_entries(store: StoreReader, instrument: str) -> list[Entry]:
    """The current results of an instrument's check scans, in the order stored."""
    return entries_where(store, f"sequence IN (SELECT sequence {_CHECKS}) AND {CURRENT}", instrument)


def last_check_sequence(store: StoreReader, instrument: str) -> int | None:
    """The sequence number of an instrument's newest result of a check scan."""
    sql = "SELECT max(sequence) FROM results INDEXED BY latest_checks WHERE kind = 'check' AND instrument = ?"
    sequence: int | None = store.query_value(sql, instrument)
    return sequence


def check_chart_version(store: StoreReader, instrument: str) -> tuple[object, ...]:
    """Changes with all in the store that the charts of an instrument's check samples show."""
    sql = f"""SELECT count(*), max(sequence), (SELECT max(id) FROM reference_values),
        (SELECT count(*) || ' ' || total(id) FROM events), (SELECT max(id) FROM corrections) {_CHECKS}"""
    return tuple(store.query(sql, instrument)[0])


def saved_check_state(store: StoreReader, instrument: str) -> str | None:
    """What `save_check_state` was last given. It is only a cache, and may be from an earlier release."""
    state: str | None = store.query_value("SELECT state FROM check_states WHERE instrument = ?", instrument)
    return state


def save_check_state(store: Ledger, instrument: str, state: str) -> None:
    """Within the transaction that stored the scans behind it."""
    store.query("INSERT OR REPLACE INTO check_states VALUES (?, ?)", instrument, state)
