"""A picture of what was read from a file."""

from pathlib import Path

from matplotlib.axes import Axes

from nird.data.spectra import Spectra
from nird.errors import UsageError, about
from nird.files.atomic import write_atomically
from nird.reports.plots import AXIS_NAMES, drawn

MOST_DRAWN, MOST_NAMED = 200, 5


def save_plot(spectra: Spectra, path: Path) -> None:
    file_format = path.suffix[1:].lower()
    if file_format not in ("png", "svg", "pdf"):
        raise UsageError(f"--plot takes a file name that ends in .png, .svg or .pdf; got {path}")

    def draw(axes: Axes) -> None:
        rows = range(0, len(spectra), -(-len(spectra) // MOST_DRAWN))
        for row in rows:
            axes.plot(
                spectra.x, spectra.y[row], linewidth=0.8, label=spectra.ids[row] if len(rows) <= MOST_NAMED else None
            )
        if len(rows) > MOST_NAMED:
            axes.set_title(f"{len(rows)} of {len(spectra)} spectra", loc="left")
        signal = (
            "Signal (kind not stated)" if spectra.y_kind == "unknown" else spectra.y_kind.replace("_", " ").capitalize()
        )
        axes.set(xlabel=AXIS_NAMES.get(spectra.x_unit, spectra.x_unit), ylabel=signal)
        axes.margins(x=0)

    with about(path):
        write_atomically(path, drawn(draw, file_format, scale=1.6))
