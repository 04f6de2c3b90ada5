"""What people tell nird about an instrument, each in one transaction with all that follows from it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from nird.data.findings import INSTRUMENT_CHANGED
from nird.errors import DataError
from nird.monitoring.archive import Archive
from nird.monitoring.check_samples import CheckRules
from nird.monitoring.joins import seconds
from nird.monitoring.series import Series
from nird.plugin_api.registry import Registry
from nird.prediction.changes import NEGLIGIBLE_BIAS
from nird.store import Ledger
from nird.store.decisions import Correction, Event, insert_event, stored_events
from nird.store.doubts import Doubt, open_doubts
from nird.store.measurements import last_measurement_id
from nird.store.watches import Use, WatchedScan, forget_scans, keep_scans, watched_scans
from nird.trust.alarms import agrees, judge_laboratory_values
from nird.trust.baselines import add_baseline
from nird.trust.checks import judge_all_checks
from nird.trust.corrections import accept_proposal, correction_fates, find_chart, withdraw_correction
from nird.trust.doubts import end_doubt
from nird.trust.events import doubt_event, new_event, verify_by_stored_run
from nird.trust.late_values import judge_late_values
from nird.trust.routine_scans import rewatch, spectra_in
from nird.trust.state import doubt_lines
from nird.trust.stored_scans import compare
from nird.trust.uses import corrections_in_force, uses_of


class Decisions:
    """For one instrument. `rules` are those of its check samples, if it has any."""

    def __init__(self, store: Ledger, registry: Registry, instrument: str, rules: CheckRules | None) -> None:
        self._store = store
        self._archive = Archive(store, registry)
        self._instrument = instrument
        self._rules = rules

    def add_event(self, text: str, at: datetime | None = None) -> Event:
        """Record what happened, now or `at` an earlier time. The instrument is unverified from then on."""
        event = new_event(self._instrument, text, at)
        store = self._store
        with self._deciding():
            if event not in stored_events(store, self._instrument):
                insert_event(store, event)
            # Whatever comes after an event of this moment is in doubt, even if the instrument's clock is behind.
            first_scan = None if at else last_measurement_id(store) + 1
            for use in uses_of(store, self._instrument):
                doubt_event(store, self._archive, use, event, first_scan)
                verify_by_stored_run(store, use)
        return event

    def accept_correction(self, product: str | None, name: str, note: str = "") -> Correction:
        """Put the present proposal for the property `name` in force. `product` may be None if there is only one."""
        with self._deciding():
            chart = find_chart(self._store, self._instrument, product, name)
            return accept_proposal(self._store, self._archive, chart, note)

    def withdraw_correction(self, product: str | None, name: str, note: str = "") -> Correction:
        """Leave later results uncorrected. The arguments are those of `accept_correction`."""
        with self._deciding():
            chart = find_chart(self._store, self._instrument, product, name)
            return withdraw_correction(self._store, self._archive, chart, note)

    def corrections_in_force(self) -> list[Correction]:
        """Those of this instrument."""
        fates = correction_fates(self._store)
        return [each for each, fate in fates.items() if each.instrument == self._instrument and fate == "in force"]

    def doubt_lines(self) -> list[str]:
        """A line for each doubt that now stands against the instrument."""
        return doubt_lines(self._store, [self._instrument])

    def accept_baseline(self, note: str = "") -> list[Doubt]:
        """Take the instrument for right as it now is. Return the doubts that this ends."""
        store = self._store
        with self._deciding():
            uses = uses_of(store, self._instrument)
            if not uses:
                raise DataError(f"no daemon has run {self._instrument} yet, so there is nothing to accept")
            doubts = open_doubts(store, self._instrument)
            for use in uses:
                scans = self._scans_of_present_state(use, doubts)
                forget_scans(store, use)
                keep_scans(store, use, scans, first_kept=0)
                spectra = spectra_in(scans) if scans else None
                corrections = corrections_in_force(store, use)
                for predictor in self._archive.model(use.model).predictors:
                    name = predictor.name
                    add_baseline(store, "accepted", use, name, corrections.get(name, ""), spectra, note)
            for doubt in doubts:
                end_doubt(store, doubt, "accepted")
        return doubts

    def reassess(self, imported_since: datetime | None = None) -> None:
        """Judge again, after revisions have been stored, or laboratory values since this time."""
        with self._deciding(imported_since):
            pass

    @contextmanager
    def _deciding(self, imported_since: datetime | None = None) -> Iterator[None]:
        with self._store.transaction():
            yield
            # The checks first, since one that has recovered takes its period out of the charts.
            if self._rules:
                judge_all_checks(self._store, self._instrument, self._rules)
            charts = judge_laboratory_values(self._store, self._instrument)
            for chart in charts:
                self._confirm(chart)
            if imported_since:
                # Imports are dated to the second.
                judge_late_values(self._store, self._archive, charts, imported_since.replace(microsecond=0).timestamp())

    def _scans_of_present_state(self, use: Use, doubts: list[Doubt]) -> list[WatchedScan]:
        """The last run, without any scan from before the last event or change."""
        changes = [each for each in doubts if each.code == INSTRUMENT_CHANGED.code and each.product == use.product]
        first_scan = max((change.first_scan or 0 for change in changes), default=0)
        events = stored_events(self._store, use.instrument)
        scans = [scan for scan in watched_scans(self._store, use) if scan.measurement >= first_scan]
        return [scan for scan in scans if not events or seconds(scan.measured_at) >= seconds(events[-1].at)]

    def _confirm(self, chart: Series) -> None:
        """Laboratory values of scans since a change can show that it does not matter."""
        store = self._store
        if not (agrees(chart) and chart.bias and chart.limits):
            return
        scans = chart.tested_scans()
        is_unbiased = abs(chart.bias.value) < NEGLIGIBLE_BIAS * chart.limits.warning
        for doubt in open_doubts(store, chart.instrument, INSTRUMENT_CHANGED.code):
            is_own = doubt.is_against(chart.product, chart.property)
            if is_own and is_unbiased and min(scans) >= (doubt.first_scan or 0):
                use = chart.use()
                pipeline = self._archive.pipeline(use.model, use.transfer)
                spectra = compare(self._archive, scans, chart.property, pipeline).spectra
                add_baseline(store, "confirmed", use, chart.property, chart.correction, spectra)
                end_doubt(store, doubt, "refuted")
                later_scans = [scan for scan in watched_scans(store, use) if scan.measurement > max(scans)]
                rewatch(store, pipeline, use, chart.property, later_scans)
