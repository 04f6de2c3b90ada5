"""Results that pass a filter: oldest first for outputs and replays, newest first for people."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from nird.data.results import COLUMNS, Kind, Result
from nird.store.connection import StoreReader, placeholders
from nird.store.result_rows import CURRENT, ENTRY_COLUMNS, Entry, entry_of, result_of, selected
from nird.store.results import Span

PAGE_ROWS = 2000
NEWEST = 2**63 - 1  # above every sequence number


class ResultFilter(NamedTuple):
    """Which results are wanted. What is left out passes all. Times are those of measurement."""

    instrument: str | None = None
    product: str | None = None
    sample: str | None = None
    since: datetime | None = None
    until: datetime | None = None  # itself not included
    kinds: Sequence[Kind] = ()
    current: bool = False  # only those that no replay has superseded
    result_id: str | None = None
    measurement: int | None = None  # give `sample` too, whose index finds it


EVERY_RESULT = ResultFilter()


class ListedResult(NamedTuple):
    """A result in a list, with its place in the store."""

    result: Result
    sequence: int
    measurement: int
    superseded: bool  # by a replay


def result_page(
    store: StoreReader, wanted: ResultFilter = EVERY_RESULT, after: int = 0, limit: int = PAGE_ROWS
) -> tuple[list[Result], int]:
    """A page of results in the order stored, and the `after` of the next page."""
    condition, parameters = _condition(wanted)
    sql = f"""SELECT {selected(store, COLUMNS)}, sequence FROM results
        WHERE {condition} AND sequence > ? ORDER BY sequence LIMIT ?"""
    rows = store.query(sql, *parameters, after, limit)
    last_sequence = rows[-1][-1] if rows else after
    return [result_of(row[:-1]) for row in rows], last_sequence


def result_pages(
    store: StoreReader, wanted: ResultFilter = EVERY_RESULT, limit: int = PAGE_ROWS
) -> Iterator[list[Result]]:
    """Every result that passes, in the order stored. No transaction stays open between pages."""
    page, after = result_page(store, wanted, limit=limit)
    while page:
        yield page
        page, after = result_page(store, wanted, after, limit)


def passing_entries(store: StoreReader, wanted: ResultFilter) -> Iterator[Entry]:
    """Every entry that passes, in the order stored. It reads a page at a time."""
    condition, parameters = _condition(wanted)
    sql = f"""SELECT {selected(store, ENTRY_COLUMNS)}, sequence FROM results
        WHERE {condition} AND sequence > ? ORDER BY sequence LIMIT {PAGE_ROWS}"""
    rows = store.query(sql, *parameters, 0)
    while rows:
        yield from (entry_of(row[:-1]) for row in rows)
        rows = store.query(sql, *parameters, rows[-1][-1])


def newest_results(store: StoreReader, wanted: ResultFilter, limit: int, before: int = NEWEST) -> list[ListedResult]:
    """The last that were stored before a sequence number, newest first."""
    condition, parameters = _condition(wanted)
    sql = f"""SELECT {selected(store, COLUMNS)}, sequence, measurement, NOT ({CURRENT}) FROM results
        WHERE {condition} AND sequence < ? ORDER BY sequence DESC LIMIT ?"""
    return [
        ListedResult(result_of(cells), sequence, measurement, bool(superseded))
        for *cells, sequence, measurement, superseded in store.query(sql, *parameters, before, limit)
    ]


def samples_containing(store: StoreReader, text: str, limit: int) -> list[str]:
    """The sample IDs that contain the text, in any letter case."""
    sql = r"""SELECT DISTINCT sample_id FROM results INDEXED BY results_by_sample
        WHERE sample_id LIKE ? ESCAPE '\' ORDER BY sample_id DESC LIMIT ?"""
    escaped = re.sub(r"[\\%_]", r"\\\g<0>", text)
    return store.query_column(sql, f"%{escaped}%", limit)


def instruments_and_products(store: StoreReader, wanted: ResultFilter) -> list[tuple[str, str]]:
    """Each pair of them among the results that pass."""
    condition, parameters = _condition(wanted)
    return store.query(f"SELECT DISTINCT instrument, product FROM results WHERE {condition}", *parameters)


def reported_measurements(store: StoreReader, wanted: ResultFilter) -> list[int]:
    """The measurements of the results that pass, in order. A replicate counts as its average, if it has one."""
    condition, parameters = _condition(wanted)
    average = "(SELECT average FROM replicates WHERE measurement = results.measurement)"
    sql = f"SELECT DISTINCT coalesce({average}, measurement) FROM results WHERE {condition} ORDER BY 1"
    return store.query_column(sql, *parameters)


def measurement_spans(store: StoreReader, wanted: ResultFilter) -> dict[int, Span]:
    """Where each measurement's results lie, with which `current_entries` is fast for any sample ID."""
    condition, parameters = _condition(wanted)
    sql = f"""SELECT measurement, min(sequence), max(sequence) FROM results
        WHERE {condition} AND +revision = 0 GROUP BY 1"""
    return {measurement: (first, last) for measurement, first, last in store.query(sql, *parameters)}


def _condition(wanted: ResultFilter) -> tuple[str, list[object]]:
    # A plus keeps SQLite off a column's index. That of samples is far more selective.
    comparisons = {
        "instrument = ?" if wanted.sample is None else "+instrument = ?": wanted.instrument,
        "+product = ?": wanted.product,
        "sample_id = ?": wanted.sample,
        "result_id = ?": wanted.result_id,
        "+measurement = ?": wanted.measurement,
        "julianday(measured_at) >= julianday(?)": wanted.since and wanted.since.isoformat(),
        "julianday(measured_at) < julianday(?)": wanted.until and wanted.until.isoformat(),
    }
    given = {clause: value for clause, value in comparisons.items() if value is not None}
    clauses = list(given)
    parameters: list[object] = list(given.values())
    if wanted.kinds:
        clauses.append(f"kind IN ({placeholders(wanted.kinds)})")
        parameters += wanted.kinds
    if wanted.current:
        clauses.append(CURRENT)
    return " AND ".join(clauses) or "1", parameters
