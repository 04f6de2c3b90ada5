"""Stored spectra through another model or transfer. A result that changes becomes a revision."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from hashlib import sha256
from typing import NamedTuple

from nird.audit.drafts import redraft
from nird.audit.hindsight import Hindsight
from nird.audit.recorded_state import RecordedState
from nird.audit.replay_routes import Overrides, ReplayRoutes
from nird.audit.trace import same_number
from nird.data.findings import Finding
from nird.data.results import Result
from nird.errors import NirdError
from nird.lab.averages import finish_average
from nird.lab.finish import Draft, finish
from nird.lab.loader import Lab
from nird.lab.planner import store_setup
from nird.monitoring.archive import Archive
from nird.prediction.pipeline import Measurement, Pipeline
from nird.store import Ledger, StoreReader
from nird.store.replicates import Replicate, replicates_of
from nird.store.result_rows import Entry
from nird.store.result_search import ResultFilter, instruments_and_products, measurement_spans, reported_measurements
from nird.store.results import current_entries, insert_results, original_entries

CHUNK = 256  # measurements in a transaction, for which a running daemon waits
# Not `reasons` or `codes`: new wording alone must not send a result again.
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

NewSetup = Callable[[Pipeline, int], int]  # numbers a pipeline with the reading settings of an old setup


class Change(NamedTuple):
    """A stored result and its revision."""

    old: Result | None  # None for a property that the earlier model lacked
    new: Entry


class _Group(NamedTuple):
    """What scans must share to be predicted together."""

    pipeline: Pipeline
    old_setup: int
    known_changes: tuple[tuple[int, bytes], ...]


class Replay:
    """The results that pass a filter, computed again. `preview` shows the changes, and `commit` stores them."""

    def __init__(
        self, lab: Lab, store: StoreReader, wanted: ResultFilter, overrides: Overrides, latest_correction: bool = False
    ) -> None:
        store.require_existing()
        if wanted.instrument:
            lab.config.require_instrument(wanted.instrument)
        self._store = store
        self._latest_correction = latest_correction
        self._archive = Archive(store, lab.registry)
        self._routes = ReplayRoutes(lab, store, instruments_and_products(store, wanted), overrides)
        # A set of replicates is replayed whole, under the number of its average.
        self._measurements = reported_measurements(store, wanted)
        self._hindsight = Hindsight(self._archive, self._routes.pipelines())
        self._spans = measurement_spans(store, wanted)
        self.unchanged = 0
        self.skipped: list[str] = []  # a reason for each measurement that keeps its results

    def preview(self) -> Iterator[list[Change]]:
        """What would change, a chunk at a time. Nothing is written."""
        for finished in self._finished_chunks(lambda pipeline, old_setup: 0):
            yield self._changes(finished)

    def commit(self, ledger: Ledger) -> Iterator[list[Change]]:
        """Store the changes as revisions, and give each chunk once it is stored."""

        @cache
        def new_setup(pipeline: Pipeline, old_setup: int) -> int:
            settings = self._archive.setup(old_setup).settings
            recipe_key = self._routes.recipe_keys.get(pipeline)
            return store_setup(ledger, pipeline.model, pipeline.transfer, settings, recipe_key)

        for finished in self._finished_chunks(new_setup):
            # Compared inside the transaction, so that two replays at once add a revision once.
            with ledger.transaction():
                changes = self._changes(finished)
                insert_results(ledger, [change.new for change in changes])
            yield changes

    def _finished_chunks(self, new_setup: NewSetup) -> Iterator[dict[int, list[Entry]]]:
        """The new rows by measurement, each average after its replicates."""
        for start in range(0, len(self._measurements), CHUNK):
            sets = {number: replicates_of(self._store, number) for number in self._measurements[start : start + CHUNK]}
            scans = [scan for number, replicates in sets.items() for scan in _scans_of(number, replicates)]
            recorded = [self._current(scan) for scan in scans]
            originals = [self._original(entries) for entries in recorded]
            state = self._recorded_state(originals, recorded)
            drafts = self._drafts(originals, recorded, state, new_setup)
            yield _with_averages(sets, drafts, finish(drafts, state))

    def _recorded_state(self, originals: Sequence[list[Entry]], recorded: Sequence[list[Entry]]) -> RecordedState:
        """From the first and the current entries of each scan."""
        first_by_scan = {entries[0].measurement: entries for entries in originals}

        def judge(entry: Entry, kept: list[Finding]) -> list[Finding]:
            name = entry.result.property
            first = first_by_scan[entry.measurement]
            original = next((each for each in first if each.result.property == name), first[0])
            return self._hindsight.findings(entry, original, kept, state.had_correction(entry.measurement, name))

        history = [entry for entries in (*originals, *recorded) for entry in entries]
        state = RecordedState(self._store, history, judge, self._latest_correction)
        return state

    def _original(self, current: list[Entry]) -> list[Entry]:
        """A scan's entries as they first went out, unless release 0.1.0 has pruned those."""
        measurement = current[0].measurement
        if not any(entry.result.revision for entry in current):
            return current
        return original_entries(self._store, measurement, self._spans.get(measurement)) or current

    def _current(self, measurement: int) -> list[Entry]:
        return current_entries(self._store, measurement, self._spans.get(measurement))

    def _drafts(
        self,
        originals: Sequence[list[Entry]],
        recorded: Sequence[list[Entry]],
        state: RecordedState,
        new_setup: NewSetup,
    ) -> list[Draft]:
        """Read, route, align and predict each scan again."""
        waiting: dict[_Group, list[tuple[Entry, Measurement]]] = {}
        routes = {}
        for first, current in zip(originals, recorded, strict=True):
            entry = current[-1]
            result = entry.result
            try:
                spectrum = self._archive.spectrum(entry)
                route, pipeline = self._routes.route_for(result, spectrum.scans[0])
                [measurement] = pipeline.align(spectrum, result.instrument, route.product)
            except NirdError as error:
                self.skipped.append(f'{result.instrument}, sample "{result.sample_id}": {error}')
                continue
            use = route.use_on(result.instrument)
            corrections = {
                name: state.correction_in(use.scope(name), entry.measurement) for name in pipeline.model.names
            }
            known_changes = self._hindsight.known_changes(use, first[0], corrections)
            routes[pipeline] = route
            group = _Group(pipeline, entry.setup, tuple(known_changes.items()))
            waiting.setdefault(group, []).append((entry, measurement))

        drafts = []
        for (pipeline, old_setup, changes), pairs in waiting.items():
            route = replace(routes[pipeline], setup=new_setup(pipeline, old_setup))
            predictions = pipeline.predict([measurement for _, measurement in pairs], dict(changes))
            for (entry, _), prediction in zip(pairs, predictions, strict=True):
                drafts.append(redraft(entry, route, prediction))
        return drafts

    def _changes(self, finished: Mapping[int, Sequence[Entry]]) -> list[Change]:
        changes = []
        for measurement, entries in finished.items():
            stored = self._current(measurement)
            current = {entry.result.property: entry.result for entry in stored}
            revision = 1 + max((result.revision for result in current.values()), default=0)
            for entry in entries:
                old = current.get(entry.result.property)
                if old is None and stored and self._was_pruned(entry.result.property, stored[0]):
                    continue
                if old and _is_same(old, entry.result):
                    self.unchanged += 1
                else:
                    changes.append(Change(old, _as_revision(entry, revision)))
        return changes

    def _was_pruned(self, name: str, stored: Entry) -> bool:
        """Release 0.1.0 could prune some of a measurement's properties, which must not be sent again."""
        return any(predictor.name == name for predictor in self._archive.model(stored.result.model).predictors)


