"""Comparing results with reference values."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from nird.calibration.pairing import find_column, reference_values
from nird.chemometrics.validation import figures_of_merit
from nird.errors import DataError, listed
from nird.model import Model
from nird.pipeline import predict
from nird.spectra import Matrix, References, Spectra, ids_where
from nird.transfer import Transfer


@dataclass(frozen=True, eq=False)
class Validation:
    """`properties` holds the figures by property. The matrices have shape (spectra, the model's properties)."""

    properties: dict[str, dict[str, Any]]
    notes: list[str]
    ids: tuple[str, ...]
    reference: Matrix
    estimates: Matrix


def validate(model: Model, spectra: Spectra, references: References, *, transfer: Transfer | None) -> Validation:
    """Figures of merit over every estimate, whatever its status, with the count of each status beside them."""
    if not any(find_column(name, references) for name in model.names):
        raise DataError(
            f"the reference columns ({listed(list(references.values))}) include none of the model's"
            f" properties ({listed(model.names)})"
        )
    reference, notes = reference_values(spectra, references, model.names)
    results = predict(model, spectra, transfer=transfer)
    estimates = np.array([each.estimate for each in results], dtype=np.float64).reshape(reference.shape)
    properties = {}
    for index, each in enumerate(model.properties):
        known = np.isfinite(reference[:, index])
        rows = np.flatnonzero(known & np.isfinite(estimates[:, index]))
        if not len(rows):
            continue
        statuses = Counter(results[row * len(model.properties) + index].status for row in np.flatnonzero(known))
        properties[each.name] = {
            "unit": each.unit,
            "n": len(rows),
            "components": each.components,
            "rmsecv": each.rmsecv,
            **figures_of_merit(reference[rows, index], estimates[rows, index]),
            "statuses": {status: statuses[status] for status in ("ok", "warning", "invalid")},
        }
    if not properties:
        raise DataError("no spectrum has both an estimate and a reference value")
    if unusable := ids_where(spectra.ids, np.isnan(estimates.sum(axis=1))):
        notes.append(f"left out, having no estimate: {listed(unusable)}")
    return Validation(properties, notes, tuple(spectra.ids), reference, estimates)
