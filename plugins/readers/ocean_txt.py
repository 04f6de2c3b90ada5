"""Text from Ocean's SpectraSuite, OceanView and Jaz: facts in any language, a >>>>> line, then the rows."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime

import nird
from nird import DataError, Reader, Scan, Source, Spectra, XUnit, YKind
from nird.tables import (
    Table,
    check_count,
    chosen_column,
    columns_under,
    header_lines,
    line_after,
    opening,
    parse_time,
    title_facts,
)

JAZ_COLUMNS = {"W": "", "D": "dark", "R": "reference", "S": "sample", "P": "processed"}
AXES: dict[str, XUnit] = {"wavelengths": "nm", "wavenumbers": "cm-1", "microns": "um"}


class OceanReader(Reader):
    """Ocean SpectraSuite, OceanView and Jaz text."""

    name = "ocean_txt"

    def recognises(self, source: Source) -> bool:
        start = opening(source.data, 2048)
        return (ord(">") in start and re.search(rb">>>>>[^>\r\n]{4,80}<<<<<", start) is not None) or start.startswith(
            b"SpectraSuite Data File"
        )

    def read(self, source: Source) -> Spectra:
        table = Table.from_text(source.text)
        *titles, top = header_lines(table, ">>>>>", '">>>>>" line above the data')
        facts = title_facts(titles)
        if (end := table.text.find(">", top.start + len(top.text))) >= 0 and table.text.startswith("\n>>>>>", end - 1):
            if table.text[end:].partition("\n")[2].strip():
                raise DataError("more follows the line that closes its data; save one spectrum in a file")
            table = Table(table.text[:end], table.separator)
        headings = ["", "processed"]
        if (cells := table.cells(first := line_after(table, top)))[0] == "W":
            top, headings = first, [JAZ_COLUMNS.get(cell, cell) for cell in cells]
        elif sum(map(bool, cells)) > 2:
            raise DataError(
                f"line {first.number} has more than two cells, as in a time series; save one spectrum in a file"
            )
        columns = columns_under(table, top, len(headings), source.settings)
        _check_pixels(facts, len(columns[0]), exact=end >= 0)
        at = chosen_column(headings, [len(headings) - 1], source.settings.block)
        serial = next((text for key, text in facts.items() if re.match("e?spe[ck]tr.m", key, re.IGNORECASE)), "")
        unit = AXES.get(facts.get("XAxis mode", "wavelengths").lower(), "other")
        kind: YKind = "unknown" if headings[at] == "processed" else "raw"
        return Spectra(columns[0], columns[at], (), unit, kind, [Scan(_time(facts), serial, "", facts)])


def _check_pixels(facts: Mapping[str, str], points: int, *, exact: bool) -> None:
    """OceanView, which writes no closing line, counts only one spectrometer of a spliced spectrum."""
    for key, text in facts.items():
        if "pixel" in key.lower() and text.isdecimal() and len(text) < 10 and (exact or points < int(text)):
            check_count(facts, key, points)


def _time(facts: Mapping[str, str]) -> datetime | None:
    """As in "Fri Aug 19 13:19:52 CDT 2016". Letters such as CST name several zones, so they give none."""
    for text in facts.values():
        if match := re.fullmatch(r"\w{3} (\w{3}) (\d\d) ([\d:]{8}) (\S+) (\d{4})", text):
            month, day, time, zone, year = match.groups()
            offset = (zone[3:] or "Z") if zone[:3] in ("GMT", "UTC") else ""
            return parse_time(f"{day} {month} {year} {time}{offset}")
    return None


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    return [OceanReader]
