"""The daemon's side of the store. Each method is one durable transaction."""

import fcntl
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import sha256
from typing import Any, NamedTuple

from nird.data.exports import Export, Exports
from nird.data.results import Result
from nird.errors import DataError
from nird.store.ledger import Ledger
from nird.store.records import Computed, Entry, Outcome, Snapshot

INSERTS = {
    "sources": "INSERT INTO sources VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
    "measurements": "INSERT INTO measurements VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
    "faults": "INSERT INTO faults VALUES (?, 'invalid', ?)",
    "exports": "INSERT OR REPLACE INTO exports VALUES (?, ?, ?, ?)",
    "files": "INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?)",
}
REPLACES = "it replaces the result that this file gave before it was complete"


class Content(NamedTuple):
    source: int
    size: int
    sha256: bytes
    seen: bytes


class Earlier(NamedTuple):
    identity: bytes
    sample_id: str
    measured_at: str
    position: int
    path: bytes | None


class Store(Ledger):
    """The store, open for writing. Only one process can hold it so."""

    def _claim(self) -> None:
        self._lock_file = self.path.with_name("daemon.lock").open("a")
        try:
            fcntl.flock(self._lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self._lock_file.close()
            raise DataError("another nird is already running on this state; stop it first") from None

    def close(self) -> None:
        super().close()
        self._lock_file.close()

    def activate_outputs(self, names: Sequence[str]) -> None:
        if names != self.active_outputs():
            with self.transaction():
                self.query("DELETE FROM active_outputs")
                self.execute_many("INSERT INTO active_outputs VALUES (?)", zip(names))

    def set_ahead(self, output: str, result_ids: Iterable[str]) -> None:
        """Note the results that an output holds although the store has not delivered them."""
        with self.transaction():
            self.query("INSERT OR IGNORE INTO reconciled_outputs VALUES (?)", output)
            self.query("DELETE FROM delivered_ahead WHERE output = ?", output)
            rows = ((output, each) for each in result_ids)
            self.execute_many("INSERT INTO delivered_ahead VALUES (?, ?)", rows)

    def retry(self, instrument: str, paths: Sequence[bytes]) -> None:
        """Forget what these files looked like, so that the next scan takes them for changed."""
        with self.transaction():
            sql = "UPDATE files SET signature = x'' WHERE instrument = ? AND path = ?"
            self.execute_many(sql, ((instrument, path) for path in paths))

    def adopt(self, instrument: str, settings: str) -> None:
        """Note the digest of an instrument's settings. If it is new, files that gave no result get another try."""
        if self.query("SELECT settings FROM instruments WHERE name = ?", instrument) != [(settings,)]:
            with self.transaction():
                self.query("INSERT OR REPLACE INTO instruments VALUES (?, ?)", instrument, settings)
                self.query("UPDATE files SET signature = x'' WHERE instrument = ? AND state != 'done'", instrument)

    def set_position(self, output: str, position: int) -> None:
        self.query("INSERT OR REPLACE INTO outputs VALUES (?, ?)", output, position)

    def record(
        self,
        instrument: str,
        handled: Sequence[tuple[Snapshot, Outcome]],
        add: Callable[[list[Entry]], list[Result]] | None = None,
    ) -> list[Result]:
        """Note what became of these files, and add the results of measurements that are new. Return those.

        `add` takes the place of `add_results`, in the same transaction.
        """
        rows: dict[str, list[tuple[Any, ...]]] = {table: [] for table in INSERTS}
        entries: list[Entry] = []
        with self.transaction():
            last_id = {"sources": 0, "measurements": 0} | dict(self.query("SELECT name, seq FROM sqlite_sequence"))
            contents = self._last_contents(instrument, [snapshot.path for snapshot, _ in handled])
            known = self._earlier(instrument, [each for _, outcome in handled for each in outcome.measurements])
            exports = self._exports(instrument, [outcome.export.stem for _, outcome in handled if outcome.export])
            for (path, signature, modified, data), outcome in handled:
                last = contents.get(path)
                parent = last if last and sha256(memoryview(data)[: last.size]).digest() == last.sha256 else None
                source = last_id["sources"] + 1
                for each in _new(outcome.measurements, known, path, grew=parent is not None):
                    results = each.results
                    last_id["sources"] = source
                    number = last_id["measurements"] = last_id["measurements"] + 1
                    about = (instrument, results[0].sample_id, results[0].measured_at, source, each.position)
                    rows["measurements"].append((number, each.values_digest, each.identity, *about))
                    if outcome.export and exports.has_scan_of(outcome.export):
                        continue
                    if outcome.export and any(result.status != "invalid" for result in results):
                        exports.add(outcome.export)
                        rows["exports"].append((instrument, *outcome.export))
                    if parent and outcome.seen:  # one spectrum, written further
                        if outcome.seen == parent.seen:
                            continue
                        results = [result.flagged("warning", REPLACES) for result in results]
                    if each.faults:
                        rows["faults"] += [(number, reason) for reason in each.faults]
                    entries += [Entry(number, each.setup, result) for result in results]
                if last_id["sources"] == source:
                    last = contents[path] = Content(source, len(data), sha256(data).digest(), outcome.seen)
                    stored = (parent.source, last.seen, data[parent.size :]) if parent else (None, last.seen, data)
                    rows["sources"].append((source, path, modified, last.size, last.sha256, *stored))
                state = (outcome.state, outcome.reason, time.time(), last.source if last else None)
                rows["files"].append((instrument, path, signature, *state))
            for table, sql in INSERTS.items():
                self.execute_many(sql, rows[table])
            return (add or self.add_results)(entries)

    def _last_contents(self, instrument: str, paths: Sequence[bytes]) -> dict[bytes, Content]:
        sql = """SELECT files.path, source, size, sha256, seen FROM files JOIN sources ON sources.id = source
            WHERE instrument = ? AND files.path IN"""
        return {row[0]: Content._make(row[1:]) for row in self._among(sql, instrument, paths)}

    def _exports(self, instrument: str, stems: Sequence[str]) -> Exports:
        exports, sql = Exports(), "SELECT stem, variant, sketch FROM exports WHERE instrument = ? AND stem IN"
        for row in self._among(sql, instrument, stems):
            exports.add(Export._make(row))
        return exports

    def _earlier(self, instrument: str, measurements: Sequence[Computed]) -> dict[bytes, list[Earlier]]:
        """The stored measurements with the values of any of these, oldest first."""
        sql = """SELECT measurements.id, values_digest, identity, sample_id, measured_at, position, path
            FROM measurements LEFT JOIN sources ON sources.id = source
            WHERE instrument = ? AND values_digest IN"""
        known: dict[bytes, list[Earlier]] = {}
        for row in sorted(self._among(sql, instrument, list({each.values_digest for each in measurements}))):
            known.setdefault(row[1], []).append(Earlier._make(row[2:]))
        return known


def _new(
    measurements: Sequence[Computed], known: dict[bytes, list[Earlier]], path: bytes, *, grew: bool
) -> Iterator[Computed]:
    """The measurements not yet known, which become so. One that repeats another's values is invalid."""
    for each in measurements:
        earlier, results, judged = known.setdefault(each.values_digest, []), each.results, each
        if earlier:
            if any(other.identity == each.identity for other in earlier):
                continue
            # A table without IDs names its only row after the file, and numbers it once a second arrives.
            if grew and any((other.path, other.position) == (path, each.position) for other in earlier):
                continue
            reason = (
                f'the same values as sample "{earlier[0].sample_id}" of {earlier[0].measured_at}:'
                " a stuck export or a copy"
            )
            results = [result.flagged("invalid", reason) for result in results]
            judged = each._replace(results=results, faults=(*each.faults, reason))
        earlier.append(Earlier(each.identity, results[0].sample_id, results[0].measured_at, each.position, path))
        yield judged
