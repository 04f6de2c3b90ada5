"""How a replay judges a scan: by what is now known of the instrument when it was measured."""

from collections.abc import Mapping, Sequence
from functools import cache
from math import inf

import numpy as np

from nird.data import findings as causes
from nird.data.findings import Finding, worst_of_each_doubt
from nird.data.results import Result
from nird.errors import NirdError
from nird.monitoring.archive import Archive
from nird.monitoring.joins import seconds
from nird.prediction.batch_watch import change_finding
from nird.prediction.changes import FEWEST_SCANS, MATERIAL_BIAS, Change, follow
from nird.prediction.pipeline import Pipeline
from nird.prediction.watch import RUN
from nird.store.baselines import baselines_under, latest_baselines, stored_baselines
from nird.store.decisions import Correction, stored_corrections
from nird.store.doubts import Doubt, all_doubts
from nird.store.result_rows import Entry
from nird.store.results import latest_scans
from nird.store.watches import Use
from nird.trust.baselines import known_changes
from nird.trust.doubts import concerns, covers, findings_against, to_the_minute
from nird.trust.routine_scans import relative_to, spectra_in
from nird.trust.stored_scans import watch_again
from nird.trust.succession import effect_of, half_width_of
from nird.trust.uses import has_new_standards

FIRST_RELEASE = "0.1.0"  # it doubted no event, and judged check samples by other rules
CHANGE_REMEDY = "a correction or a transfer covers this period"
LOST_REMEDY = "the daemon has loaded them and worked it out again"

Applied = tuple[str, str, str]  # the model, the transfer and the correction in force, as in results


