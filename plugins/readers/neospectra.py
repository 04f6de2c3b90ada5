"""Si-Ware NeoSpectra .Spectrum: a line that names both axes, then pairs."""

from collections.abc import Sequence

import nird
from nird import DataError, Reader, Source, Spectra, YKind
from nird.tables import Table, columns_under, header_lines, opening, stated_kind, stated_unit


class NeoSpectraReader(Reader):
    """Si-Ware NeoSpectra .Spectrum."""

    name = "neospectra"

    def recognises(self, source: Source) -> bool:
        """By the label of its axis."""
        return b"x_Axis:" in opening(source.data)

    def read(self, source: Source) -> Spectra:
        """An interferogram, which is saved in the same form, is refused."""
        table = Table.from_text(source.text)
        header = header_lines(table, "x_axis:", '"x_Axis:" line')[-1]
        x_label, _, y_label = header.text.lower().partition("y_axis:")
        x, y = columns_under(table, header, 2, source.settings)
        if "wave" not in x_label:
            raise DataError(f"it is no spectrum: line {header.number} names neither wavelengths nor wavenumbers")
        return Spectra(x, y, x_unit=stated_unit(x_label), y_kind=_y_kind(y_label, source.settings.y_kind))


def _y_kind(label: str, configured: YKind | None) -> YKind:
    kind = stated_kind(label)
    if kind == "absorbance" and "%" in label:
        return "unknown"  # a percentage is not log(1/R)
    if configured is None or configured == "unknown":
        return kind
    # One label, "%Reflectance or Transmittance", serves both.
    alternative = stated_kind(label.replace("reflectance", ""))
    return alternative if alternative == configured else kind


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    """Register the reader."""
    return [NeoSpectraReader]
