"""The plots that reports share. Each returns an image as a data URI."""

import base64
import io
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Concatenate, NamedTuple, ParamSpec

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from nird.data.spectra import Matrix, Vector

P = ParamSpec("P")

# Told apart with any colour vision, and by their markers on paper.
MASTER, BEFORE, AFTER = "#334155", "#d97706", "#0e7490"
STATUS_MARKS = {"ok": (AFTER, "o"), "warning": (BEFORE, "^"), "invalid": ("#b91c1c", "X")}
AXIS_NAMES = {"nm": "Wavelength (nm)", "cm-1": "Wavenumber (cm⁻¹)", "unknown": "Spectral axis (unit not stated)"}
# Past this many points a layer is drawn as pixels, which bounds the size of the page.
_MOST_VECTOR_POINTS = 400
_STYLE = {
    "text.parse_math": False,  # "$" in a user's text is a dollar sign
    "svg.fonttype": "none",
    "svg.hashsalt": "nird",
    "font.size": 9,
    "text.color": MASTER,
    "axes.labelcolor": MASTER,
    "axes.edgecolor": "#94a3b8",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8edf2",
    "xtick.color": "#64748b",
    "ytick.color": "#64748b",
    "legend.frameon": False,
}


class Curves(NamedTuple):
    label: str
    colour: str
    rows: Matrix


class Points(NamedTuple):
    label: str
    colour: str
    marker: str
    reference: Vector
    predicted: Vector


def drawn(draw: Callable[[Axes], None], file_format: str, scale: float = 1) -> bytes:
    image = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure(figsize=(4.8 * scale, 3.2 * scale))
        # Fixed margins line the plots up, and spare the second drawing that a layout engine needs.
        left, bottom = 0.185 / scale, 0.14 / scale
        axes = figure.add_axes((left, bottom, 0.965 - left, 0.9 - bottom))
        draw(axes)
        if labels := axes.get_legend_handles_labels()[1]:
            axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=len(labels), borderaxespad=0.2)
        undated = {"Date": None, "Creator": None} if file_format == "svg" else None
        figure.savefig(image, format=file_format, dpi=150, metadata=undated)
    return image.getvalue()


def plot(draw: Callable[Concatenate[Axes, P], None]) -> Callable[P, str]:
    """Turn a function that draws on axes into one that returns the image, in the reports' style."""

    @wraps(draw)
    def image(*arguments: P.args, **options: P.kwargs) -> str:
        svg = drawn(lambda axes: draw(axes, *arguments, **options), "svg")
        return "data:image/svg+xml;base64," + base64.b64encode(svg).decode()

    return image


@plot
def spectra(axes: Axes, x: Vector, groups: Sequence[Curves], x_unit: str, y_label: str) -> None:
    """Each group's mean, in a band that holds all its spectra."""
    for (label, colour, rows), dashes in zip(groups, ["-", *["--"] * len(groups)], strict=False):
        band = axes.fill_between(x, rows.min(axis=0), rows.max(axis=0), color=colour, alpha=0.2, linewidth=0)
        band.set_rasterized(len(x) > _MOST_VECTOR_POINTS)
        axes.plot(x, rows.mean(axis=0), dashes, color=colour, linewidth=1.2, label=label)
    axes.set(xlabel=AXIS_NAMES.get(x_unit, x_unit), ylabel=y_label)
    axes.margins(x=0)


@plot
def agreement(axes: Axes, groups: Sequence[Points], against: str = "Reference") -> None:
    """Predicted against reference, with the line on which they are equal."""
    for each in groups:
        scatter(axes, each, each.predicted)
    centre = float(np.concatenate([each.reference for each in groups]).mean())
    axes.axline((centre, centre), slope=1, color=MASTER, linewidth=0.8, zorder=0.9)
    axes.set(xlabel=against, ylabel="Predicted")


@plot
def residuals(axes: Axes, groups: Sequence[Points], against: str = "Reference") -> None:
    for each in groups:
        scatter(axes, each, each.reference - each.predicted)
    axes.axhline(0, color=MASTER, linewidth=0.8, zorder=0.9)
    axes.set(xlabel=against, ylabel=f"{against} − predicted")


def scatter(axes: Axes, points: Points, y: Vector) -> None:
    crowded = len(y) > _MOST_VECTOR_POINTS
    axes.plot(
        points.reference,
        y,
        points.marker,
        color=points.colour,
        label=points.label,
        markersize=3 if crowded else 5.5,
        markeredgewidth=0,
        alpha=0.8,
        rasterized=crowded,
    )
