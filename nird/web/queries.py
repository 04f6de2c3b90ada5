"""The dashboard's questions to the store. Each goes through an index, newest first."""

import re
from datetime import UTC, datetime
from typing import NamedTuple

from nird.data.results import Result
from nird.files.paths import escaped_name
from nird.store import StoreReader
from nird.store.reading import CURRENT, RESULT_COLUMNS

PAGE = 100
MOST_SUGGESTIONS = 30
NEWEST = 2**63 - 1


class Row(NamedTuple):
    result: Result
    sequence: int
    measurement: int
    superseded: bool  # by a replay


class FileRow(NamedTuple):
    instrument: str
    file: str
    state: str
    reason: str
    at: str


def latest(
    store: StoreReader, limit: int = PAGE, before: int = NEWEST, sample: str = "", instrument: str = ""
) -> list[Row]:
    # The plus keeps SQLite on the index of samples, which is far more selective.
    conditions = {"sequence < ?": before, "sample_id = ?": sample, f"{'+' if sample else ''}instrument = ?": instrument}
    given = {clause: value for clause, value in conditions.items() if value != ""}
    return _rows(store, " AND ".join(given), *given.values(), limit=limit)


def by_id(store: StoreReader, result_id: str) -> Row | None:
    return next(iter(_rows(store, "result_id = ?", result_id, limit=1)), None)


def of_same_scan(store: StoreReader, row: Row) -> list[Row]:
    return _rows(store, "sample_id = ? AND +measurement = ?", row.result.sample_id, row.measurement, limit=PAGE)


def similar_samples(store: StoreReader, text: str) -> list[str]:
    """IDs that contain the text, in any letter case."""
    sql = r"""SELECT DISTINCT sample_id FROM results INDEXED BY results_by_sample
        WHERE sample_id LIKE ? ESCAPE '\' ORDER BY sample_id DESC LIMIT ?"""
    pattern = "%" + re.sub(r"[\\%_]", r"\\\g<0>", text) + "%"
    return [sample for (sample,) in store.query(sql, pattern, MOST_SUGGESTIONS)]


def stored_count(store: StoreReader) -> int:
    """Results ever stored, pruned ones too."""
    return int(store.query("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'results'")[0][0])


def failed_files(store: StoreReader, limit: int = PAGE, skip: int = 0) -> list[FileRow]:
    sql = """SELECT instrument, path, state, reason, handled FROM files WHERE (instrument, path) IN (
            SELECT instrument, path FROM files INDEXED BY files_without_results
            WHERE state != 'done' AND state != 'ignored' ORDER BY handled DESC, path LIMIT ? OFFSET ?
        ) ORDER BY handled DESC, path"""
    return [
        FileRow(instrument, escaped_name(path), state, reason, datetime.fromtimestamp(at, UTC).isoformat())
        for instrument, path, state, reason, at in store.query(sql, limit, skip)
    ]


def _rows(store: StoreReader, where: str, *parameters: object, limit: int) -> list[Row]:
    sql = f"""SELECT {RESULT_COLUMNS}, sequence, measurement, NOT ({CURRENT}) FROM results
        WHERE {where} ORDER BY sequence DESC LIMIT ?"""
    rows = store.query(sql, *parameters, limit)
    return [Row(Result._make(row[:-3]), row[-3], row[-2], bool(row[-1])) for row in rows]
