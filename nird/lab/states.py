"""The two views of a lab that the finish step takes: the present one, and the one on record."""

from collections.abc import Mapping, Sequence

from nird.data.findings import CAUSES, Finding
from nird.data.results import Result
from nird.lab.plans import Plan
from nird.monitoring.check_samples import CheckHistory, CheckRules, moment_of
from nird.store import Ledger, StoreReader
from nird.store.decisions import Correction, stored_corrections
from nird.store.result_rows import Entry


class PresentState:
    """One instrument as the store now knows it, for new scans. It lasts for one transaction."""

    def __init__(self, store: Ledger, plan: Plan) -> None:
        self._store = store
        self._plan = plan
        self._latest = {correction.scope(): correction for correction in stored_corrections(store, plan.instrument)}
        self._checks: CheckHistory | None = None

    def correction_for(self, measurement: int, result: Result) -> Correction | None:
        """The latest that was accepted for the result's model and transfer."""
        return self._latest.get(_scope_of(result)) if self._latest else None

    def standing_findings(self, entries: Sequence[Entry]) -> Mapping[int, Sequence[Finding]]:
        """A failed or overdue check sample, at the time of each measurement."""
        if not (self._plan.check_pattern and entries):
            return {}
        moments = {entry.measurement: moment_of(entry) for entry in entries}
        new_checks = [entry for entry in entries if entry.result.kind == "check"]
        checks = CheckHistory(
            self._store, self._plan.instrument, self._check_rules(), new_checks, min(moments.values())
        )
        self._checks = checks
        return {measurement: checks.findings_at(moment) for measurement, moment in moments.items()}

    def save(self) -> None:
        """Keep what was learned from the new results, once they are inserted."""
        if self._checks:
            self._checks.save(self._store)

    def _check_rules(self) -> CheckRules:
        tolerances = {
            route.product: {name: rules.check_tolerance for name, rules in route.rules.items()}
            for route in self._plan.every_route
        }
        return CheckRules(self._plan.check_hours, tolerances)


class RecordedState:
    """What stood when these results were stored, for computing them again.

    A correction for a drift would spoil the scans from before it, so each keeps the one that it had, unless
    `latest_correction` is set.
    """

    def __init__(self, store: StoreReader, recorded: Sequence[Entry], latest_correction: bool = False) -> None:
        corrections = stored_corrections(store)
        self._latest_correction = latest_correction
        self._latest = {correction.scope(): correction for correction in corrections}
        self._by_number = {str(correction.id): correction for correction in corrections}
        self._had = {(entry.measurement, entry.result.property): entry.result.correction for entry in recorded}
        # They are against the scan, so each of its rows has the same.
        self._kept = {
            entry.measurement: [finding for finding in entry.findings if CAUSES[finding.code].is_kept]
            for entry in recorded
        }

    def correction_for(self, measurement: int, result: Result) -> Correction | None:
        """The one that it had, unless that was for another model or transfer."""
        if self._latest_correction:
            return self._latest.get(_scope_of(result))
        correction = self._by_number.get(self._had.get((measurement, result.property), ""))
        return correction if correction and correction.scope() == _scope_of(result) else None

    def standing_findings(self, entries: Sequence[Entry]) -> Mapping[int, Sequence[Finding]]:
        """Those on record that a spectrum cannot show again."""
        return self._kept


def _scope_of(result: Result) -> tuple[str, str, str, str, str]:
    return result.instrument, result.product, result.property, result.model, result.transfer
