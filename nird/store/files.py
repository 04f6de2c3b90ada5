"""The files of watched folders: what each looked like when it was last handled, and what became of it."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from nird.store.connection import Ledger, StoreReader

FileState = Literal["done", "rejected", "unmatched", "ignored"]

# The index is partial, so a query must repeat its condition.
_WITHOUT_RESULTS = "FROM files INDEXED BY files_without_results WHERE state != 'done'"


class HandledFile(NamedTuple):
    """The last that was seen under a name."""

    instrument: str
    path: bytes  # under the watched folder
    signature: bytes  # changes whenever the file does
    state: FileState
    reason: str
    handled: float  # seconds since 1970
    source: int | None  # the last content that was stored from it


_COLUMNS = ", ".join(HandledFile._fields)


def note_files(store: Ledger, files: Iterable[HandledFile]) -> None:
    """Record what became of these files, within the caller's transaction."""
    store.execute_many("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?)", files)


def file_signatures(store: StoreReader, instrument: str, paths: Sequence[bytes]) -> dict[bytes, bytes]:
    """What these files looked like when they were last handled."""
    sql = "SELECT path, signature FROM files WHERE instrument = ? AND path IN"
    return dict(store.query_among(sql, instrument, keys=paths))


def forget_signatures(store: Ledger, instrument: str, paths: Sequence[bytes]) -> None:
    """Have the next scan take these files for changed, and so read them again."""
    with store.transaction():
        sql = "UPDATE files SET signature = x'' WHERE instrument = ? AND path = ?"
        store.execute_many(sql, [(instrument, path) for path in paths])


def adopt_settings(store: Ledger, instrument: str, digest: str) -> None:
    """Note the digest of an instrument's settings. If it is new, files that gave no result get another try."""
    if store.query_value("SELECT settings FROM instruments WHERE name = ?", instrument) == digest:
        return
    with store.transaction():
        store.query("INSERT OR REPLACE INTO instruments VALUES (?, ?)", instrument, digest)
        store.query("UPDATE files SET signature = x'' WHERE instrument = ? AND state != 'done'", instrument)


def files_without_results(store: StoreReader, instrument: str) -> list[HandledFile]:
    """An instrument's rejected, unmatched and ignored files, oldest first."""
    sql = f"SELECT {_COLUMNS} {_WITHOUT_RESULTS} AND instrument = ? ORDER BY handled"
    return list(map(HandledFile._make, store.query(sql, instrument)))


def count_files(store: StoreReader, instrument: str, state: FileState, since: float = float("-inf")) -> int:
    """How many of an instrument's files came to a state other than `done`, after a time in seconds since 1970."""
    sql = f"SELECT count(*) {_WITHOUT_RESULTS} AND instrument = ? AND state = ? AND handled > ?"
    return int(store.query_value(sql, instrument, state, since))


def newest_files(store: StoreReader, instrument: str, state: FileState, limit: int) -> list[HandledFile]:
    """An instrument's latest files in a state other than `done`, newest first."""
    sql = f"SELECT {_COLUMNS} {_WITHOUT_RESULTS} AND instrument = ? AND state = ? ORDER BY handled DESC LIMIT ?"
    return list(map(HandledFile._make, store.query(sql, instrument, state, limit)))


def failed_files(store: StoreReader, limit: int, skip: int = 0) -> list[HandledFile]:
    """The rejected and unmatched files of all instruments, newest first."""
    sql = f"""SELECT {_COLUMNS} FROM files WHERE (instrument, path) IN (
            SELECT instrument, path {_WITHOUT_RESULTS} AND state != 'ignored'
            ORDER BY handled DESC, path LIMIT ? OFFSET ?
        ) ORDER BY handled DESC, path"""
    return list(map(HandledFile._make, store.query(sql, limit, skip)))
