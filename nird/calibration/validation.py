"""Comparing results with reference values."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from nird.calibration.classes.validation import class_validation
from nird.chemometrics.validation import figures_of_merit
from nird.data.alignment import align
from nird.data.pairing import find_column, reference_values
from nird.data.signatures import type_checked
from nird.data.spectra import Matrix, References, Spectra, ids_where
from nird.errors import DataError, listed
from nird.model.model import Model
from nird.model.predictors import Regression
from nird.model.transfer import Transfer
from nird.prediction.pipeline import predict


@dataclass(frozen=True, eq=False)
class Validation:
    """`properties` holds the figures by property. The matrices have shape (spectra, the model's properties)."""

    properties: dict[str, dict[str, Any]]
    notes: list[str]
    ids: tuple[str, ...]
    reference: Matrix
    estimates: Matrix
    overlap: list[str]  # samples that the model or the transfer was fitted to


@type_checked
def validate(model: Model, spectra: Spectra, references: References, *, transfer: Transfer | None) -> Validation:
    """Figures of merit over every estimate, whatever its status, with the count of each status beside them."""
    if model.classes:
        figures, notes = class_validation(model, spectra, references, predict(model, spectra, transfer=transfer))
        nothing = np.empty((len(spectra), 0))
        overlap = _overlap(model, spectra, transfer, notes)
        return Validation(figures, notes, tuple(spectra.ids), nothing, nothing, overlap)
    if not any(find_column(name, references) for name in model.names):
        raise DataError(
            f"the reference columns ({listed(list(references.values))}) include none of the model's"
            f" properties ({listed(model.names)})"
        )
    reference, notes = reference_values(spectra, references, model.names)
    results = predict(model, spectra, transfer=transfer)
    estimates = np.array([each.estimate for each in results], dtype=np.float64).reshape(reference.shape)
    properties: dict[str, dict[str, Any]] = {}
    for index, each in enumerate(model.properties):
        known = np.isfinite(reference[:, index])
        rows = np.flatnonzero(known & np.isfinite(estimates[:, index]))
        if not len(rows):
            continue
        statuses = Counter(results[row * len(model.properties) + index].status for row in np.flatnonzero(known))
        properties[each.name] = {
            "unit": each.unit,
            "n": len(rows),
            "components": each.summary().get("components"),
            "rmsecv": each.rmsecv,
            **figures_of_merit(reference[rows, index], estimates[rows, index]),
            "statuses": {status: statuses[status] for status in ("ok", "warning", "invalid")},
        }
        if (
            not transfer
            and each.degrees_of_freedom
            and (gap := _disagreement(each, properties[each.name]["rmsep"], len(rows)))
        ):
            notes.append(gap)
    if not properties:
        raise DataError("no spectrum has both an estimate and a reference value")
    if unusable := ids_where(spectra.ids, np.isnan(estimates.sum(axis=1))):
        notes.append(f"left out, having no estimate: {listed(unusable)}")
    overlap = _overlap(model, spectra, transfer, notes)
    return Validation(properties, notes, tuple(spectra.ids), reference, estimates, overlap)


def _overlap(model: Model, test: Spectra, transfer: Transfer | None, notes: list[str]) -> list[str]:
    """Samples with the ID of a calibration sample or a standard, or with a calibration spectrum. Adds a note."""
    fitted = (*model.calibration_ids, *(transfer.standards if transfer else ()))
    # Row numbers name no sample.
    ids = set() if test.numbered else {each.casefold() for each in fitted}
    shared = np.array([each.casefold() in ids for each in test.ids])
    if model.calibration_ids and not transfer:
        spectra = {row.tobytes() for row in model.calibration.astype(np.float32)}
        with np.errstate(over="ignore"):
            rows = align(test, model.x, model.x_unit, model.y_kind).astype(np.float32)
        shared |= [row.tobytes() in spectra for row in rows]
    if overlap := list(dict.fromkeys(ids_where(test.ids, shared))):
        notes.append(
            f"the test set overlaps the calibration set{' or the standards' if transfer else ''} in {len(overlap)} of"
            f" its {len(set(test.ids))} samples ({listed(overlap, 5)}), so it is no independent test and"
            f" {'accuracy' if model.classes else 'RMSEP'} is optimistic. `nird split` makes two separate sets"
        )
    return overlap


def _disagreement(each: Regression, rmsep: float, tested: int) -> str | None:
    """Whether internal and external validation differ, by a two-sided F test at 5 %."""
    from scipy.special import fdtr

    share = fdtr(tested, each.degrees_of_freedom, (rmsep / each.error) ** 2)
    if 0.025 <= share <= 0.975:
        return None
    cause = (
        "Expect the larger error: the calibration set is too small, or does not represent these samples"
        if rmsep > each.error
        else "The test set is easier, as it is after Kennard-Stone or when the calibration set has outliers"
    )
    figures = f"expected {each.error:.3g}, RMSEP {rmsep:.3g}"
    return f"{each.name}: internal and external validation disagree ({figures}). {cause}"
