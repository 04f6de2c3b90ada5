"""Text from Ocean's SpectraSuite, OceanView and Jaz: facts in any language, a >>>>> line, then the rows."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime

import nird
from nird import DataError, Reader, Scan, Source, Spectra, XUnit, YKind
from nird.tables import (
    Line,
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

_JAZ_HEADINGS = {"W": "", "D": "dark", "R": "reference", "S": "sample", "P": "processed"}
_X_UNITS: dict[str, XUnit] = {"wavelengths": "nm", "wavenumbers": "cm-1", "microns": "um"}


class OceanReader(Reader):
    """Ocean SpectraSuite, OceanView and Jaz text."""

    name = "ocean_txt"

    def recognises(self, source: Source) -> bool:
        """By the line that opens its data, or by SpectraSuite's first line."""
        start = opening(source.data, 2048)
        if ord(">") in start and re.search(rb">>>>>[^>\r\n]{4,80}<<<<<", start):
            return True
        return start.startswith(b"SpectraSuite Data File")

    def read(self, source: Source) -> Spectra:
        """The last column. In a Jaz file, `block` is dark, reference, sample or processed."""
        table = Table.from_text(source.text)
        *titles, opening_line = header_lines(table, ">>>>>", '">>>>>" line above the data')
        facts = title_facts(titles)
        closing_start = table.text.find(">", opening_line.start + len(opening_line.text))
        is_closed = closing_start >= 0
        if is_closed:
            table = _without_closing_line(table, closing_start)
        header, headings = _header_and_headings(table, opening_line)
        columns = columns_under(table, header, len(headings), source.settings)
        _check_pixels(facts, len(columns[0]), exact=is_closed)
        column = chosen_column(headings, [len(headings) - 1], source.settings.block)
        serial = next((text for key, text in facts.items() if re.match("e?spe[ck]tr.m", key, re.IGNORECASE)), "")
        x_unit = _X_UNITS.get(facts.get("XAxis mode", "wavelengths").lower(), "other")
        y_kind: YKind = "unknown" if headings[column] == "processed" else "raw"
        scan = Scan(_measured_at(facts), serial, metadata=facts)
        return Spectra(columns[0], columns[column], x_unit=x_unit, y_kind=y_kind, scans=[scan])


def _without_closing_line(table: Table, start: int) -> Table:
    if not table.text.startswith("\n>>>>>", start - 1):
        return table  # a stray mark is left to be refused with the numbers
    following_text = table.text[start:].partition("\n")[2]
    if following_text.strip():
        raise DataError("more follows the line that closes its data; save one spectrum in a file")
    return Table(table.text[:start], table.separator)


def _header_and_headings(table: Table, opening_line: Line) -> tuple[Line, list[str]]:
    """The last line above the numbers, and a name for each column. Only Jaz writes headings."""
    line = line_after(table, opening_line)
    cells = table.cells(line)
    if cells[0] == "W":
        return line, [_JAZ_HEADINGS.get(cell, cell) for cell in cells]
    if sum(map(bool, cells)) > 2:
        raise DataError(f"line {line.number} has more than two cells, as in a time series; save one spectrum in a file")
    return opening_line, ["", "processed"]


def _check_pixels(facts: Mapping[str, str], points: int, *, exact: bool) -> None:
    """OceanView, which writes no closing line, counts only one spectrometer of a spliced spectrum."""
    for key, text in facts.items():
        is_pixel_count = "pixel" in key.lower() and text.isdecimal() and len(text) < 10
        if is_pixel_count and (exact or points < int(text)):
            check_count(facts, key, points)


def _measured_at(facts: Mapping[str, str]) -> datetime | None:
    """As in "Fri Aug 19 13:19:52 CDT 2016". Letters such as CST name several zones, so they give none."""
    for text in facts.values():
        match = re.fullmatch(r"\w{3} (\w{3}) (\d\d) ([\d:]{8}) (\S+) (\d{4})", text)
        if match:
            month, day, time, zone, year = match.groups()
            utc_offset = ""
            if zone.startswith(("GMT", "UTC")):
                utc_offset = zone[3:] or "Z"
            return parse_time(f"{day} {month} {year} {time}{utc_offset}")
    return None


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    """Register the reader."""
    return [OceanReader]
