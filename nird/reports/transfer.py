"""The report on a transfer."""

from nird.calibration.transfer.performance import Performance, transfer_performance
from nird.data.signatures import type_checked
from nird.data.spectra import References, Spectra
from nird.model.model import Model
from nird.model.transfer import Transfer
from nird.reports import plots
from nird.reports.page import Report, render
from nird.reports.plots import AFTER, BEFORE, MASTER, Curves, Points


@type_checked
def transfer_report(
    model: Model, transfer: Transfer, *, master: Spectra, slave: Spectra, reference: References | None = None
) -> Report:
    """Make a page on a transfer: spectra and predictions before and after, and the comparison of methods.

    Every figure after the transfer is from standards that were held out of its fit.

    Parameters
    ----------
    model : Model
        The master's model.
    transfer : Transfer
        A transfer for that model.
    master, slave : Spectra
        Each instrument's scans of the standards, as `fit_transfer` got them.
    reference : References, optional
        The standards' laboratory values. Errors are measured against these, or else the master's predictions.

    Returns
    -------
    Report
        `save(path)` writes it.

    Raises
    ------
    DataError
        If the transfer was fitted for another model or to other standards.
    """
    performance = transfer_performance(model, transfer, master=master, slave=slave, reference=reference)
    return performance_report(model, transfer, performance)


def performance_report(model: Model, transfer: Transfer, performance: Performance) -> Report:
    """The same page, from a performance that is already computed."""
    figures = performance.summary()
    properties = []
    for index, regression in enumerate(model.properties):
        merit = figures["properties"][regression.name]
        targets = performance.targets[:, index]
        before = Points("Before", BEFORE, "s", targets, performance.before.predictions[:, index])
        after = Points("After, held out", AFTER, "o", targets, performance.after.predictions[:, index])
        against = merit["against"].capitalize()
        images = {
            "agreement": plots.agreement([before, after], against),
            "residuals": plots.residuals([after], against),
        }
        properties.append(
            {"name": regression.name, "unit": regression.unit, "rmsecv": regression.rmsecv, **merit, **images}
        )
    return render(
        "transfer.html",
        model=model,
        transfer=transfer,
        # Standards that were left out have a table of their own.
        notes=[note for note in transfer.notes if not note.endswith(tuple(transfer.excluded.values()))],
        spectral=figures["spectra"],
        images=_spectral_plots(model, transfer, performance),
        properties=properties,
    )


def _spectral_plots(model: Model, transfer: Transfer, performance: Performance) -> dict[str, str]:
    master = Curves("Master", MASTER, performance.standards.master)
    signal = plots.signal_name(transfer.y_kind, if_unknown="Signal")
    stages = [("before", "Slave", BEFORE, performance.before.spectra)]
    if performance.changes_spectra:
        stages.append(("after", "Transferred slave", AFTER, performance.after.spectra))
    images = {}
    for stage, label, colour, rows in stages:
        slave = Curves(label, colour, rows)
        difference = Curves(f"Master − {label.lower()}", colour, master.rows - rows)
        images[stage] = plots.spectra(model.x, [master, slave], model.x_unit, signal)
        images[f"difference_{stage}"] = plots.spectra(model.x, [difference], model.x_unit, "Difference")
    return images
