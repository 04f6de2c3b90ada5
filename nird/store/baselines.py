"""Baselines: states of an instrument that are known to be right, and that later scans are compared with."""

from typing import Literal, NamedTuple

from nird.store.connection import Ledger, StoreReader, placeholders

BaselineKind = Literal[
    "accepted",  # by `nird baseline accept`
    "correction",  # the scans behind an accepted correction
    "reworked",  # the same, under a later model or transfer
    "confirmed",  # scans that laboratory values showed to be right
    "transfer",  # new standards
]


class Baseline(NamedTuple):
    """One for one series, under one model, transfer and correction. Scans are told by their measurement's number."""

    kind: BaselineKind
    instrument: str
    product: str
    property: str
    model: str  # as in results
    transfer: str
    correction: str
    at: str
    note: str
    after_scan: int  # the last that was stored before it
    after_time: float  # when that was measured, in seconds since 1970
    scans: int = 0
    spectrum: bytes = b""  # their mean on the model's axis, as float64. Empty for the model's or transfer's own
    id: int | None = None


_COLUMNS = ", ".join(Baseline._fields)


def save_baseline(store: Ledger, baseline: Baseline) -> None:
    """Add it, or replace the one with its `id`."""
    store.query(f"INSERT OR REPLACE INTO baselines ({_COLUMNS}) VALUES ({placeholders(baseline)})", *baseline)


def stored_baselines(store: StoreReader, instrument: str | None = None) -> list[Baseline]:
    """Those of one instrument or of all, oldest first, without their spectra."""
    if not store.knows_trust:
        return []
    columns = _COLUMNS.replace("spectrum", "x''")
    sql = f"SELECT {columns} FROM baselines WHERE ?1 IS NULL OR instrument = ?1 ORDER BY id"
    return list(map(Baseline._make, store.query(sql, instrument)))


def baselines_under(store: StoreReader, setup: tuple[str, str, str, str]) -> list[Baseline]:
    """All those of an instrument, product, model and transfer, oldest first."""
    if not store.knows_trust:
        return []
    sql = f"SELECT {_COLUMNS} FROM baselines WHERE (instrument, product, model, transfer) = (?, ?, ?, ?) ORDER BY id"
    return list(map(Baseline._make, store.query(sql, *setup)))


def latest_baselines(store: StoreReader, setup: tuple[str, str, str, str]) -> dict[tuple[str, str], Baseline]:
    """Those of an instrument, product, model and transfer: the latest for each property and correction."""
    if not store.knows_trust:
        return {}
    sql = f"""SELECT {_COLUMNS} FROM baselines WHERE id IN (SELECT max(id) FROM baselines
        WHERE (instrument, product, model, transfer) = (?, ?, ?, ?) GROUP BY property, correction)"""
    baselines = map(Baseline._make, store.query(sql, *setup))
    return {(baseline.property, baseline.correction): baseline for baseline in baselines}
