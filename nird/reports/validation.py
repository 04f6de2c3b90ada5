"""The report on a validation."""

from nird.calibration.validation import validate
from nird.data.signatures import type_checked
from nird.data.spectra import References, Spectra
from nird.model.model import Model
from nird.model.transfer import Transfer
from nird.reports.kinds import validation_page
from nird.reports.page import Report


@type_checked
def validation_report(model: Model, spectra: Spectra, references: References, *, transfer: Transfer | None) -> Report:
    """Make a page on what `validate` finds.

    Parameters
    ----------
    model : Model
        The model to test.
    spectra : Spectra
        The test set, with `y` of shape (spectra, points), on any axis that covers the model's.
    references : References
        Its laboratory values or labels, joined by sample ID.
    transfer : Transfer or None
        The transfer of the slave that measured the spectra. For a model of numbers, the page also shows them
        without it. None says that they are the master's.

    Returns
    -------
    Report
        `save(path)` writes it.
    """
    validation = validate(model, spectra, references, transfer=transfer)
    return validation_page(model, validation, spectra, references, transfer)