def _scans_of(measurement: int, replicates: Sequence[Replicate]) -> list[int]:
    return [replicate.measurement for replicate in replicates] or [measurement]


def _with_averages(
    sets: Mapping[int, Sequence[Replicate]], drafts: Sequence[Draft], entries: Sequence[Entry]
) -> dict[int, list[Entry]]:
    """A set with a scan that could not be replayed is left out whole."""
    routes = {draft.measurement: draft.route for draft in drafts}
    by_scan: dict[int, list[Entry]] = {}
    for entry in entries:
        by_scan.setdefault(entry.measurement, []).append(entry)
    finished = {}
    for measurement, replicates in sets.items():
        scans = _scans_of(measurement, replicates)
        if not all(scan in by_scan for scan in scans):
            continue
        finished.update({scan: by_scan[scan] for scan in scans})
        if replicates:
            members = [entry for scan in scans for entry in by_scan[scan]]
            finished[measurement] = finish_average(measurement, members, replicates[-1].wanted, routes[scans[-1]].rules)
    return finished


def _is_same(old: Result, new: Result) -> bool:
    return all(same_number(getattr(old, name), getattr(new, name)) for name in COMPARED)


def _as_revision(entry: Entry, revision: int) -> Entry:
    result = entry.result
    result_id = sha256(ascii((result.result_id, result.correction, revision)).encode()).hexdigest()[:24]
    return entry._replace(result=result._replace(result_id=result_id, revision=revision))
