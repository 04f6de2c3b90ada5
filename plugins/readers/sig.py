"""Spectra Vista .sig: `key= value` lines, then wavelength, reference, target and percent reflectance."""

import re
from collections.abc import Sequence

import numpy as np

import nird
from nird import DataError, Reader, Scan, Source, Spectra, Vector
from nird.tables import Table, chosen_column, columns_under, header_lines, opening, parse_time, title_facts

COLUMNS = ("", "reference", "target", "reflectance")
JOINS = 2
# Wavelengths are written to 0.1 nm, so one moved this far still rounds to what the file says.
WITHIN_ROUNDING = 0.04


class SigReader(Reader):
    """Spectra Vista .sig."""

    name = "sig"

    def recognises(self, source: Source) -> bool:
        return b"/***" in (start := opening(source.data)) and b"Vista" in start

    def read(self, source: Source) -> Spectra:
        table = Table.from_text(source.text)
        *titles, top = header_lines(table, r"data\s*=", '"data=" line')
        facts = title_facts(titles)
        columns = columns_under(table, top, len(COLUMNS), source.settings, axis=None)
        at = chosen_column(COLUMNS, [3], source.settings.block)
        # The second time is the target's, in the computer's own style, which with AM or PM is the American one.
        time = facts.get("time", "").rpartition(",")[2].strip()
        moment = parse_time(time, "month" if time.upper().endswith("M") else None)
        serial = re.search(r":\s*(\w+)", facts.get("instrument", ""))
        scan = Scan(moment, serial[1] if serial else "", "", facts)
        ids = [name] if (name := facts.get("name", "").rpartition("\\")[2]) else []
        return Spectra(_axis(columns[0]), columns[at], ids, "nm", "percent_reflectance" if at == 3 else "raw", [scan])


def _axis(x: Vector) -> Vector:
    """Detectors overlap, so the wavelengths step back at each join, and two may be written alike."""
    joins = np.flatnonzero(x[1:] <= x[:-1])
    if len(joins) > JOINS:
        raise DataError(f"its wavelengths step back {len(joins)} times, but detectors have only {JOINS} joins")
    if len(joins):
        order = np.argsort(x, kind="stable")
        x[order[1:][np.diff(x[order]) == 0]] += WITHIN_ROUNDING
    return x


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    return [SigReader]
