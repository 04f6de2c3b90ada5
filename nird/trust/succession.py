"""What becomes of a correction when its model or transfer is replaced. Nothing is written here."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from nird.data.findings import describe_size
from nird.monitoring.archive import Archive
from nird.monitoring.drift import TESTED_SAMPLES, correction_line
from nird.monitoring.joins import join, seconds
from nird.monitoring.statistics import FEWEST, bias_test, last_shift
from nird.prediction.changes import MATERIAL_BIAS
from nird.prediction.pipeline import Pipeline
from nird.prediction.watch import typical_half_widths
from nird.store.decisions import (
    NO_CHANGE,
    Correction,
    correction_scans,
    latest_corrections,
    stored_corrections,
    stored_events,
)
from nird.store.references import all_references
from nird.store.watches import Use
from nird.trust.alarms import EXPLAINED_WITHIN
from nird.trust.stored_scans import Comparison, compare, implied_bias
from nird.trust.uses import TakesFile, corrections_in_force, has_new_standards, pipeline_or_none, predecessor

Outcome = Literal["reworked", "withdrawn", "needless", "lost"]


class Succession(NamedTuple):
    """A correction, and what takes its place."""

    old: Correction
    outcome: Outcome
    scans: list[int]  # behind it
    line: tuple[float, float] = NO_CHANGE  # the new slope and bias
    comparison: Comparison | None = None
    lost_bias: float | None = None  # that results will have without it

    def describe(self, unit: str) -> str:
        """For `nird check` and `nird reload`."""
        subject = f"correction {self.old.id} of {self.old.property}"
        if self.outcome == "reworked" and self.comparison:
            slope, bias = self.line
            samples = len(self.comparison.reference)
            return f"{subject} is worked out again from {samples} samples: slope {slope:.5g}, bias {bias:+.4g}"
        if self.outcome == "lost":
            size = f", which would be about {describe_size(self.lost_bias, unit)} off" if self.lost_bias else ""
            return f"{subject} cannot be worked out again from its scans and values, so no result{size} will be ok"
        if self.outcome == "needless":
            return f"{subject} ends, since the new transfer covers its cause"
        return f"{self.old.property} stays uncorrected, as its correction was withdrawn"


def successions(archive: Archive, old_use: Use, new_use: Use, new: Pipeline, old: Pipeline | None) -> list[Succession]:
    """For each property whose latest decision was made under `old_use`. `old` is None if it no longer loads."""
    latest = latest_corrections(archive.store, old_use.instrument)
    found = []
    for name in new.model.names:
        wanted = latest.get(old_use.scope(name))
        present = latest.get(new_use.scope(name))
        if not wanted or (present and present.id >= wanted.id):
            continue
        if wanted.number_in_force():
            found.append(_succession(archive, wanted, new, old))
        elif present and present.number_in_force():
            found.append(Succession(wanted, "withdrawn", []))
    return found


def outlook(archive: Archive, use: Use, pipeline: Pipeline, uses: Mapping[Use, TakesFile]) -> list[str]:
    """What will happen to each correction when the daemon adopts this one of the instrument's `uses`."""
    if not stored_corrections(archive.store, use.instrument):
        return []
    old_use = predecessor(archive, use, uses)
    if old_use is None or old_use == use:
        in_force = corrections_in_force(archive.store, use)
        return [f"correction {number} of {name} stays in force" for name, number in in_force.items() if number]
    units = {predictor.name: predictor.unit for predictor in pipeline.model.predictors}
    found = successions(archive, old_use, use, pipeline, pipeline_or_none(archive, old_use))
    return [succession.describe(units.get(succession.old.property, "")) for succession in found]


def scans_behind(archive: Archive, correction: Correction, pipeline: Pipeline) -> list[int]:
    """The measurements that a correction was accepted on. For one of release 0.1.0 they are looked for again."""
    store = archive.store
    recorded = correction_scans(store, correction.root())
    if recorded:
        return recorded
    accepted = seconds(correction.accepted_at)
    event_times = [seconds(event.at) for event in stored_events(store, correction.instrument)]
    period_start = max((time for time in event_times if time <= accepted), default=-np.inf)
    values = [value for value in all_references(store, only_current=True) if seconds(value.imported_at) <= accepted]
    scans = [
        scan
        for joined in join(store, values)
        for scan in joined.scans
        if (scan.instrument, scan.product, scan.property) == correction.scope()[:3]
        and scan.is_usable
        and period_start <= scan.measured <= accepted
    ]
    measurements = sorted({scan.measurement for scan in scans})[-2 * TESTED_SAMPLES :]
    # As the monitor did: none from before a step in the errors.
    errors = compare(archive, measurements, correction.property, pipeline).errors()
    tested = min(len(errors) - last_shift(errors), TESTED_SAMPLES)
    return measurements[-tested:] if tested else []


def is_of_another_state(comparison: Comparison, name: str, pipeline: Pipeline) -> bool:
    """Whether the instrument has changed between these scans and the standards of the pipeline's transfer."""
    return abs(implied_bias(comparison, name, pipeline)) > MATERIAL_BIAS * half_width_of(pipeline, name)


def was_the_instruments(archive: Archive, scans: list[int], name: str, old: Pipeline) -> bool:
    """Whether a change of the instrument explains all the bias that these scans had under the old pipeline."""
    comparison = compare(archive, scans, name, old)
    if not len(comparison.reference):
        return False
    unexplained = np.median(comparison.errors()) - implied_bias(comparison, name, old)
    return bool(abs(unexplained) < EXPLAINED_WITHIN * half_width_of(old, name))


def half_width_of(pipeline: Pipeline, name: str) -> float:
    """That of a property's typical interval."""
    return float(typical_half_widths(pipeline.model, pipeline.transfer)[pipeline.model.names.index(name)])


def effect_of(correction: Correction, pipeline: Pipeline) -> float:
    """What a correction adds to a typical estimate."""
    model = pipeline.model
    typical = float(model.predict(model.probes.spectra)[:, model.names.index(correction.property)].mean())
    return (correction.slope - 1) * typical + correction.bias


def _succession(archive: Archive, correction: Correction, new: Pipeline, old: Pipeline | None) -> Succession:
    name = correction.property
    scans = scans_behind(archive, correction, old or new)
    comparison = compare(archive, scans, name, new)
    is_fresh = old is not None and has_new_standards(old, new)
    lost = Succession(correction, "lost", scans, lost_bias=None if is_fresh else effect_of(correction, new))
    if len(comparison.reference) < FEWEST:
        return lost
    if old and is_fresh:
        if is_of_another_state(comparison, name, new):
            # The scans say nothing about the instrument as the new standards know it.
            return Succession(correction, "needless", scans) if was_the_instruments(archive, scans, name, old) else lost
        test = bias_test(comparison.errors())
        if test and test.level == "ok":
            return Succession(correction, "needless", scans)
    expected_error = half_width_of(new, name) / 2
    line = correction_line(comparison.reference, comparison.predicted, expected_error, correction.slope != 1)
    return Succession(correction, "reworked", scans, line, comparison) if line else lost
