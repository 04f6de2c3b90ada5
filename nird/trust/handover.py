"""Carrying the state of trust over to another model or transfer. A restart or a reload clears nothing by itself."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from nird.data.findings import CORRECTION_LOST, INSTRUMENT_CHANGED, LABORATORY_ALARM, UNVERIFIED_EVENT
from nird.monitoring.archive import Archive
from nird.monitoring.check_samples import CheckRules
from nird.monitoring.joins import seconds
from nird.prediction.changes import FEWEST_SCANS, MATERIAL_BIAS
from nird.prediction.pipeline import timestamp
from nird.prediction.watch import RUN
from nird.store import Ledger, StoreReader
from nird.store.decisions import (
    insert_correction,
    latest_corrections,
    note_correction_scans,
    stored_events,
)
from nird.store.doubts import Doubt, open_doubts, save_doubt
from nird.store.results import latest_scans
from nird.store.watches import Use, WatchedScan, adopt_uses, adopted_uses
from nird.trust.alarms import judge_laboratory_values
from nird.trust.baselines import add_baseline
from nird.trust.checks import carry_check_means, judge_all_checks, judge_new_checks, predict_last_checks
from nird.trust.doubts import end_doubt, present_of
from nird.trust.events import doubt_event
from nird.trust.routine_scans import watch_scans
from nird.trust.stored_scans import compare, watch_again
from nird.trust.succession import (
    Succession,
    half_width_of,
    is_of_another_state,
    scans_behind,
    successions,
    was_the_instruments,
)
from nird.trust.uses import TakesFile, corrections_in_force, has_new_standards, pipeline_or_none, predecessor

HISTORY_SCANS = 200  # that are watched again in a store from before there was a watch
MOST_SCATTER = 0.75  # of errors, in half-widths. A sound model's is about a half


def hand_over(
    store: Ledger, archive: Archive, instrument: str, uses: Mapping[Use, TakesFile], rules: CheckRules | None
) -> None:
    """Make these the instrument's setups in use. Stored scans are read first, so that no writer waits for that."""
    adopted = adopted_uses(store, instrument)
    handovers = [
        _Handover(store, archive, use, predecessor(archive, use, uses), is_first=not adopted)
        for use in uses
        if use not in adopted
    ]
    archive.forget_files()
    if not handovers and len(adopted) == len(uses) and not rules:
        return
    with store.transaction():
        adopt_uses(store, instrument, list(uses))
        for handover in handovers:
            handover.apply()
        if rules and handovers:
            judge_all_checks(store, instrument, rules)
        elif rules:
            judge_new_checks(store, instrument, rules, ())
        if handovers:
            judge_laboratory_values(store, instrument)


