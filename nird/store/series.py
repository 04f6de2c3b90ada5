"""Results as monitoring needs them. A series is one instrument's results for one product and property."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from nird.data.findings import is_usable
from nird.store.connection import StoreReader
from nird.store.result_rows import findings_of, selected
from nird.store.spellings import SPELLED_LIKE, loose_ids
from nird.store.watches import adopted_uses

SeriesKey = tuple[str, str, str]  # instrument, product and property


class SeriesSetup(NamedTuple):
    """What gives a series its results."""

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
    is_usable: bool  # its estimate counts, though a doubt may have made it invalid


def series_setups(store: StoreReader) -> dict[SeriesKey, SeriesSetup]:
    """Every series that has results, in order, with the setup of its last or one that was adopted since.

    It takes one step through the index for each.
    """
    adopted = {(use.instrument, use.product): (use, after) for use, after in adopted_uses(store).items()}
    setups = {}
    row = _last_row(store, "1")
    while row:
        instrument, product, name = row[:3]
        setup = SeriesSetup._make(row[3:6])
        use, after_sequence = adopted.get((instrument, product), (None, 0))
        if use and after_sequence >= row[6]:
            setup = setup._replace(model=use.model, transfer=use.transfer)
        setups[instrument, product, name] = setup
        row = (
            _last_row(store, "instrument = ? AND product = ? AND property < ?", instrument, product, name)
            or _last_row(store, "instrument = ? AND product < ?", instrument, product)
            or _last_row(store, "instrument < ?", instrument)
        )
    return dict(reversed(setups.items()))


def scans_like(store: StoreReader, sample_ids: Iterable[str]) -> list[Scanned]:
    """Every revision of the reported results of these samples, in any spelling."""
    kept_half_width = selected(store, ["half_width"])
    sql = f"""SELECT sample_id, property, measurement, revision, result_id, instrument, product, unit,
        estimate, coalesce((upper - lower) / 2.0, {kept_half_width}), status, measured_at,
        (julianday(measured_at) - 2440587.5) * 86400, model, transfer, correction, input_q,
        CASE WHEN status = 'invalid' THEN {selected(store, ["findings"])} END
        FROM results WHERE kind IN ('sample', 'average') AND {SPELLED_LIKE}"""
    scans = []
    for *cells, input_q, findings in store.query(sql, loose_ids(sample_ids)):
        # An invalid row of schema 1 has no findings, and was never invalid by a doubt.
        counts = findings is None or (bool(findings) and is_usable(findings_of(findings), input_q))
        scans.append(Scanned._make((*cells, counts)))
    return scans


def scanned_spellings(store: StoreReader, sample_ids: Iterable[str]) -> set[str]:
    """The spellings of these IDs that have results of any kind."""
    return set(store.query_column(f"SELECT sample_id FROM results WHERE {SPELLED_LIKE}", loose_ids(sample_ids)))


def _last_row(store: StoreReader, condition: str, *parameters: str) -> tuple[Any, ...]:
    sql = f"""SELECT instrument, product, property, unit, model, transfer, sequence
        FROM results INDEXED BY results_by_series WHERE {condition}
        ORDER BY instrument DESC, product DESC, property DESC, sequence DESC LIMIT 1"""
    rows = store.query(sql, *parameters)
    return rows[0] if rows else ()
