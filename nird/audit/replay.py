"""Stored spectra through another model or transfer. A result that changes becomes a revision."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from datetime import datetime
from hashlib import sha256
from typing import NamedTuple

from nird.audit.replay_routes import Overrides, Target, Targets
from nird.audit.trace import Archive, same_number
from nird.data.results import Result, Status
from nird.data.source import ReadSettings
from nird.errors import NirdError
from nird.lab.averages import averages
from nird.lab.loader import Lab
from nird.lab.planner import store_setup
from nird.lab.predictions import PREDATES, predates
from nird.lab.specifications import Corrections, reported
from nird.prediction.pipeline import Measurement
from nird.store import Entry, Ledger, StoreReader

CHUNK = 256  # measurements in a transaction, for which a running daemon waits
COMPARED = (
    "value",
    "estimate",
    "lower",
    "upper",
    "status",
    "product",
    "model",
    "transfer",
    "correction",
    "spec_lower",
    "spec_upper",
    "in_spec",
)


class Filters(NamedTuple):
    instrument: str | None = None
    product: str | None = None
    sample: str | None = None
    since: datetime | None = None
    until: datetime | None = None


class Change(NamedTuple):
    old: Result | None  # None for a property that the earlier model lacked
    new: Result


class Replay:
    """With a `Ledger` it commits; with a reader it only shows."""

    def __init__(
        self, lab: Lab, store: StoreReader, filters: Filters, overrides: Overrides, latest_correction: bool = False
    ) -> None:
        self._latest_correction = latest_correction
        store.require_existing()
        if filters.instrument:
            lab.config.require_instrument(filters.instrument)
        self._store, self._archive = store, Archive(store, lab.registry)
        conditions = {
            "instrument = ?": filters.instrument,
            "product = ?": filters.product,
            "sample_id = ?": filters.sample,
            "julianday(measured_at) >= julianday(?)": filters.since and filters.since.isoformat(),
            "julianday(measured_at) < julianday(?)": filters.until and filters.until.isoformat(),
        }
        given = {clause: value for clause, value in conditions.items() if value is not None}
        chosen = f"FROM results WHERE {' AND '.join(given) or 1}"
        pairs = store.query(f"SELECT DISTINCT instrument, product {chosen}", *given.values())
        self._targets = Targets(lab, store, pairs, overrides)
        # A set of replicates is replayed whole, under the number of its average.
        sql = f"""SELECT DISTINCT coalesce((SELECT average FROM replicates WHERE measurement = results.measurement),
            measurement) {chosen} ORDER BY 1"""
        self._numbers: list[int] = [number for (number,) in store.query(sql, *given.values())]
        sql = f"SELECT measurement, min(sequence), max(sequence) {chosen} AND +revision = 0 GROUP BY 1"
        self._spans = {number: (first, last) for number, first, last in store.query(sql, *given.values())}
        self._setups: dict[tuple[Target, ReadSettings], int] = {}
        self.unchanged = 0
        self.skipped: list[str] = []  # a reason for each measurement that keeps its results

    def changes(self) -> Iterator[list[Change]]:
        store = self._store
        for start in range(0, len(self._numbers), CHUNK):
            sets = {number: store.replicates(number) for number in self._numbers[start : start + CHUNK]}
            scans = [each for number, members in sets.items() for each in members or [number]]
            computed = self._computed(scans)
            with store.transaction() if isinstance(store, Ledger) else nullcontext():
                revisions = list(self._revisions(sets, computed))
                if isinstance(store, Ledger):
                    store.add_results([entry for _, entry in revisions])
            yield [Change(old, entry.result) for old, entry in revisions]

    def _current(self, number: int) -> list[Entry]:
        return self._store.current(number, self._spans.get(number))

    def _computed(self, numbers: Sequence[int]) -> dict[int, tuple[Target, list[Entry]]]:
        waiting: dict[Target, list[tuple[Entry, Measurement]]] = {}
        for old in (self._current(number)[-1] for number in numbers):
            try:
                spectrum = self._archive.spectrum(old)
                target = self._targets.of(old.result, spectrum.scans[0])
                [measurement] = target.pipeline.measurements(spectrum, old.result.instrument, target.route.product)
            except NirdError as error:
                self.skipped.append(f'{old.result.instrument}, sample "{old.result.sample_id}": {error}')
            else:
                waiting.setdefault(target, []).append((old, measurement))
        computed = {}
        for target, pairs in waiting.items():
            corrections = Corrections(self._store, pairs[0][0].result.instrument)
            for (old, measurement), results in zip(pairs, target.pipeline.results([m for _, m in pairs]), strict=True):
                faults = self._store.query("SELECT status, reason FROM faults WHERE measurement = ?", old.measurement)
                faults += [("warning", PREDATES)] * predates(measurement, target.route)
                setup = self._setup(target, self._archive.setup(old.setup).settings)
                # A correction for a drift would spoil the scans from before it, so each keeps the one it had.
                had = {each.result.property: each.result.correction for each in self._current(old.measurement)}
                kept = [None if self._latest_correction else had.get(each.property, "") for each in results]
                finished = [
                    _finished(each, old.result, faults, target) for each in map(corrections.applied, results, kept)
                ]
                computed[old.measurement] = (target, [Entry(old.measurement, setup, each) for each in finished])
        return computed

    def _setup(self, target: Target, settings: ReadSettings) -> int:
        if isinstance(self._store, Ledger) and (target, settings) not in self._setups:
            applied = (target.pipeline.model, target.pipeline.transfer, settings, target.recipe_key)
            self._setups[target, settings] = store_setup(self._store, *applied)
        return self._setups.get((target, settings), 0)

    def _revisions(
        self, sets: dict[int, list[int]], computed: dict[int, tuple[Target, list[Entry]]]
    ) -> Iterator[tuple[Result | None, Entry]]:
        for number, members in sets.items():
            if not all(each in computed for each in members or [number]):
                continue
            for each in members or [number]:
                yield from self._differing(each, computed[each][1])
            if members:
                [(wanted,)] = self._store.query("SELECT wanted FROM replicates WHERE measurement = ?", members[-1])
                rules = computed[members[0]][0].route.rules
                yield from self._differing(number, averages(number, [computed[m][1] for m in members], wanted, rules))

    def _differing(self, number: int, entries: list[Entry]) -> Iterator[tuple[Result | None, Entry]]:
        current = {entry.result.property: entry.result for entry in self._current(number)}
        revision = 1 + max((each.revision for each in current.values()), default=0)
        for entry in entries:
            old, new = current.get(entry.result.property), entry.result
            if old and _same(old, new):
                self.unchanged += 1
            else:
                result_id = sha256(ascii((new.result_id, new.correction, revision)).encode()).hexdigest()[:24]
                yield old, entry._replace(result=new._replace(result_id=result_id, revision=revision))


def _finished(result: Result, old: Result, faults: Sequence[tuple[Status, str]], target: Target) -> Result:
    result = result._replace(sample_id=old.sample_id, measured_at=old.measured_at, file=old.file, kind=old.kind)
    for status, reason in faults:
        result = result.flagged(status, reason)
    return reported(result, target.route.rules.get(result.property))


def _same(old: Result, new: Result) -> bool:
    same_reasons = set(old.reasons.split("; ")) == set(new.reasons.split("; "))
    return same_reasons and all(same_number(getattr(old, name), getattr(new, name)) for name in COMPARED)
