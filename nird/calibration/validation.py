"""Testing a model on spectra with known values."""

from dataclasses import replace

import numpy as np

from nird.calibration.assembly import calibration_values
from nird.calibration.classes.validation import validate_classes
from nird.calibration.regression.validation import validate_regressions
from nird.calibration.validation_result import Validation
from nird.data.alignment import align
from nird.data.copies import copied_rows
from nird.data.replicates import replicates_by_values
from nird.data.signatures import type_checked
from nird.data.spectra import Mask, Matrix, References, Spectra, ids_where, usable_rows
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
    overlap = _overlap(model, spectra, validation.reference, transfer)
    if not overlap:
        return validation
    fitted_to = "the calibration set or the standards" if transfer else "the calibration set"
    note = (
        f"the test set overlaps {fitted_to} in {len(overlap)} of its {len(set(spectra.ids))} samples"
        f" ({listed(overlap, 5)}), so it is no independent test and {main_figure} is optimistic."
        " `nird split` makes two separate sets"
    )
    return replace(validation, overlap=overlap, notes=[*validation.notes, note])


def _overlap(model: Model, test: Spectra, values: Matrix, transfer: Transfer | None) -> list[str]:
    """Samples with the ID of a calibration sample or a standard, and a calibration sample's copies and replicates."""
    shared = np.zeros(len(test), dtype=bool)
    if not test.numbered:  # row numbers name no sample
        standard_ids = transfer.standards if transfer else ()
        fitted_ids = {sample_id.casefold() for sample_id in (*model.calibration_ids, *standard_ids)}
        shared |= [sample_id.casefold() in fitted_ids for sample_id in test.ids]
    if model.calibration_ids and not transfer:
        shared |= _is_copied(model, test)
    if model.calibration_ids and not model.classes:
        ids = [*model.calibration_ids, *test.ids]
        calibration_ids = set(model.calibration_ids)
        families = replicates_by_values(ids, np.vstack([calibration_values(model), values]))
        replicated = {member for family in families if calibration_ids.intersection(family) for member in family}
        shared |= [sample_id in replicated for sample_id in test.ids]
    return list(dict.fromkeys(ids_where(test.ids, shared)))


def _is_copied(model: Model, test: Spectra) -> Mask:
    """Which test spectra are calibration spectra, exactly or rounded."""
    aligned = align(test, model.x, model.x_unit, model.y_kind)
    usable = np.flatnonzero(usable_rows(aligned))
    known_count = len(model.calibration)
    copied = np.zeros(len(test), dtype=bool)
    for rows in copied_rows(np.vstack([model.calibration, aligned[usable]])):
        if min(rows) < known_count <= max(rows):
            copied[usable[max(rows) - known_count]] = True
    return copied
