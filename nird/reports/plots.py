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
MASTER = "#334155"
BEFORE = "#d97706"
AFTER = "#0e7490"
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
    """Spectra that are drawn as one band."""

    label: str
    colour: str
    rows: Matrix


class Points(NamedTuple):
    """Predictions that are drawn with one marker."""

    label: str
    colour: str
    marker: str
    reference: Vector
    predicted: Vector


def signal_name(y_kind: str, *, if_unknown: str) -> str:
    """A signal kind as the label of an axis."""
    return if_unknown if y_kind == "unknown" else y_kind.replace("_", " ").capitalize()


def drawn(draw: Callable[[Axes], None], file_format: str, scale: float = 1) -> bytes:
    """The content of an image file with what `draw` puts on the axes, in the reports' style."""
    image = io.BytesIO()
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure(figsize=(4.8 * scale, 3.2 * scale))
        # Fixed margins line the plots up, and spare the second drawing that a layout engine needs.
        left = 0.185 / scale
        bottom = 0.14 / scale
        axes = figure.add_axes((left, bottom, 0.965 - left, 0.9 - bottom))
        draw(axes)
        _, labels = axes.get_legend_handles_labels()
        if labels:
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
    for index, (label, colour, rows) in enumerate(groups):
        line_style = "-" if index == 0 else "--"
        band = axes.fill_between(x, rows.min(axis=0), rows.max(axis=0), color=colour, alpha=0.2, linewidth=0)
        band.set_rasterized(len(x) > _MOST_VECTOR_POINTS)
        axes.plot(x, rows.mean(axis=0), line_style, color=colour, linewidth=1.2, label=label)
    axes.set(xlabel=AXIS_NAMES.get(x_unit, x_unit), ylabel=y_label)
    axes.margins(x=0)


@plot
def agreement(axes: Axes, groups: Sequence[Points], against: str = "Reference") -> None:
    """Predicted against reference, with the line on which they are equal."""
    for group in groups:
        scatter(axes, group.reference, group.predicted, label=group.label, colour=group.colour, marker=group.marker)
    centre = float(np.concatenate([group.reference for group in groups]).mean())
    axes.axline((centre, centre), slope=1, color=MASTER, linewidth=0.8, zorder=0.9)
    axes.set(xlabel=against, ylabel="Predicted")


@plot
def residuals(axes: Axes, groups: Sequence[Points], against: str = "Reference") -> None:
    """Reference minus predicted, against reference."""
    for group in groups:
        errors = group.reference - group.predicted
        scatter(axes, group.reference, errors, label=group.label, colour=group.colour, marker=group.marker)
    axes.axhline(0, color=MASTER, linewidth=0.8, zorder=0.9)
    axes.set(xlabel=against, ylabel=f"{against} − predicted")


def scatter(axes: Axes, x: Vector, y: Vector, *, label: str, colour: str, marker: str) -> None:
    """Draw points, smaller and as pixels where there are many."""
    crowded = len(y) > _MOST_VECTOR_POINTS
    axes.plot(
        x,
        y,
        marker,
        color=colour,
        label=label,
        markersize=3 if crowded else 5.5,
        markeredgewidth=0,
        alpha=0.8,
        rasterized=crowded,
    )
