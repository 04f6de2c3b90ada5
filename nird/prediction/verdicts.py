"""Estimates, their intervals, and whether each may be reported."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nird.chemometrics.diagnostics import Distances, Limits
from nird.chemometrics.envelope import Envelope
from nird.data.spectra import Mask, Matrix, Vector, usable_rows
from nird.model.model import Model
from nird.model.predictors import CalibratedRange, Evidence
from nird.model.transfer import Transfer

OK, WARNING, INVALID = range(3)
_STATUSES = np.array(["ok", "warning", "invalid"], dtype=object)

# The incoming spectrum's distance, as a multiple of a typical good scan's.
INPUT_WARNING, INPUT_INVALID = 3, 5
# Q, GH and NH make a result invalid at this many times their limits.
INVALID_FACTOR = 4
# An estimate is invalid this far outside the calibrated range, as a share of that range.
EXTRAPOLATION = 0.25
# A spectrum is unlike a class at this many times the distance of a typical member.
UNLIKE = 5


class Findings:
    """The worst level of each spectrum, and its reasons."""

    def __init__(self, count: int) -> None:
        self.levels, self.reasons = np.full(count, OK), [""] * count

    def add(self, warning: Mask, invalid: Mask, reason: Callable[[int], str]) -> None:
        for row in np.flatnonzero(warning | invalid).tolist():
            self.levels[row] = max(self.levels[row], INVALID if invalid[row] else WARNING)
            self.reasons[row] += f"; {reason(row)}" if self.reasons[row] else reason(row)

    def copy(self) -> "Findings":
        twin = Findings(0)
        twin.levels, twin.reasons = self.levels.copy(), self.reasons.copy()
        return twin


class Assessment(NamedTuple):
    """One property of a batch of spectra. NaN stands for no number."""

    estimates: Vector
    half_widths: Vector
    findings: Findings
    input_q: Vector
    distances: Distances
    classes: tuple[str, ...] = ()  # if there are any, the estimates are places among them

    def verdict_columns(self) -> list[list[Any]]:
        """value, estimate, lower, upper, status and reasons"""
        values = np.where(self.findings.levels == INVALID, np.nan, self.estimates)
        numbers = np.array([values, self.estimates, values - self.half_widths, values + self.half_widths])
        cells: list[list[Any]] = _cells(numbers)
        if self.classes:
            cells[:2] = ([None if at is None else self.classes[int(at)] for at in column] for column in cells[:2])
        return [*cells, _STATUSES[self.findings.levels].tolist(), self.findings.reasons]

    def diagnostic_columns(self) -> list[list[Any]]:
        """input_q, t2, q, gh and nh, to four digits"""
        numbers = np.array([self.input_q, *self.distances])
        decimals = 3 - np.floor(np.log10(np.maximum(numbers, 1e-19)))
        up, down = 10 ** np.maximum(decimals, 0), 10 ** np.maximum(-decimals, 0)
        return _cells(np.round(numbers * up / down) * down / up)


def assess(model: Model, transfer: Transfer | None, spectra: Matrix) -> list[Assessment]:
    """An assessment for each of the model's predictors. `spectra` are on the model's axis."""
    envelope = transfer.limits.envelope if transfer else model.envelope
    findings = Findings(len(spectra))
    blank = _check_values(spectra, findings)
    if blank.any():
        # A stand-in, so that no plugin meets NaN. Its numbers are blanked below.
        spectra = np.where(blank[:, None], envelope.centre if envelope else model.probes.spectra[0], spectra)
    input_q = np.full(len(spectra), np.nan)
    if envelope:
        known = "this instrument's standards" if transfer else "the calibration"
        input_q = _check_input(model, envelope, known, spectra, findings)
    corrected = {}
    if transfer:
        spectra, predictions = transfer.apply(model, spectra)
        corrected = dict(zip(model.names, predictions.T, strict=True))
        spectra = spectra + transfer.limits.offset
        if transfer.forced:
            findings.add(~blank, blank & False, lambda _: "the transfer was forced despite its checks")
    assessments = []
    for index, (predictor, preprocessed) in enumerate(model.preprocess(spectra)):
        evidence = predictor.assess(spectra, preprocessed, transfer.limits.predictors[index] if transfer else None)
        evidence = evidence._replace(estimates=corrected.get(predictor.name, evidence.estimates))
        assessment = _judged(evidence, input_q, blank, findings.copy(), input_checked=bool(envelope))
        assessments.append(assessment._replace(classes=predictor.classes))
    return assessments


def _judged(evidence: Evidence, input_q: Vector, blank: Mask, findings: Findings, input_checked: bool) -> Assessment:
    nothing = np.full(len(blank), np.nan)
    lost = ~np.isfinite(evidence.estimates + sum(evidence.distances or ()))
    findings.add(lost, lost, lambda _: "the spectrum cannot be preprocessed")
    fit = evidence.class_fit
    measured = evidence.distances or Distances(nothing, fit.distances if fit else nothing, nothing, nothing)
    half_widths = nothing if evidence.half_widths is None else evidence.half_widths
    estimates, input_q, half_widths, *rest = np.where(
        blank | lost, np.nan, [evidence.estimates, input_q, half_widths, *measured]
    )
    distances = Distances(*rest)
    if evidence.limits:
        _check_distances(distances, evidence.limits, findings)
    if evidence.calibrated_range:
        _check_range(evidence.calibrated_range, estimates, findings)
    if fit:
        unlike, undecided = distances.q > UNLIKE, fit.undecided & ~(blank | lost)
        findings.add(
            unlike, unlike, lambda row: f"the spectrum is unlike every class (Q {distances.q[row]:.3g}, limit {UNLIKE})"
        )
        findings.add(undecided, undecided, lambda _: "no class is clearly the best: the scores lie in the dead zone")
    elif not evidence.limits:
        checks = "Q, GH, NH and range" if input_checked else "input, Q, GH, NH and range"
        reason = f"the model has no calibration spectra, so there is no interval and the {checks} checks could not run"
        findings.add(~(blank | lost), blank & False, lambda _: reason)
    return Assessment(estimates, half_widths, findings, input_q, distances)


def _check_values(spectra: Matrix, findings: Findings) -> Mask:
    """Which spectra give no estimate at all."""
    unusable = ~usable_rows(spectra)
    findings.add(unusable, unusable, lambda _: "the spectrum has missing or impossible values")
    flat = ~unusable & (spectra.max(axis=1) == spectra.min(axis=1))
    findings.add(flat, flat, lambda _: "the spectrum is a flat line")
    return np.asarray(unusable | flat)


def _check_input(model: Model, envelope: Envelope, known: str, spectra: Matrix, findings: Findings) -> Vector:
    distance = envelope.distance(spectra)

    def reason(row: int) -> str:
        position = model.x[envelope.strangest_point(spectra[row : row + 1])[0]]
        figures = f"input_q {distance[row]:.3g}, limit {INPUT_WARNING}"
        return f"the spectrum is unlike {known}, most at {position:.6g} ({figures})"

    findings.add(distance > INPUT_WARNING, distance > INPUT_INVALID, reason)
    return distance


def _check_distances(distances: Distances, limits: Limits, findings: Findings) -> None:
    def check(values: Vector, limit: float, name: str, meaning: str) -> None:
        findings.add(
            values > limit,
            values > INVALID_FACTOR * limit,
            lambda row: f"{meaning} ({name} {values[row]:.3g}, limit {limit:.3g})",
        )

    check(distances.q, limits.q, "Q", "the model does not explain the spectrum")
    check(distances.gh, limits.gh, "GH", "far from the centre of the calibration")
    check(distances.nh, limits.nh, "NH", "far from every calibration sample")


def _check_range(calibrated: CalibratedRange, estimates: Vector, findings: Findings) -> None:
    low, high, error = calibrated
    beyond = np.maximum(low - estimates, estimates - high) - error
    reason = f"outside the calibrated range, {low:.4g} to {high:.4g}"
    findings.add(beyond > 0, beyond > EXTRAPOLATION * (high - low), lambda _: reason)


def _cells(numbers: Matrix) -> list[list[float | None]]:
    missing = np.isnan(numbers)
    cells: list[list[float | None]] = numbers.tolist()
    for column, row in np.argwhere(missing).tolist() if missing.any() else ():
        cells[column][row] = None
    return cells
