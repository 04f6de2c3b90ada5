"""One scan exported as several files, such as X.sp and X.csv, or X.csv and X_r.csv."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nird.data.alignment import convert_signal
from nird.data.spectra import Spectra

_BANDS = 16
# Rounding on export moves a band's mean less than this share of the signal. Scanning again moves it more.
_SAME_SHARE = 1e-4
_FAILED_POINT = 1e20  # instruments write values above this for a point that failed
# OPUS numbers replicates in the extension, so a numeric one is no variant.
_NAME = re.compile(r"(?P<stem>.*?)(?P<signal>_[aris])?(?:\.\d+)?(?P<extension>\.[a-z]\w*)?", re.DOTALL)


class Export(NamedTuple):
    """Enough of a file to tell whether another holds the same scan."""

    stem: str
    variant: str  # what the name has after its stem
    sketch: bytes  # band sums, as absorbance where possible; empty for detector counts

    def repeats(self, earlier: "Export") -> bool:
        """Whether this is the `earlier` scan in another file. With no sketch, its name decides."""
        if self.stem != earlier.stem or self.variant == earlier.variant or not earlier.sketch:
            return False
        if len(self.sketch) != len(earlier.sketch):
            return not self.sketch
        ours = np.frombuffer(self.sketch, np.float32)
        theirs = np.frombuffer(earlier.sketch, np.float32)
        return bool(np.abs(ours - theirs).max() <= _SAME_SHARE * np.abs(theirs).max())


def export_of(name: str, spectra: Spectra | None) -> Export:
    """Of a file with one spectrum, or of one that could not be read."""
    parts = _NAME.fullmatch(name.rpartition("/")[2].casefold())
    assert parts
    variant = (parts["signal"] or "") + (parts["extension"] or "")
    return Export(parts["stem"], variant, _sketch(spectra))


def _sketch(spectra: Spectra | None) -> bytes:
    if spectra is None or spectra.y_kind == "raw":
        return b""
    y = spectra.y
    if spectra.y_kind != "kubelka_munk":
        y = convert_signal(y, spectra.y_kind, "absorbance")
    by_wavelength = y[0, ::-1] if spectra.x_unit == "cm-1" else y[0]
    bands = min(_BANDS, len(by_wavelength))
    points_per_band = len(by_wavelength) // bands
    values = by_wavelength[: bands * points_per_band]
    values = np.where(np.abs(values) < _FAILED_POINT, values, 0)
    band_sums: NDArray[np.float32] = values.reshape(bands, points_per_band).sum(axis=1, dtype=np.float32)
    return band_sums.tobytes()


class Exports:
    """The latest export under each name."""

    def __init__(self) -> None:
        self._by_stem: dict[str, dict[str, Export]] = {}

    def add(self, export: Export) -> None:
        """Remember an export, in place of any earlier one of its name."""
        self._by_stem.setdefault(export.stem, {})[export.variant] = export

    def has_scan_of(self, export: Export) -> bool:
        """Whether a file of another name holds the same scan."""
        same_stem = self._by_stem.get(export.stem, {})
        return any(export.repeats(earlier) for earlier in same_stem.values())