class Hindsight:
    """`pipelines` are those of the replay, by model and transfer. They need not be in the store."""

    def __init__(self, archive: Archive, pipelines: Mapping[tuple[str, str], Pipeline]) -> None:
        store = archive.store
        self._archive = archive
        self._pipelines = pipelines
        self._corrections = {str(correction.id): correction for correction in stored_corrections(store)}
        self._doubts_of = cache(lambda instrument: all_doubts(store, instrument))
        self._baselines_of = cache(lambda instrument: stored_baselines(store, instrument))
        self._baselines_under = cache(lambda use: baselines_under(store, use))
        self._has_new_standards = cache(self._find_new_standards)
        self._change_in = cache(self._find_change)

    def findings(self, entry: Entry, original: Entry, kept: Sequence[Finding], had: Correction | None) -> list[Finding]:
        """All that stands against a new entry. `original` first went out for it, and `had` is its old correction."""
        result = entry.result
        time = seconds(result.measured_at)
        covering = [
            doubt
            for doubt in self._doubts_of(result.instrument)
            if doubt.ending != "refuted" and concerns(doubt, result) and covers(doubt, time, entry.measurement)
        ]
        changes = [doubt for doubt in covering if doubt.code == causes.INSTRUMENT_CHANGED.code]
        others = [doubt for doubt in covering if doubt not in changes]
        standing = [doubt for doubt in others if not self._is_answered(doubt, result)]

        answered_codes = {doubt.code for doubt in others} - {doubt.code for doubt in standing}
        findings = [finding for finding in kept if finding.code not in answered_codes]
        if self._archive.setup(original.setup).versions["nird"] == FIRST_RELEASE:
            new_rules = (causes.UNVERIFIED_EVENT.code, causes.CHECK_FAILED.code)
            standing = [doubt for doubt in standing if doubt.code not in new_rules]
        findings += findings_against(entry, standing)
        findings += self._change_findings(entry, original.result, changes)
        if had and had.number_in_force() and not result.correction:
            findings += self._lost_findings(entry, had)
        return worst_of_each_doubt(findings)

    def known_changes(
        self, use: Use, original: Entry, corrections: Mapping[str, Correction | None]
    ) -> dict[int, bytes]:
        """Those that a baseline answers for, when a stored scan is predicted under this use and these corrections."""
        scan = original.measurement
        has_new_setup = (original.result.model, original.result.transfer) != (use.model, use.transfer)
        chosen = {}
        for baseline in self._baselines_under(use):
            correction = corrections.get(baseline.property)
            number = correction.number_in_force() if correction else ""
            # A correction brings its baseline to the earlier scans that a replay gives it to.
            is_brought = bool(number) and (has_new_setup or baseline.kind == "correction")
            if baseline.correction == number and (baseline.after_scan < scan or is_brought):
                chosen[baseline.property] = baseline
        return known_changes(chosen.values(), self._pipelines[use.model, use.transfer])

    def _applied(self, result: Result) -> Applied:
        correction = self._corrections.get(result.correction)
        return result.model, result.transfer, correction.number_in_force() if correction else ""

    def _is_answered(self, doubt: Doubt, result: Result) -> bool:
        """Whether the result has the correction or the setup that ended the doubt, or new standards since."""
        correction = self._corrections.get(result.correction)
        is_own_series = doubt.is_against(result.product, result.property)
        if doubt.ending == "corrected" and is_own_series and correction and correction.root() == doubt.ended_by:
            return True
        if doubt.ending == "corrected" and not is_own_series:
            return False
        if doubt.ending == "replaced" and self._applied(result) != (doubt.model, doubt.transfer, doubt.correction):
            return True
        transfer = self._pipelines[result.model, result.transfer].transfer
        is_later = transfer is not None and transfer.created_at.timestamp() > seconds(doubt.since)
        is_fresh = is_later and self._has_new_standards(doubt.model, doubt.transfer, result.model, result.transfer)
        return is_fresh and doubt.code != causes.LABORATORY_ALARM.code

    def _find_new_standards(self, old_model: str, old_transfer: str, model: str, transfer: str) -> bool:
        try:
            return has_new_standards(self._archive.pipeline(old_model, old_transfer), self._pipelines[model, transfer])
        except NirdError:
            return False

    def _lost_findings(self, entry: Entry, had: Correction) -> list[Finding]:
        result = entry.result
        if self._has_new_standards(had.model, had.transfer, result.model, result.transfer):
            return []
        pipeline = self._pipelines[result.model, result.transfer]
        bias = effect_of(had, pipeline)
        is_large = abs(bias) > (entry.half_width() or half_width_of(pipeline, result.property))
        finding = causes.CORRECTION_LOST.finding(
            "invalid" if is_large else "warning",
            correction=f"correction {had.root()}",
            since=to_the_minute(had.accepted_at),
            effect=causes.describe_bias(bias, result.unit),
            remedy=LOST_REMEDY,
        )
        return [finding]

    def _change_findings(self, entry: Entry, original: Result, changes: Sequence[Doubt]) -> list[Finding]:
        """What the watch found holds for the setup that it found it under. For another, it looks again."""
        result = entry.result
        applied = self._applied(result)
        found_under_it = [doubt for doubt in changes if (doubt.model, doubt.transfer, doubt.correction) == applied]
        if found_under_it:
            return findings_against(entry, found_under_it)
        if applied == self._applied(original):
            return []
        first_scan, end_scan = self._steady_period(entry, changes)
        key = (result.instrument, original.product, original.property)
        scans = (key, first_scan, end_scan)
        is_known, change = self._change_in(scans, result.product, result.property, applied, bool(changes))
        if not is_known:
            return findings_against(entry, changes)
        if not change:
            return []
        since = to_the_minute(changes[0].since) if changes else "this scan, or before"
        half_width = entry.half_width() or half_width_of(self._pipelines[applied[:2]], result.property)
        return [change_finding(change, result.unit, half_width, since, CHANGE_REMEDY)]

    def _steady_period(self, entry: Entry, changes: Sequence[Doubt]) -> tuple[int, int | None]:
        """The scans around this one between which the instrument is not known to have changed."""
        if changes:
            return changes[0].first_scan or 0, changes[0].end_scan
        result = entry.result
        bounds = {baseline.after_scan + 1 for baseline in self._baselines_of(result.instrument)}
        for doubt in self._doubts_of(result.instrument):
            if doubt.code in (causes.INSTRUMENT_CHANGED.code, causes.UNVERIFIED_EVENT.code):
                bounds |= {scan for scan in (doubt.first_scan, doubt.end_scan) if scan is not None}
        first_scan = max((scan for scan in bounds if scan <= entry.measurement), default=0)
        end_scan = min((scan for scan in bounds if scan > entry.measurement), default=inf)
        return first_scan, None if end_scan == inf else int(end_scan)

    def _find_change(
        self,
        period: tuple[tuple[str, str, str], int, int | None],
        product: str,
        name: str,
        applied: Applied,
        was_changed: bool,
    ) -> tuple[bool, Change | None]:
        """Whether the period's last scans can tell anything under this setup, and the change that they show."""
        key, first_scan, end_scan = period
        store = self._archive.store
        model, transfer, correction = applied
        pipeline = self._pipelines[model, transfer]
        watch = pipeline.watch
        entries = [entry for entry in latest_scans(store, key, 2 * RUN, end_scan) if entry.measurement >= first_scan]
        scans = watch_again(self._archive, entries, pipeline) if watch else []
        if not watch or len(scans) < FEWEST_SCANS:
            return False, None
        place = watch.names.index(name)
        baseline = latest_baselines(store, (key[0], product, model, transfer)).get((name, correction))
        spectra = relative_to(baseline.spectrum if baseline else b"", spectra_in(scans), watch)
        spells = follow(watch, spectra, 0, {place: None})[place]
        if spells:
            return True, spells[-1].last
        # A change that is known to be there needs no confirming, only a size.
        mean = watch.observe(spectra).mean()
        explanation = watch.explain(mean, np.array([len(scans)])).get(0) if was_changed else None
        if explanation and abs(explanation.biases[place]) > MATERIAL_BIAS * watch.half_widths[place]:
            description = watch.describe(explanation, mean.projections[0])
            return True, Change(description, float(explanation.biases[place]), tuple(explanation.patterns.tolist()))
        return True, None
