"""Check, transfer and predict: from spectra on a model's axis to estimates, intervals and findings."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from nird.chemometrics.diagnostics import Distances
from nird.data.findings import FORCED_TRANSFER, NOT_PREPROCESSED
from nird.data.spectra import Mask, Matrix, Vector
from nird.model.model import Model
from nird.model.predictors import Evidence
from nird.model.transfer import Transfer
from nird.prediction.verdicts import FindingsByRow, check_evidence, check_input, check_values

DIAGNOSTIC_DIGITS = 4


class Assessment(NamedTuple):
    """One property of a batch of spectra. NaN stands for no number."""

    estimates: Vector
    half_widths: Vector
    findings: FindingsByRow
    input_q: Vector
    distances: Distances
    classes: tuple[str, ...]  # if there are any, the estimates are places among them

    def estimate_columns(self) -> list[list[Any]]:
        """The cells of `estimate`, `lower` and `upper`."""
        bounds = [self.estimates - self.half_widths, self.estimates + self.half_widths]
        columns: list[list[Any]] = _cells(np.array([self.estimates, *bounds]))
        if self.classes:
            columns[0] = [None if place is None else self.classes[int(place)] for place in columns[0]]
        return columns

    def diagnostic_columns(self) -> list[list[Any]]:
        """The cells of `input_q`, `t2`, `q`, `gh` and `nh`, rounded."""
        numbers = np.array([self.input_q, *self.distances])
        decimals = DIAGNOSTIC_DIGITS - 1 - np.floor(np.log10(np.maximum(numbers, 1e-19)))
        # Only whole powers of ten are exact, so the scale is kept as a fraction.
        numerator = 10 ** np.maximum(decimals, 0)
        denominator = 10 ** np.maximum(-decimals, 0)
        return _cells(np.round(numbers * numerator / denominator) * denominator / numerator)


def assess(model: Model, transfer: Transfer | None, spectra: Matrix) -> list[Assessment]:
    """An assessment for each of the model's predictors. `spectra` are on the model's axis."""
    # Check. A transfer can hide a fault from the model, so this comes first.
    findings = FindingsByRow()
    envelope = transfer.limits.envelope if transfer else model.envelope
    blank = check_values(spectra, findings)
    if blank.any():
        # So that no plugin meets NaN. Its numbers are taken out again below.
        stand_in = envelope.centre if envelope else model.probes.spectra[0]
        spectra = np.where(blank[:, None], stand_in, spectra)
    input_q = np.full(len(spectra), np.nan)
    if envelope:
        known = "this instrument's standards" if transfer else "the calibration"
        input_q = check_input(spectra, model.x, envelope, known, findings)

    # Transfer. A method may correct the predictions as well as the spectra.
    transferred_estimates = {}
    if transfer:
        spectra, predictions = transfer.apply(model, spectra)
        transferred_estimates = dict(zip(model.names, predictions.T, strict=True))
        spectra = spectra + transfer.limits.offset
        if transfer.forced:
            findings.add(~blank, FORCED_TRANSFER.finding("warning"))

    # Predict, and check what each predictor can tell.
    assessments = []
    for index, (predictor, preprocessed) in enumerate(model.preprocess(spectra)):
        slave_limits = transfer.limits.predictors[index] if transfer else None
        evidence = predictor.assess(spectra, preprocessed, slave_limits)
        if predictor.name in transferred_estimates:
            evidence = evidence._replace(estimates=transferred_estimates[predictor.name])
        own_findings = FindingsByRow(findings)
        lost = ~np.isfinite(evidence.estimates + sum(evidence.distances or ()))
        own_findings.add(lost, NOT_PREPROCESSED.finding("invalid"))

        assessment = _assessment(evidence, input_q, blank | lost, own_findings, predictor.classes)
        evidence = evidence._replace(estimates=assessment.estimates, distances=assessment.distances)
        check_evidence(evidence, envelope is not None, own_findings)
        assessments.append(assessment)
    return assessments


def assess_changed(
    model: Model, transfer: Transfer | None, spectra: Matrix, known_changes: Mapping[int, bytes]
) -> list[Assessment]:
    """The same for an instrument with a known change, given by the property's place as a spectrum of float64.

    A correction or a person's word answers for that change, so the checks look at the spectra without it.
    """
    assessments = assess(model, transfer, spectra)
    unchanged = {
        change: assess(model, transfer, spectra - np.frombuffer(change)) for change in set(known_changes.values())
    }
    for place, change in known_changes.items():
        as_measured = assessments[place]
        checked = unchanged[change][place]
        for row in np.flatnonzero(np.isnan(as_measured.estimates)).tolist():
            checked.findings[row] = as_measured.findings[row]
        assessments[place] = checked._replace(estimates=as_measured.estimates, half_widths=as_measured.half_widths)
    return assessments


def never_negative(model: Model) -> tuple[str, ...]:
    """The properties of which no reference value was negative."""
    spectra = model.probes.spectra[:1]
    names = []
    for predictor, preprocessed in model.preprocess(spectra):
        calibrated = predictor.assess(spectra, preprocessed, None).calibrated_range
        if calibrated and calibrated.low >= 0:
            names.append(predictor.name)
    return tuple(names)


def _assessment(
    evidence: Evidence, input_q: Vector, unanswered: Mask, findings: FindingsByRow, classes: tuple[str, ...]
) -> Assessment:
    """The evidence with NaN for all that the predictor cannot tell, and in the `unanswered` rows."""
    unknown = np.full(len(unanswered), np.nan)
    half_widths = unknown if evidence.half_widths is None else evidence.half_widths
    class_distances = evidence.class_fit.distances if evidence.class_fit else unknown
    distances = evidence.distances or Distances(t2=unknown, q=class_distances, gh=unknown, nh=unknown)
    numbers = np.where(unanswered, np.nan, [evidence.estimates, half_widths, input_q, *distances])
    return Assessment(
        estimates=numbers[0],
        half_widths=numbers[1],
        findings=findings,
        input_q=numbers[2],
        distances=Distances(*numbers[3:]),
        classes=classes,
    )


def _cells(numbers: Matrix) -> list[list[float | None]]:
    """As lists, with None for NaN."""
    cells: list[list[float | None]] = numbers.tolist()
    missing = np.isnan(numbers)
    if missing.any():
        for column, row in np.argwhere(missing).tolist():
            cells[column][row] = None
    return cells
