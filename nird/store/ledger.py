"""The store, open for writing beside a running daemon. Each method is one durable transaction."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from nird.data.results import COLUMNS, Result
from nird.errors import DataError
from nird.store.mounts import require_local
from nird.store.reading import RESULT_COLUMNS, StoreReader
from nird.store.records import Entry
from nird.store.schema import migrate

WAIT_SECONDS = 30  # for another writer
ADD_RESULT = f"INSERT INTO results (measurement, setup, {RESULT_COLUMNS}) VALUES (?, ?{', ?' * len(COLUMNS)})"


class Ledger(StoreReader):
    def _connect(self) -> sqlite3.Connection:
        require_local(self.path.parent)
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._claim()
        connection = sqlite3.connect(self.path, WAIT_SECONDS, check_same_thread=False, isolation_level=None)
        connection.executescript(
            """
            PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
            PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 33554432;
            """
        )
        migrate(connection)
        return connection

    def _claim(self) -> None:
        # A store that a command made as root would be closed to the daemon's user.
        self.require_existing()

    def execute_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._guarded():
            self._connection.executemany(sql, rows)

    def insert(self, sql: str, *parameters: object) -> int:
        """Return the new row's id. RETURNING needs SQLite 3.35, which some supported systems lack."""
        with self._guarded():
            return self._connection.execute(sql, parameters).lastrowid or 0

    def close(self) -> None:
        # The last writer to close removes the WAL's files, without which a user who cannot make them cannot read.
        with suppress(DataError):
            self.query("PRAGMA busy_timeout = 0")
            self.query("PRAGMA wal_checkpoint(TRUNCATE)")
        with StoreReader(self.path.parent):
            super().close()

    def add_artifact(self, fingerprint: str, data: bytes, recipe_key: str | None = None) -> None:
        with self.transaction():
            self.query("INSERT OR IGNORE INTO artifacts VALUES (?, ?)", fingerprint, data)
            if recipe_key:
                self.query("INSERT OR IGNORE INTO recipes VALUES (?, ?)", recipe_key, fingerprint)

    def add_setup(self, model: str, transfer: str, settings: Mapping[str, Any], versions: Mapping[str, str]) -> int:
        row = (model, transfer, *(json.dumps(each, sort_keys=True, default=str) for each in (settings, versions)))
        with self.transaction():
            self.query("INSERT OR IGNORE INTO setups VALUES (NULL, ?, ?, ?, ?)", *row)
            found = self.query("SELECT id FROM setups WHERE (model, transfer, settings, versions) = (?, ?, ?, ?)", *row)
        return int(found[0][0])

    def add_results(self, entries: Sequence[Entry]) -> list[Result]:
        """Within the caller's transaction."""
        self.execute_many(ADD_RESULT, [(measurement, setup, *result) for measurement, setup, result in entries])
        return [entry.result for entry in entries]

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._guarded(), self._connection:
            self._connection.execute("BEGIN IMMEDIATE")
            yield