class _Handover:
    """One product's move to a new use. With `is_first`, the store has no state of trust for it yet."""

    def __init__(self, store: Ledger, archive: Archive, use: Use, old_use: Use | None, is_first: bool) -> None:
        self._store = store
        self._archive = archive
        self._use = use
        self._old_use = old_use
        self._new = archive.pipeline(use.model, use.transfer)
        self._old = pipeline_or_none(archive, old_use) if old_use else None
        self._is_fresh = self._old is not None and has_new_standards(self._old, self._new)
        self._successions = successions(archive, old_use, use, self._new, self._old) if old_use else []
        self._scans = self._recent_scans(store, old_use, is_first) if old_use and self._new.watch else []
        is_refit = old_use not in (None, use) and not self._is_fresh
        self._checks = predict_last_checks(archive, old_use, self._new) if old_use and is_refit else []
        self._alarm_biases = {
            doubt.id: self._bias_under_new(doubt) for doubt in self._old_doubts() if doubt.code == LABORATORY_ALARM.code
        }
        # Release 0.1.0 kept neither the scans behind a correction nor their spectrum.
        self._old_corrections = []
        for correction in latest_corrections(store, use.instrument).values() if is_first else ():
            has_use = (correction.product, correction.model, correction.transfer) == use[1:]
            if has_use and correction.number_in_force():
                scans = scans_behind(archive, correction, self._new)
                self._old_corrections.append(
                    (correction, scans, compare(archive, scans, correction.property, self._new))
                )

    def apply(self) -> None:
        """Within a transaction."""
        store = self._store
        if self._is_fresh:
            for predictor in self._new.model.predictors:
                add_baseline(store, "transfer", self._use, predictor.name, "")
        for correction, scans, comparison in self._old_corrections:
            note_correction_scans(store, correction.id, scans)
            add_baseline(store, "reworked", self._use, correction.property, str(correction.id), comparison.spectra)
        old_doubts = self._old_doubts()
        for succession in self._successions:
            self._succeed(succession)
        carry_check_means(store, self._use, self._checks)
        for doubt in old_doubts:
            self._carry(doubt)
        self._doubt_last_event()
        self._watch_again([doubt for doubt in old_doubts if doubt.code == INSTRUMENT_CHANGED.code])

    def _old_doubts(self) -> list[Doubt]:
        product = self._old_use.product if self._old_use else self._use.product
        return [doubt for doubt in open_doubts(self._store, self._use.instrument) if doubt.product == product]

    def _recent_scans(self, store: StoreReader, old_use: Use, is_first: bool) -> list[WatchedScan]:
        name = self._archive.model(old_use.model).predictors[0].name
        entries = latest_scans(store, (*old_use[:2], name), HISTORY_SCANS if is_first else 2 * RUN)
        if self._is_fresh:
            # Earlier scans may be of another state than the new standards. They can only show that a change remains.
            changes = [doubt.first_scan or 0 for doubt in self._old_doubts() if doubt.code == INSTRUMENT_CHANGED.code]
            events = [seconds(event.at) for event in stored_events(store, old_use.instrument)]
            entries = [entry for entry in entries if changes and entry.measurement >= max(changes)]
            entries = [entry for entry in entries if not events or seconds(entry.result.measured_at) >= events[-1]]
        elif is_first:
            # Those under another setup or before a correction would be held against the wrong baseline.
            in_force = latest_corrections(store, old_use.instrument).values()
            accepted = [seconds(each.accepted_at) for each in in_force if each.product == old_use.product]
            entries = [entry for entry in entries if (entry.result.model, entry.result.transfer) == old_use[2:]]
            since = [entry for entry in entries if seconds(entry.result.processed_at) > max(accepted, default=0)]
            return watch_again(self._archive, since, self._new)
        return watch_again(self._archive, entries, self._new)[-RUN:]

    def _bias_under_new(self, alarm: Doubt) -> float | None:
        """What the values behind an alarm say of the new setup. None if they can say nothing."""
        name = alarm.property
        if name not in self._new.model.names:
            return None
        comparison = compare(self._archive, alarm.facts["scans"], name, self._new)
        if not len(comparison.reference):
            return None
        if self._old and self._is_fresh and is_of_another_state(comparison, name, self._new):
            return 0.0 if was_the_instruments(self._archive, alarm.facts["scans"], name, self._old) else None
        slope, bias = next((each.line for each in self._successions if each.old.property == name), (1, 0))
        errors = comparison.reference - (slope * comparison.predicted + bias)
        # An alarm of scatter or slope stands while the errors are too wide, whatever their mean.
        is_scattered = errors.std() > half_width_of(self._new, name) * MOST_SCATTER
        return None if is_scattered else float(errors.mean())

    def _succeed(self, succession: Succession) -> None:
        store = self._store
        old = succession.old
        note_correction_scans(store, old.root(), succession.scans)
        now = timestamp(datetime.now().astimezone())
        slope, bias = succession.line
        notes = {"reworked": f"worked out again from correction {old.root()}"}
        successor = old._replace(
            **self._use._asdict(),
            slope=slope,
            bias=bias,
            accepted_at=now,
            note=notes.get(succession.outcome, f"in place of correction {old.id}, which is {succession.outcome}"),
            origin=old.root(),
        )
        if succession.comparison:
            number = insert_correction(store, successor).id
            add_baseline(store, "reworked", self._use, old.property, str(number), succession.comparison.spectra)
            return
        # A setup that returns must not bring an older correction back with it.
        if corrections_in_force(store, self._use).get(old.property):
            insert_correction(store, successor)
        if succession.outcome == "lost":
            doubt = Doubt(
                code=CORRECTION_LOST.code,
                **self._use._asdict(),
                property=old.property,
                correction="",
                since=now,
                first_scan=present_of(store, old.instrument)[0] + 1,
                bias=succession.lost_bias,
                half_width=half_width_of(self._new, old.property),
                unit=self._unit_of(old.property),
                facts={"correction": f"correction {old.root()}"},
            )
            save_doubt(store, doubt)

    def _carry(self, doubt: Doubt) -> None:
        """End a doubt that the new setup answers. Any other goes on, under the product's new name."""
        is_answered = False
        if doubt.property not in [predictor.name for predictor in self._new.model.predictors]:
            is_answered = True
        elif doubt.code == INSTRUMENT_CHANGED.code:
            is_answered = True  # the watch looks at the same scans again
        elif doubt.code == UNVERIFIED_EVENT.code and self._new.transfer:
            is_answered = self._is_fresh and self._new.transfer.created_at.timestamp() > seconds(doubt.since)
        elif doubt.code == CORRECTION_LOST.code:
            has_returned = bool(corrections_in_force(self._store, self._use).get(doubt.property))
            is_answered = self._is_fresh or has_returned
        elif doubt.code == LABORATORY_ALARM.code:
            bias = self._alarm_biases.get(doubt.id)
            is_answered = bias is not None and abs(bias) < MATERIAL_BIAS * half_width_of(self._new, doubt.property)
            doubt = doubt if is_answered or bias is None else doubt._replace(bias=bias)
        if is_answered:
            end_doubt(self._store, doubt, "replaced")
        else:
            save_doubt(self._store, doubt._replace(product=self._use.product))

    def _doubt_last_event(self) -> None:
        events = stored_events(self._store, self._use.instrument)
        made_at = (self._new.transfer or self._new.model).created_at.timestamp()
        if events and (self._old_use or made_at < seconds(events[-1].at)):
            doubt_event(self._store, self._archive, self._use, events[-1])

    def _watch_again(self, old_changes: Sequence[Doubt]) -> None:
        store = self._store
        watch = self._new.watch
        if watch and self._scans:
            watch_scans(store, watch, self._use, self._scans)
        found = {
            doubt.property: doubt
            for doubt in open_doubts(store, self._use.instrument, INSTRUMENT_CHANGED.code)
            if doubt.product == self._use.product
        }
        is_unseen = len(self._scans) < FEWEST_SCANS and not self._is_fresh
        for old in old_changes:
            if old.property in found:
                save_doubt(store, found[old.property]._replace(since=old.since, first_scan=old.first_scan))
            elif is_unseen and old.property in self._new.model.names:
                # With no scans to look at it stands, until a run under the new setup shows nothing.
                facts = {"description": old.facts["description"], "bias": old.facts["bias"]}
                correction = corrections_in_force(store, self._use).get(old.property, "")
                save_doubt(store, old._replace(**self._use._asdict(), correction=correction, facts=facts, id=None))

    def _unit_of(self, name: str) -> str:
        return next(regression.unit for regression in self._new.model.properties if regression.name == name)
