"""Comparing estimates with reference values. It needs no more of a regression than its protocol."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from nird.calibration.validation_result import Validation, count_statuses
from nird.chemometrics.validation import figures_of_merit
from nird.data.findings import INSTRUMENT_CHANGED
from nird.data.pairing import find_column, reference_values, require_units
from nird.data.results import Result
from nird.data.spectra import References, Spectra, ids_where
from nird.errors import DataError, listed
from nird.model.model import Model
from nird.model.predictors import Regression
from nird.model.transfer import Transfer
from nird.prediction.pipeline import predict


def validate_regressions(
    model: Model, spectra: Spectra, references: References, transfer: Transfer | None
) -> Validation:
    """The figures of merit of each property that has reference values."""
    if not any(find_column(name, references) for name in model.names):
        raise DataError(
            f"the reference columns ({listed(list(references.values))}) include none of the model's"
            f" properties ({listed(model.names)})"
        )
    require_units(references, {regression.name: regression.unit for regression in model.properties})
    reference, notes = reference_values(spectra, references, model.names)
    results = predict(model, spectra, transfer=transfer)
    estimates = np.array([result.estimate for result in results], dtype=np.float64).reshape(reference.shape)
    properties: dict[str, dict[str, Any]] = {}
    for index, regression in enumerate(model.properties):
        known = np.isfinite(reference[:, index])
        rows = np.flatnonzero(known & np.isfinite(estimates[:, index]))
        if not len(rows):
            continue
        merit = figures_of_merit(reference[rows, index], estimates[rows, index])
        properties[regression.name] = {
            "unit": regression.unit,
            "n": len(rows),
            "components": regression.summary().get("components"),
            "rmsecv": regression.rmsecv,
            **merit,
            "statuses": count_statuses(results[index :: len(model.properties)], known),
        }
        if transfer is None and regression.degrees_of_freedom:
            notes += _disagreement(regression, properties[regression.name]["rmsep"], len(rows))
    notes += _instrument_changes(results)
    if not properties:
        raise DataError("no spectrum has both an estimate and a reference value")
    unusable = ids_where(spectra.ids, np.isnan(estimates.sum(axis=1)))
    if unusable:
        notes.append(f"left out, having no estimate: {listed(unusable)}")
    return Validation(
        properties=properties, notes=notes, ids=tuple(spectra.ids), reference=reference, estimates=estimates
    )


def _instrument_changes(results: Sequence[Result]) -> list[str]:
    """For each property that a change of the instrument has moved, the last that the watch said of it."""
    last_reasons = {result.property: result.reasons for result in results if INSTRUMENT_CHANGED.code in result.codes}
    # The watch's finding is a result's last.
    return [f"{name}: {reasons.rpartition('; ')[2]}" for name, reasons in last_reasons.items()]


def _disagreement(regression: Regression, rmsep: float, test_count: int) -> list[str]:
    """A note if internal and external validation differ, by a two-sided F test at 5 %."""
    from scipy.special import fdtr

    probability = fdtr(test_count, regression.degrees_of_freedom, (rmsep / regression.error) ** 2)
    if 0.025 <= probability <= 0.975:
        return []
    if rmsep > regression.error:
        cause = "Expect the larger error: the calibration set is too small, or does not represent these samples"
    else:
        cause = "The test set is easier, as it is after Kennard-Stone or when the calibration set has outliers"
    figures = f"expected {regression.error:.3g}, RMSEP {rmsep:.3g}"
    return [f"{regression.name}: internal and external validation disagree ({figures}). {cause}"]
