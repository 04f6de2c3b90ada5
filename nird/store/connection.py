"""Opening the store: to read, to write beside a daemon, or as the daemon."""

import fcntl
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from threading import RLock
from typing import IO, Any, Self

from nird.errors import DataError, about
from nird.store.mounts import require_local
from nird.store.schema import FILE_NAME, SCHEMA, migrate, schema_of

LOCK_NAME = "daemon.lock"
WAIT_SECONDS = 30  # for another writer
MOST_PARAMETERS = 500


class StoreReader:
    """The store, read-only. One that no daemon has made yet reads as empty. Threads may share it.

    It never upgrades the store, so `schema` may be that of an earlier release. `query` and its like are for the
    modules of this package alone.
    """

    def __init__(self, state_dir: Path) -> None:
        self.path = state_dir.absolute() / FILE_NAME
        self.lock = RLock()
        with self._guarded(), about(self.path):
            self._connection = self._connect()
            self.schema = schema_of(self._connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Release the file."""
        with self.lock:
            self._connection.close()

    def require_existing(self) -> None:
        """Raise `DataError` unless a daemon has made the store."""
        if not self.path.exists():
            raise DataError(f"{self.path} does not exist; no daemon has run on this state")

    @property
    def knows_trust(self) -> bool:
        """False for a store of schema 1, which lacks the tables and columns of findings, doubts and baselines."""
        return self.schema >= 2

    def copy_to(self, target: sqlite3.Connection) -> None:
        """Copy every page in one read transaction, which holds no writer up."""
        with self.lock:
            self._connection.backup(target)

    def query(self, sql: str, *parameters: object) -> list[Any]:
        """Run one statement, and return its rows."""
        with self._guarded():
            return self._connection.execute(sql, parameters).fetchall()

    def query_value(self, sql: str, *parameters: object) -> Any:
        """The first cell of the first row, or None if there is no row."""
        rows = self.query(sql, *parameters)
        return rows[0][0] if rows else None

    def query_column(self, sql: str, *parameters: object) -> list[Any]:
        """The first cell of each row."""
        return [row[0] for row in self.query(sql, *parameters)]

    def query_among(self, sql: str, *parameters: object, keys: Sequence[object]) -> Iterator[Any]:
        """The rows of a statement that ends in `IN`, for any number of keys."""
        for start in range(0, len(keys), MOST_PARAMETERS):
            chunk = keys[start : start + MOST_PARAMETERS]
            yield from self.query(f"{sql} ({placeholders(chunk)})", *parameters, *chunk)

    def _connect(self) -> sqlite3.Connection:
        if self.path.exists():
            connection = sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True, check_same_thread=False)
            if schema_of(connection):
                return connection
            connection.close()
        connection = sqlite3.connect(":memory:", check_same_thread=False)
        migrate(connection)
        return connection

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self.lock:
                yield
        except sqlite3.Error as error:
            raise DataError(f"{self.path}: {error}") from error


class Ledger(StoreReader):
    """The store, open for writing beside a running daemon."""

    def close(self) -> None:
        """Move the log into the store's file if that holds nobody up, and release it."""
        with suppress(DataError):
            self.query("PRAGMA busy_timeout = 0")
            self.query("PRAGMA wal_checkpoint(TRUNCATE)")
        # The last writer to close removes the WAL's files, without which a user who cannot make them cannot read.
        with StoreReader(self.path.parent):
            super().close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Make all that is written inside durable at once, or none of it."""
        with self._guarded(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        """Run one statement for each row."""
        with self._guarded():
            self._connection.executemany(sql, rows)

    def insert(self, sql: str, *parameters: object) -> int:
        """Return the new row's id. RETURNING needs SQLite 3.35, which some supported systems lack."""
        with self._guarded():
            return self._connection.execute(sql, parameters).lastrowid or 0

    def _connect(self) -> sqlite3.Connection:
        require_local(self.path.parent)
        self._claim()
        connection = sqlite3.connect(self.path, WAIT_SECONDS, check_same_thread=False, isolation_level=None)
        connection.executescript(
            """
            PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
            PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 33554432;
            """
        )
        if schema_of(connection) < SCHEMA:
            self._upgrade(connection)
        return connection

    def _claim(self) -> None:
        # A store that a command made as root would be closed to the daemon's user.
        self.require_existing()

    def _upgrade(self, connection: sqlite3.Connection) -> None:
        # Not under a running daemon, which is then of an earlier release and knows only the old tables.
        refusal = "an earlier release of nird is running on this store; restart the daemon, which upgrades it"
        lock_path = self.path.with_name(LOCK_NAME)
        # A restored store has no lock file, and one made by root would be closed to the daemon's user.
        with self._daemon_lock(refusal) if lock_path.exists() else nullcontext():
            migrate(connection)

    def _daemon_lock(self, refusal: str) -> IO[str]:
        lock_file = self.path.with_name(LOCK_NAME).open("a")
        try:
            fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            lock_file.close()
            raise DataError(refusal) from None
        return lock_file


class Store(Ledger):
    """The store as the daemon holds it. Only one process can."""

    def close(self) -> None:
        """Release the store, and then the right to hold it."""
        super().close()
        self._lock_file.close()

    def _claim(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._lock_file = self._daemon_lock("another nird is already running on this state; stop it first")

    def _upgrade(self, connection: sqlite3.Connection) -> None:
        migrate(connection)


def placeholders(values: Sequence[object]) -> str:
    """A question mark for each value."""
    return ", ".join("?" * len(values))
