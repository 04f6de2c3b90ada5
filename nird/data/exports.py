"""One scan exported as several files, such as X.sp and X.csv, or X.csv and X_r.csv."""

import re
from typing import NamedTuple

import numpy as np

from nird.data.alignment import convert_signal
from nird.data.spectra import Spectra

_BANDS = 16
# Rounding on export moves a band's mean less than this share of the signal. Scanning again moves it more.
_SAME = 1e-4
# OPUS numbers replicates in the extension, so a numeric one is no variant.
_NAME = re.compile(r"(.*?)(_[aris])?(?:\.\d+)?(\.[a-z]\w*)?", re.DOTALL)


class Export(NamedTuple):
    stem: str
    variant: str  # what the name has after its stem
    sketch: bytes  # band means, as absorbance where possible; empty for detector counts

    def repeats(self, earlier: "Export") -> bool:
        if self.stem != earlier.stem or self.variant == earlier.variant or not earlier.sketch:
            return False
        if len(self.sketch) != len(earlier.sketch):
            return not self.sketch
        ours, theirs = (np.frombuffer(each.sketch, np.float32) for each in (self, earlier))
        return bool(np.abs(ours - theirs).max() <= _SAME * np.abs(theirs).max())


def export_of(name: str, spectra: Spectra | None) -> Export:
    """Of a file with one spectrum, or of one that could not be read."""
    parts = _NAME.fullmatch(name.rpartition("/")[2].casefold())
    assert parts
    sketch = b""
    if spectra and spectra.y_kind != "raw":
        y = spectra.y if spectra.y_kind == "kubelka_munk" else convert_signal(spectra.y, spectra.y_kind, "absorbance")
        values = y[0, ::-1] if spectra.x_unit == "cm-1" else y[0]
        bands = min(_BANDS, len(values))
        values = values[: len(values) // bands * bands]
        sketch = np.where(np.abs(values) < 1e20, values, 0).reshape(bands, -1).sum(axis=1, dtype=np.float32).tobytes()
    return Export(parts[1], (parts[2] or "") + (parts[3] or ""), sketch)


class Exports:
    """The latest export under each name."""

    def __init__(self) -> None:
        self._by_stem: dict[str, dict[str, Export]] = {}

    def add(self, export: Export) -> None:
        self._by_stem.setdefault(export.stem, {})[export.variant] = export

    def has_scan_of(self, export: Export) -> bool:
        return any(map(export.repeats, self._by_stem.get(export.stem, {}).values()))
