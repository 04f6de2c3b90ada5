"""What a spectrum itself says against its results. Each check adds findings; none sets a status."""

from collections.abc import Callable

import numpy as np

from nird.chemometrics.diagnostics import Distances, Limits
from nird.chemometrics.envelope import Envelope
from nird.data import findings as causes
from nird.data.findings import Cause, Finding, Level
from nird.data.spectra import Mask, Matrix, Vector, usable_rows
from nird.model.predictors import CalibratedRange, ClassFit, Evidence

# The incoming spectrum's distance, as a multiple of a typical good scan's.
INPUT_WARNING = 3
INPUT_INVALID = 5
# Q, GH and NH make a result invalid at this many times their limits.
INVALID_FACTOR = 4
# An estimate is invalid this far outside the calibrated range, as a share of that range.
EXTRAPOLATION = 0.25
# A spectrum is unlike a class at this many times the distance of a typical member.
UNLIKE = 5


class FindingsByRow(dict[int, tuple[Finding, ...]]):
    """The findings of a batch of spectra. A row without any is absent."""

    def add(self, rows: Mask, finding: Finding) -> None:
        """Give the same finding to all these rows."""
        for row in np.flatnonzero(rows).tolist():
            self[row] = (*self.get(row, ()), finding)

    def add_graded(self, warning: Mask, invalid: Mask, finding_of: Callable[[int, Level], Finding]) -> None:
        """Give each row in `warning` a finding of its own, which is invalid for those in `invalid`."""
        for row in np.flatnonzero(warning).tolist():
            finding = finding_of(row, "invalid" if invalid[row] else "warning")
            self[row] = (*self.get(row, ()), finding)


def check_values(spectra: Matrix, findings: FindingsByRow) -> Mask:
    """Find the spectra that give no estimate at all."""
    unusable = ~usable_rows(spectra)
    flat = ~unusable & (spectra.max(axis=1) == spectra.min(axis=1))
    findings.add(unusable, causes.MISSING_VALUES.finding("invalid"))
    findings.add(flat, causes.FLAT_LINE.finding("invalid"))
    return np.asarray(unusable | flat)


def check_input(spectra: Matrix, x: Vector, envelope: Envelope, known: str, findings: FindingsByRow) -> Vector:
    """Compare spectra, as they came, with the good scans that `known` names. Return their distances."""
    distances = envelope.distance(spectra)

    def finding_of(row: int, level: Level) -> Finding:
        [point] = envelope.strangest_point(spectra[row : row + 1])
        return causes.UNUSUAL_SPECTRUM.finding(
            level, known=known, position=x[point], distance=distances[row], limit=INPUT_WARNING
        )

    findings.add_graded(distances > INPUT_WARNING, distances > INPUT_INVALID, finding_of)
    return distances


def check_evidence(evidence: Evidence, input_was_checked: bool, findings: FindingsByRow) -> None:
    """Judge all that a predictor can tell. A row with no estimate is NaN throughout, and gets no more findings."""
    has_estimate = np.isfinite(evidence.estimates)
    if evidence.distances and evidence.limits:
        _check_distances(evidence.distances, evidence.limits, findings)
    if evidence.calibrated_range:
        _check_range(evidence.estimates, evidence.calibrated_range, findings)
    if evidence.class_fit:
        _check_class(evidence.class_fit, has_estimate, findings)
    if not (evidence.limits or evidence.class_fit):
        checks = "Q, GH, NH and range" if input_was_checked else "input, Q, GH, NH and range"
        findings.add(has_estimate, causes.NO_CALIBRATION_SET.finding("warning", checks=checks))


def _check_distances(distances: Distances, limits: Limits, findings: FindingsByRow) -> None:
    def check(cause: Cause, values: Vector, limit: float) -> None:
        findings.add_graded(
            values > limit,
            values > INVALID_FACTOR * limit,
            lambda row, level: cause.finding(level, distance=values[row], limit=limit),
        )

    check(causes.HIGH_Q, distances.q, limits.q)
    check(causes.HIGH_GH, distances.gh, limits.gh)
    check(causes.HIGH_NH, distances.nh, limits.nh)


def _check_range(estimates: Vector, calibrated: CalibratedRange, findings: FindingsByRow) -> None:
    low, high, error = calibrated
    beyond = np.maximum(low - estimates, estimates - high) - error
    findings.add_graded(
        beyond > 0,
        beyond > EXTRAPOLATION * (high - low),
        lambda _, level: causes.OUT_OF_RANGE.finding(level, low=low, high=high),
    )
    if low >= 0:
        findings.add((estimates < 0) & (beyond <= 0), causes.NEGATIVE_VALUE.finding("warning"))


def _check_class(fit: ClassFit, has_estimate: Mask, findings: FindingsByRow) -> None:
    unlike = has_estimate & (fit.distances > UNLIKE)
    findings.add_graded(
        unlike,
        unlike,
        lambda row, level: causes.UNLIKE_EVERY_CLASS.finding(level, distance=fit.distances[row], limit=UNLIKE),
    )
    findings.add(has_estimate & fit.undecided, causes.NO_CLEAR_CLASS.finding("invalid"))
