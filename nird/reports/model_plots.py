"""The plots of one property's model."""

import math
from collections.abc import Collection, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from nird.chemometrics.preprocessing import Preprocessing
from nird.data.spectra import Vector
from nird.model.pls import PlsRegression, Selection
from nird.reports.plots import AFTER, AXIS_NAMES, BEFORE, MASTER, STATUS_MARKS, plot, scatter

MOST_NAMED = 12


@plot
def factors(axes: Axes, pls: PlsRegression) -> None:
    """RMSECV against the number of factors, with the chosen one marked."""
    errors = pls.rmsecv_by_components
    chosen = errors[pls.components - 1]
    axes.plot(np.arange(1, len(errors) + 1), errors, ".-", color=AFTER, linewidth=1.2)
    axes.plot(pls.components, chosen, "o", color=BEFORE, markersize=8, label=f"Chosen: {pls.components}")
    if pls.error > chosen:
        axes.axhline(pls.error, color=MASTER, linestyle="--", linewidth=0.8, label="Error to expect")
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
    """Residuals against leverage, with the outliers named."""
    is_outlier = np.array([sample_id in outliers for sample_id in ids])
    scatter(axes, leverage[~is_outlier], residuals[~is_outlier], label="Samples", colour=AFTER, marker="o")
    if is_outlier.any():
        colour, marker = STATUS_MARKS["invalid"]
        scatter(axes, leverage[is_outlier], residuals[is_outlier], label="Outliers", colour=colour, marker=marker)
    named_rows = np.flatnonzero(is_outlier)[:MOST_NAMED]
    places = np.column_stack([leverage / leverage.max(), residuals / (np.ptp(residuals) or 1)])
    for row in named_rows:
        # Away from the nearest other outlier, so that their names do not collide, and towards the middle.
        others = named_rows[named_rows != row]
        nearest = min(others, key=lambda other: math.dist(places[other], places[row]), default=row)
        is_above = residuals[row] >= residuals[nearest]
        is_on_the_right = leverage[row] > leverage.max() / 2
        axes.annotate(
            ids[row],
            xy=(leverage[row], residuals[row]),
            xytext=(-5 if is_on_the_right else 5, 5 if is_above else -5),
            textcoords="offset points",
            ha="right" if is_on_the_right else "left",
            va="center",
            fontsize=8,
        )
    axes.axvline(leverage.mean(), color=MASTER, linestyle="--", linewidth=0.8, label="Mean leverage")
    axes.set(xlabel="Leverage", ylabel=label, xlim=(0, None))


@plot
def coefficients(
    axes: Axes, preprocessing: Preprocessing, values: Vector, selection: Selection | None, x_unit: str
) -> None:
    """A curve, or a bar for each selected variable."""
    x = preprocessing.x
    if selection:
        axes.vlines(x[selection.variables], 0, values[selection.variables], color=AFTER)
    else:
        _curve(axes, preprocessing, values, AFTER)
    axes.axhline(0, color=MASTER, linewidth=0.8, zorder=0.9)
    axes.set(xlabel=AXIS_NAMES.get(x_unit, x_unit), ylabel="Coefficient", xlim=(x[0], x[-1]))


@plot
def selected(axes: Axes, preprocessing: Preprocessing, selection: Selection, mean: Vector, x_unit: str) -> None:
    """The kept variables on the mean spectrum, which is scaled to the bars that say how often each was picked."""
    x = preprocessing.x
    height = 100 * (mean - mean.min()) / (np.ptp(mean) or 1)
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
    breaks = list(preprocessing.breaks)
    axes.plot(
        np.insert(preprocessing.x, breaks, np.nan), np.insert(y, breaks, np.nan), color=colour, linewidth=1, label=label
    )
