"""Check samples as a source of doubt. The judge's state is saved, so that a new scan costs no more than itself."""

import json
from collections.abc import Sequence
from dataclasses import asdict

from nird.data.findings import CHECK_FAILED, CHECK_OVERDUE, Finding
from nird.data.results import Result
from nird.monitoring.archive import Archive
from nird.monitoring.check_limits import Expectation, applied_to
from nird.monitoring.check_samples import CheckJudge, CheckRules, moment_of
from nird.monitoring.joins import seconds
from nird.prediction.pipeline import Pipeline
from nird.store import Ledger, StoreReader
from nird.store.checks import check_entries, check_times, note_check_offset, save_check_state, saved_check_state
from nird.store.decisions import NO_CHANGE, latest_corrections
from nird.store.doubts import Doubt, replace_doubts
from nird.store.result_rows import Entry
from nird.store.watches import Use
from nird.trust.alarms import end_alarms_explained_by
from nird.trust.events import verify_by_checks
from nird.trust.stored_scans import read_again

LATEST_RESULTS = 50  # of check scans, among which the last measured is looked for


def judge_all_checks(store: Ledger, instrument: str, rules: CheckRules, new: Sequence[Entry] = ()) -> None:
    """Judge the whole history again, after anything that the judging depends on has changed."""
    judge = CheckJudge(store, instrument, rules)
    judge.follow_history(new)
    _record(store, instrument, rules, judge, only_open=False)


def judge_new_checks(store: Ledger, instrument: str, rules: CheckRules, new: Sequence[Entry]) -> None:
    """Judge check scans that are about to be stored. With none, it only makes sure that the `rules` are applied."""
    judge = _resumed(store, instrument, rules)
    if judge is None or (judge.latest and any(moment_of(entry) <= judge.latest for entry in new)):
        judge_all_checks(store, instrument, rules, new)
    elif new:
        judge.follow(new)
        _record(store, instrument, rules, judge, only_open=True)


def predict_last_checks(archive: Archive, old_use: Use, pipeline: Pipeline) -> list[tuple[Result, Result]]:
    """Each check sample's last usable results, beside what a new pipeline makes of the same scan, uncorrected."""
    last = {
        (entry.result.sample_id.casefold(), entry.result.property): entry
        for entry in check_entries(archive.store, old_use.instrument)
        if entry.result.product == old_use.product and entry.is_usable()
    }
    pairs = []
    for entry, measurement in read_again(archive, last.values(), pipeline):
        [prediction] = pipeline.predict([measurement])
        pairs += [(entry.result, result) for result in prediction.results if result.property == entry.result.property]
    return pairs


def carry_check_means(store: Ledger, use: Use, pairs: Sequence[tuple[Result, Result]]) -> None:
    """Note how far a new setup moves each check sample, so that a change at the same time still shows."""
    corrections = latest_corrections(store, use.instrument)
    for old, new in pairs:
        if not (isinstance(old.estimate, float) and isinstance(new.estimate, float)):
            continue
        correction = corrections.get(use.scope(new.property))
        slope, bias = correction.line() if correction else NO_CHANGE
        later = applied_to(new._replace(correction=str(correction.id) if correction else ""))
        key = (use.product, old.sample_id.casefold(), old.property)
        note_check_offset(
            store, use.instrument, key, applied_to(old), later, slope * new.estimate + bias - old.estimate
        )


class CheckSchedule:
    """When an instrument's check samples were scanned. `new_times` are of scans that are about to be stored."""

    def __init__(
        self, store: StoreReader, instrument: str, every_hours: float, new_times: Sequence[float] = ()
    ) -> None:
        self._store = store
        self._instrument = instrument
        self._every_hours = every_hours
        self._times = {*map(seconds, check_times(store, instrument, LATEST_RESULTS)), *new_times}
        self._has_all_times = False

    def findings_at(self, time: float) -> list[Finding]:
        """Whether the check sample was overdue then."""
        if any(0 <= time - scanned <= 3600 * self._every_hours for scanned in self._times):
            return []
        if not self._has_all_times and time < max(self._times, default=time):
            self._times.update(map(seconds, check_times(self._store, self._instrument)))
            self._has_all_times = True
            return self.findings_at(time)
        if any(scanned <= time for scanned in self._times):
            return [CHECK_OVERDUE.finding("warning", since=f"none was scanned for over {self._every_hours:g} h")]
        return [CHECK_OVERDUE.finding("warning", since="none has been scanned")]

    def findings_now(self, now: float) -> list[Finding]:
        """The same at this moment, or at the last scan's if the instrument's clock is ahead."""
        return self.findings_at(max([now, *self._times]))


def _record(store: Ledger, instrument: str, rules: CheckRules, judge: CheckJudge, *, only_open: bool) -> None:
    failures = [*judge.ended_failures, *judge.failures.values()]
    replace_doubts(store, instrument, CHECK_FAILED.code, failures, only_open=only_open)
    verify_by_checks(store, instrument, judge.passes)
    for failure in judge.ended_failures:
        if failure.ending == "gone":
            end_alarms_explained_by(store, failure)
    state = {
        "rules": asdict(rules),
        "expectations": list(judge.expectations.items()),
        "failures": list(judge.failures.items()),
        "known_samples": list(judge.known_samples),
        "accepted_at": judge.accepted_at,
        "latest": judge.latest,
    }
    save_check_state(store, instrument, json.dumps(state))


def _resumed(store: StoreReader, instrument: str, rules: CheckRules) -> CheckJudge | None:
    state = json.loads(saved_check_state(store, instrument) or "{}")
    if state.get("rules") != asdict(rules):
        return None
    judge = CheckJudge(store, instrument, rules)
    judge.expectations = {tuple(key): Expectation._make(cells) for key, cells in state["expectations"]}
    judge.failures = {tuple(key): Doubt._make(cells) for key, cells in state["failures"]}
    judge.known_samples = set(map(tuple, state["known_samples"]))
    judge.accepted_at = state["accepted_at"]
    judge.latest = state["latest"] and tuple(state["latest"])
    return judge
