"""Spectra Vista .sig: `key= value` lines, then wavelength, reference, target and percent reflectance."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime

import numpy as np

import nird
from nird import DataError, Reader, Scan, Source, Spectra, Vector, YKind
from nird.tables import Table, chosen_column, columns_under, header_lines, opening, parse_time, title_facts

_HEADINGS = ("", "reference", "target", "reflectance")
_REFLECTANCE_COLUMN = 3
_DETECTOR_JOINS = 2
# Wavelengths are written to 0.1 nm, so one moved this far still rounds to what the file says.
_WITHIN_ROUNDING_NM = 0.04


class SigReader(Reader):
    """Spectra Vista .sig."""

    name = "sig"

    def recognises(self, source: Source) -> bool:
        """By its banner."""
        start = opening(source.data)
        return b"/***" in start and b"Vista" in start

    def read(self, source: Source) -> Spectra:
        """The reflectance, unless `block` is reference or target."""
        table = Table.from_text(source.text)
        *titles, header = header_lines(table, r"data\s*=", '"data=" line')
        facts = title_facts(titles)
        columns = columns_under(table, header, len(_HEADINGS), source.settings, axis=None)
        column = chosen_column(_HEADINGS, [_REFLECTANCE_COLUMN], source.settings.block)
        scan = Scan(_measured_at(facts), _serial(facts), metadata=facts)
        name = facts.get("name", "").rpartition("\\")[2]
        ids = [name] if name else []
        x = _without_repeats(columns[0])
        y_kind: YKind = "percent_reflectance" if column == _REFLECTANCE_COLUMN else "raw"
        return Spectra(x, columns[column], ids, x_unit="nm", y_kind=y_kind, scans=[scan])


def _measured_at(facts: Mapping[str, str]) -> datetime | None:
    """The second time is the target's, in the computer's own style, which with AM or PM is the American one."""
    time = facts.get("time", "").rpartition(",")[2].strip()
    return parse_time(time, "month" if time.upper().endswith("M") else None)


def _serial(facts: Mapping[str, str]) -> str:
    match = re.search(r":\s*(\w+)", facts.get("instrument", ""))
    return match[1] if match else ""


def _without_repeats(x: Vector) -> Vector:
    """Detectors overlap, so the wavelengths step back at each join, and two may be written alike. Changes `x`."""
    joins = np.count_nonzero(x[1:] <= x[:-1])
    if joins > _DETECTOR_JOINS:
        raise DataError(f"its wavelengths step back {joins} times, but detectors have only {_DETECTOR_JOINS} joins")
    if joins:
        order = np.argsort(x, kind="stable")
        repeats = order[1:][np.diff(x[order]) == 0]
        x[repeats] += _WITHIN_ROUNDING_NM
    return x


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    """Register the reader."""
    return [SigReader]
