"""A picture of what was read from a file."""

import math
from pathlib import Path

from matplotlib.axes import Axes

from nird.data.spectra import Spectra
from nird.errors import UsageError, about
from nird.files.atomic import write_atomically
from nird.reports.plots import AXIS_NAMES, drawn, signal_name

MOST_DRAWN = 200
MOST_NAMED = 5


def save_plot(spectra: Spectra, path: Path) -> None:
    """Draw the spectra, or an even sample of many, to a PNG, SVG or PDF file."""
    file_format = path.suffix[1:].lower()
    if file_format not in ("png", "svg", "pdf"):
        raise UsageError(f"--plot takes a file name that ends in .png, .svg or .pdf; got {path}")

    def draw(axes: Axes) -> None:
        stride = math.ceil(len(spectra) / MOST_DRAWN)
        rows = range(0, len(spectra), stride)
        are_named = len(rows) <= MOST_NAMED
        for row in rows:
            axes.plot(spectra.x, spectra.y[row], linewidth=0.8, label=spectra.ids[row] if are_named else None)
        if not are_named:
            axes.set_title(f"{len(rows)} of {len(spectra)} spectra", loc="left")
        signal = signal_name(spectra.y_kind, if_unknown="Signal (kind not stated)")
        axes.set(xlabel=AXIS_NAMES.get(spectra.x_unit, spectra.x_unit), ylabel=signal)
        axes.margins(x=0)

    with about(path):
        write_atomically(path, drawn(draw, file_format, scale=1.6))
