"""The report on a model."""

from nird.calibration.figures import Figures, model_figures
from nird.data.signatures import type_checked
from nird.data.spectra import References, Spectra
from nird.model.model import Model
from nird.reports.kinds import model_page
from nird.reports.page import Report


@type_checked
def model_report(model: Model, *, test: Spectra | None = None, references: References | None = None) -> Report:
    """Make a page on a model: its figures of merit, recipe, notes and plots.

    Parameters
    ----------
    model : Model
        A model of numbers or of classes.
    test : Spectra, optional
        Master spectra that were kept out of the calibration. Without them the figures are from cross-validation.
    references : References, optional
        The laboratory values or labels of `test`, which needs them.

    Returns
    -------
    Report
        `save(path)` writes it.
    """
    return figures_report(model, model_figures(model, test, references))


def figures_report(model: Model, figures: Figures) -> Report:
    """The same page, from figures that are already computed."""
    return model_page(model, figures)
