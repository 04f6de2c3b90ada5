"""Testing a model on spectra with known values."""

from dataclasses import replace

import numpy as np

from nird.calibration.classes.validation import validate_classes
from nird.calibration.regression.validation import validate_regressions
from nird.calibration.validation_result import Validation
from nird.data.alignment import align
from nird.data.signatures import type_checked
from nird.data.spectra import References, Spectra, ids_where
from nird.errors import listed
from nird.model.model import Model
from nird.model.transfer import Transfer


@type_checked
def validate(model: Model, spectra: Spectra, references: References, *, transfer: Transfer | None) -> Validation:
    """Compare a model's results with reference values or known classes.

    The figures cover every estimate, whatever its status. The count of each status stands beside them.

    Parameters
    ----------
    model : Model
        The model to test.
    spectra : Spectra
        The test set, with `y` of shape (spectra, points), on any axis that covers the model's.
    references : References
        Its laboratory values or labels, joined by sample ID, in columns named like the model's properties.
    transfer : Transfer or None
        The transfer of the slave that measured the spectra. None says that they are the master's.

    Returns
    -------
    Validation
        `properties` holds the figures by name: RMSEP, R², bias, SEP, slope and RPD, or for classes the accuracy and
        the confusion matrix. `overlap` names samples that the model or the transfer was fitted to.

    Raises
    ------
    DataError
        If no spectrum has both an estimate and a reference value, or the transfer belongs to another model.
    """
    if model.classes:
        validation = validate_classes(model, spectra, references, transfer)
        main_figure = "accuracy"
    else:
        validation = validate_regressions(model, spectra, references, transfer)
        main_figure = "RMSEP"
    overlap = _overlap(model, spectra, transfer)
    if not overlap:
        return validation
    fitted_to = "the calibration set or the standards" if transfer else "the calibration set"
    note = (
        f"the test set overlaps {fitted_to} in {len(overlap)} of its {len(set(spectra.ids))} samples"
        f" ({listed(overlap, 5)}), so it is no independent test and {main_figure} is optimistic."
        " `nird split` makes two separate sets"
    )
    return replace(validation, overlap=overlap, notes=[*validation.notes, note])


def _overlap(model: Model, test: Spectra, transfer: Transfer | None) -> list[str]:
    """Samples with the ID of a calibration sample or a standard, or with a calibration spectrum."""
    shared = np.zeros(len(test), dtype=bool)
    if not test.numbered:  # row numbers name no sample
        standard_ids = transfer.standards if transfer else ()
        fitted_ids = {sample_id.casefold() for sample_id in (*model.calibration_ids, *standard_ids)}
        shared |= [sample_id.casefold() in fitted_ids for sample_id in test.ids]
    if model.calibration_ids and not transfer:
        calibration_rows = {row.tobytes() for row in model.calibration.astype(np.float32)}
        with np.errstate(over="ignore"):
            test_rows = align(test, model.x, model.x_unit, model.y_kind).astype(np.float32)
        shared |= [row.tobytes() in calibration_rows for row in test_rows]
    return list(dict.fromkeys(ids_where(test.ids, shared)))
