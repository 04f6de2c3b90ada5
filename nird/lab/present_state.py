"""The lab as it is now: what the finish step reads for new scans, and what it learns from them."""

from collections.abc import Sequence
from dataclasses import asdict

from nird.data.findings import INSTRUMENT_CHANGED, Finding, is_usable
from nird.data.results import Result
from nird.lab.finish import Draft
from nird.lab.outcomes import Outcome, Snapshot
from nird.lab.plans import Plan
from nird.monitoring.archive import Archive
from nird.monitoring.joins import seconds
from nird.prediction.watch import Watch
from nird.store import Ledger
from nird.store.decisions import Correction, latest_corrections, scope_of
from nird.store.doubts import Doubt, recent_doubts
from nird.store.result_rows import Entry
from nird.store.watches import Use, WatchedScan, adopted_uses
from nird.trust.checks import CheckSchedule, judge_new_checks
from nird.trust.doubts import findings_against
from nird.trust.routine_scans import ChangesByScan, watch_scans


class PresentState:
    """One instrument as the store now knows it. It lasts for one transaction."""

    def __init__(self, store: Ledger, plan: Plan, archive: Archive) -> None:
        self._store = store
        self._plan = plan
        self._archive = archive
        self._corrections = latest_corrections(store, plan.instrument)

    def correction_for(self, measurement: int, result: Result) -> Correction | None:
        """The latest that was accepted for the result's model and transfer."""
        return self._corrections.get(scope_of(result)) if self._corrections else None

    def standing_findings(self, drafts: Sequence[Draft], entries: Sequence[Entry]) -> list[list[Finding]] | None:
        """Let the watch and the check samples see the new scans, then read the state of trust."""
        if not entries:
            return None
        instrument = self._plan.instrument
        changes = self._watch(drafts)
        rules = self._plan.check_rules()
        new_checks = [entry for entry in entries if entry.result.kind == "check"]
        if rules and new_checks:
            judge_new_checks(self._store, instrument, rules, new_checks)

        times = {draft.measurement: seconds(draft.prediction.results[0].measured_at) for draft in drafts}
        doubts = recent_doubts(self._store, instrument, min(times.values()), min(times))
        overdue = {}
        if rules and rules.every_hours:
            check_times = [times[entry.measurement] for entry in new_checks]
            schedule = CheckSchedule(self._store, instrument, rules.every_hours, check_times)
            overdue = {measurement: schedule.findings_at(time) for measurement, time in times.items()}
        if not (doubts or any(overdue.values())):
            return None
        return [
            findings_against(entry, _as_known_at(entry, doubts, changes)) + overdue.get(entry.measurement, [])
            for entry in entries
        ]

    def _watch(self, drafts: Sequence[Draft]) -> ChangesByScan:
        scans: dict[Use, list[WatchedScan]] = {}
        for draft in drafts:
            result = draft.prediction.results[0]
            # A check sample need not be like the product.
            if result.kind != "check" and is_usable(draft.findings) and draft.prediction.is_watched():
                scan = WatchedScan(draft.measurement, result.measured_at, draft.spectrum)
                scans.setdefault(draft.route.use_on(self._plan.instrument), []).append(scan)
        adopted = adopted_uses(self._store, self._plan.instrument) if scans else {}
        changes: ChangesByScan = {}
        for use, new_scans in scans.items():
            # A thread from before a reload may still store scans under a setup that has been replaced.
            watch = self._archive.pipeline(use.model, use.transfer).watch if use in adopted else None
            if watch:
                changes |= watch_scans(self._store, watch, use, new_scans)
        return changes


def load_watches(handled: Sequence[tuple[Snapshot, Outcome]], archive: Archive) -> list[Watch | None]:
    """Making a watch runs the transfer's plugin, which must not happen while the store is locked."""
    applied = {
        (spectrum.route.model, spectrum.route.transfer) for _, outcome in handled for spectrum in outcome.spectra
    }
    return [archive.pipeline(model, transfer).watch for model, transfer in applied]


def _as_known_at(entry: Entry, doubts: Sequence[Doubt], changes: ChangesByScan) -> Sequence[Doubt]:
    """A change may grow within a batch, so each scan takes the estimate of its own run."""
    change = changes.get((entry.measurement, entry.result.property))
    if not change:
        return doubts
    facts = asdict(change)
    return [doubt._replace(facts=facts) if doubt.code == INSTRUMENT_CHANGED.code else doubt for doubt in doubts]
