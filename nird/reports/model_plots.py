"""The plots of one property's model."""

from collections.abc import Collection, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from nird.chemometrics.preprocessing import Preprocessing
from nird.data.spectra import Vector
from nird.model.equation import LinearEquation
from nird.model.pls import PlsRegression, Selection
from nird.reports.plots import AFTER, AXIS_NAMES, BEFORE, MASTER, STATUS_MARKS, Points, plot, scatter

MOST_NAMED = 12


@plot
def factors(axes: Axes, each: PlsRegression) -> None:
    errors = each.rmsecv_by_components
    chosen = errors[each.components - 1]
    axes.plot(np.arange(1, len(errors) + 1), errors, ".-", color=AFTER, linewidth=1.2)
    axes.plot(each.components, chosen, "o", color=BEFORE, markersize=8, label=f"Chosen: {each.components}")
    if each.error > chosen:
        axes.axhline(each.error, color=MASTER, linestyle="--", linewidth=0.8, label="Error to expect")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="Factors", ylabel="RMSECV")
    # A steep start would flatten the part that the choice is made on.
    if errors.max() > 10 * errors.min() > 0:
        axes.set(yscale="log", ylabel="RMSECV (log scale)")
        axes.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        axes.yaxis.set_major_formatter("{x:g}")


@plot
def influence(
    axes: Axes, leverage: Vector, residuals: Vector, label: str, ids: Sequence[str], outliers: Collection[str]
) -> None:
    named = np.array([each in outliers for each in ids])
    scatter(axes, Points("Samples", AFTER, "o", leverage[~named], residuals[~named]), residuals[~named])
    if named.any():
        scatter(axes, Points("Outliers", *STATUS_MARKS["invalid"], leverage[named], residuals[named]), residuals[named])
    rows = np.flatnonzero(named)[:MOST_NAMED]
    places = leverage / leverage.max() + 1j * residuals / (np.ptp(residuals) or 1)
    for row in rows:
        # Away from the nearest other outlier, so that their names do not collide.
        nearest = min(rows[rows != row], key=lambda other: abs(places[other] - places[row]), default=row)
        rise = 5 if residuals[row] >= residuals[nearest] else -5
        side, align = (-5, "right") if leverage[row] > leverage.max() / 2 else (5, "left")
        at = (leverage[row], residuals[row])
        axes.annotate(ids[row], at, (side, rise), textcoords="offset points", ha=align, va="center", fontsize=8)
    axes.axvline(leverage.mean(), color=MASTER, linestyle="--", linewidth=0.8, label="Mean leverage")
    axes.set(xlabel="Leverage", ylabel=label, xlim=(0, None))


@plot
def coefficients(axes: Axes, each: PlsRegression | LinearEquation, x_unit: str) -> None:
    x = each.preprocessing.x
    if isinstance(each, PlsRegression) and each.selection:
        axes.vlines(x[each.selection.variables], 0, each.coefficients[each.selection.variables], color=AFTER)
    else:
        _curve(axes, each.preprocessing, each.coefficients, AFTER)
    axes.axhline(0, color=MASTER, linewidth=0.8, zorder=0.9)
    axes.set(xlabel=AXIS_NAMES.get(x_unit, x_unit), ylabel="Coefficient", xlim=(x[0], x[-1]))


@plot
def selected(axes: Axes, preprocessing: Preprocessing, selection: Selection, mean: Vector, x_unit: str) -> None:
    """The mean spectrum, scaled to the height of the bars."""
    x, height = preprocessing.x, 100 * (mean - mean.min()) / (np.ptp(mean) or 1)
    if selection.runs > 1:
        picked = selection.frequency > 0
        axes.vlines(x[picked], 0, 100 * selection.frequency[picked], color=AFTER, alpha=0.6, label="Picked")
        axes.set_ylabel(f"Share of {selection.runs} runs (%)")
    else:
        axes.set(ylabel="Signal", yticks=[])
    _curve(axes, preprocessing, height, MASTER, "Mean spectrum")
    axes.plot(x[selection.variables], height[selection.variables], "o", color=BEFORE, markersize=4, label="Kept")
    axes.set(xlabel=AXIS_NAMES.get(x_unit, x_unit), xlim=(x[0], x[-1]))


def _curve(axes: Axes, preprocessing: Preprocessing, y: Vector, colour: str, label: str | None = None) -> None:
    """Broken between ranges."""
    x, y = (np.insert(each, list(preprocessing.breaks), np.nan) for each in (preprocessing.x, y))
    axes.plot(x, y, color=colour, linewidth=1, label=label)
