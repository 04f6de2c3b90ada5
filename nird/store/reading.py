"""Questions to the store. They are safe to ask while a daemon writes to it."""

import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from threading import RLock
from typing import Any, NamedTuple, Self

from nird.data.results import COLUMNS, Result
from nird.errors import DataError, about
from nird.store.records import Entry, FileState
from nird.store.schema import FILE_NAME, MIGRATIONS, migrate, version_of

RESULT_COLUMNS = ", ".join(COLUMNS)
MOST_PARAMETERS = 500
# A condition on `results`: no later revision stands in for the row.
CURRENT = """NOT EXISTS (SELECT 1 FROM results AS later INDEXED BY revisions WHERE later.revision > 0
    AND later.measurement = results.measurement AND later.property = results.property
    AND later.revision > results.revision)"""


class FileRecord(NamedTuple):
    path: bytes
    state: FileState
    reason: str


class StoreReader:
    """The store, read-only. One that no daemon has made yet reads as empty. Threads may share it."""

    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir.absolute() / FILE_NAME
        self.lock = RLock()
        with self._guarded(), about(self.path):
            self._connection = self._connect()

    def _connect(self) -> sqlite3.Connection:
        if self.path.exists():
            connection = sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True, check_same_thread=False)
            if (version := version_of(connection)) == len(MIGRATIONS):
                return connection
            connection.close()
            if version:
                raise DataError("it was written by an older nird; start the daemon once to upgrade it")
        connection = sqlite3.connect(":memory:", check_same_thread=False)
        migrate(connection)
        return connection

    def close(self) -> None:
        with self.lock:
            self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def results(
        self,
        *,
        after: int = 0,
        limit: int = 2000,
        instrument: str | None = None,
        sample: str | None = None,
        since: datetime | None = None,
        kinds: Collection[str] = (),
        current: bool = False,
    ) -> tuple[list[Result], int]:
        """A page of results in the order stored, and the `after` of the next page."""
        conditions = {
            "sequence > ?": after,
            # The plus keeps SQLite on the index of samples, which is far more selective.
            f"{'' if sample is None else '+'}instrument = ?": instrument,
            "sample_id = ?": sample,
            "julianday(measured_at) >= julianday(?)": since and since.isoformat(),
        }
        given = {clause: value for clause, value in conditions.items() if value is not None}
        where = " AND ".join(given)
        if kinds:
            where += f" AND kind IN ({','.join('?' * len(kinds))})"
        if current:
            where += f" AND {CURRENT}"
        rows = self.query(
            f"SELECT {RESULT_COLUMNS}, sequence FROM results WHERE {where} ORDER BY sequence LIMIT ?",
            *given.values(),
            *kinds,
            limit,
        )
        return [Result._make(row[:-1]) for row in rows], rows[-1][-1] if rows else after

    def pages(self, **filters: Any) -> Iterator[list[Result]]:
        """Every result that passes the filters of `results`. No transaction stays open between pages."""
        page, after = self.results(**filters)
        while page:
            yield page
            page, after = self.results(after=after, **filters)

    def entries(self, where: str, *parameters: object) -> list[Entry]:
        """The results that meet an SQL condition, in the order stored."""
        sql = f"SELECT measurement, setup, {RESULT_COLUMNS} FROM results WHERE {where} ORDER BY +sequence"
        return [Entry(row[0], row[1], Result._make(row[2:])) for row in self.query(sql, *parameters)]

    def current(self, measurement: int, span: tuple[int, int] | None = None) -> list[Entry]:
        """A measurement's highest revision of each property. `span` holds the sequence numbers of revision 0."""
        # There is no index on measurements, which would slow every backlog down. That on samples serves
        # in its place, but is slow for an ID that very many measurements share.
        first = (
            "sequence BETWEEN ?2 AND ?3" if span else "sample_id = (SELECT sample_id FROM measurements WHERE id = ?1)"
        )
        entries = self.entries(f"{first} AND +measurement = ?1 AND revision = 0", measurement, *span or ())
        entries += self.entries("measurement = ? AND revision > 0", measurement)
        return list({entry.result.property: entry for entry in entries}.values())

    def replicates(self, average: int) -> list[int]:
        rows = self.query("SELECT measurement FROM replicates WHERE average = ? ORDER BY measurement", average)
        return [measurement for (measurement,) in rows]

    def files_without_results(self, instrument: str) -> list[FileRecord]:
        rows = self.query(
            "SELECT path, state, reason FROM files WHERE instrument = ? AND state != 'done' ORDER BY handled",
            instrument,
        )
        return list(map(FileRecord._make, rows))

    def signatures(self, instrument: str, paths: Sequence[bytes]) -> dict[bytes, bytes]:
        """What these files looked like when they were last handled."""
        sql = "SELECT path, signature FROM files WHERE instrument = ? AND path IN"
        return dict(self._among(sql, instrument, paths))

    def source(self, source_id: int) -> bytes:
        """A stored file's whole content."""
        parts = []
        while source_id:
            [(data, source_id)] = self.query("SELECT data, parent FROM sources WHERE id = ?", source_id)
            parts.append(data)
        return b"".join(reversed(parts))

    def artifact(self, fingerprint: str) -> bytes:
        for (data,) in self.query("SELECT data FROM artifacts WHERE fingerprint = ?", fingerprint):
            return bytes(data)
        raise DataError(f"{self.path} holds no model or transfer {fingerprint}")

    def fitted(self, recipe_key: str) -> bytes | None:
        """The transfer that this recipe gave, if it has been fitted."""
        rows = self.query("SELECT transfer FROM recipes WHERE key = ?", recipe_key)
        return self.artifact(rows[0][0]) if rows else None

    def position(self, output: str) -> int:
        rows = self.query("SELECT position FROM outputs WHERE name = ?", output)
        return int(rows[0][0]) if rows else 0

    def require_existing(self) -> None:
        if not self.path.exists():
            raise DataError(f"{self.path} does not exist; no daemon has run on this state")

    def copy_to(self, target: sqlite3.Connection) -> None:
        """Copy every page in one read transaction, which holds no writer up."""
        with self.lock:
            self._connection.backup(target)

    def active_outputs(self) -> list[str]:
        return [name for (name,) in self.query("SELECT name FROM active_outputs ORDER BY rowid")]

    def query(self, sql: str, *parameters: object) -> list[Any]:
        with self._guarded():
            return self._connection.execute(sql, parameters).fetchall()

    def _among(self, sql: str, instrument: str, keys: Sequence[bytes | str]) -> Iterator[Any]:
        for start in range(0, len(keys), MOST_PARAMETERS):
            chunk = keys[start : start + MOST_PARAMETERS]
            yield from self.query(f"{sql} ({','.join('?' * len(chunk))})", instrument, *chunk)

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self.lock:
                yield
        except sqlite3.Error as error:
            raise DataError(f"{self.path}: {error}") from error
