"""The contents of files that gave results. A file that only grew is a chain, each link holding what was added."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nird.store.connection import Ledger, StoreReader


class StoredSource(NamedTuple):
    """One content of a file."""

    id: int
    path: bytes  # under the watched folder
    modified: float  # seconds since 1970
    size: int
    sha256: bytes
    parent: int | None  # the content that it starts with
    seen: bytes  # of a file with one spectrum: a digest of its ID and of the points that the model takes


_COLUMNS = ", ".join(f"sources.{name}" for name in StoredSource._fields)


def last_source_id(store: StoreReader) -> int:
    """The highest that was ever used."""
    return int(store.query_value("SELECT seq FROM sqlite_sequence WHERE name = 'sources'") or 0)


def insert_sources(store: Ledger, sources: Iterable[tuple[StoredSource, bytes]]) -> None:
    """Add each with the bytes that follow its parent's, within the caller's transaction."""
    rows = [(*source, added_bytes) for source, added_bytes in sources]
    store.execute_many("INSERT INTO sources VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)


def last_sources(store: StoreReader, instrument: str, paths: Sequence[bytes]) -> dict[bytes, StoredSource]:
    """The last content that was stored from each of these files."""
    sql = f"SELECT {_COLUMNS} FROM files JOIN sources ON sources.id = source WHERE instrument = ? AND files.path IN"
    sources = map(StoredSource._make, store.query_among(sql, instrument, keys=paths))
    return {source.path: source for source in sources}


def source_by_id(store: StoreReader, source_id: int) -> StoredSource | None:
    """None if it has been pruned."""
    rows = store.query(f"SELECT {_COLUMNS} FROM sources WHERE id = ?", source_id)
    return StoredSource._make(rows[0]) if rows else None


def source_bytes(store: StoreReader, source_id: int) -> bytes:
    """A stored file's whole content."""
    parts = []
    link = source_id
    while link:
        [(added_bytes, link)] = store.query("SELECT data, parent FROM sources WHERE id = ?", link)
        parts.append(added_bytes)
    return b"".join(reversed(parts))
