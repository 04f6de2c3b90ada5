"""Spectral Evolution .sed: `key: value` lines, then a table."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime

import nird
from nird import Reader, Scan, Source, Spectra, YKind
from nird.tables import (
    Table,
    check_count,
    chosen_column,
    columns_under,
    header_lines,
    opening,
    parse_time,
    stated_kind,
    title_facts,
)


class SedReader(Reader):
    """Spectral Evolution .sed."""

    name = "sed"

    def recognises(self, source: Source) -> bool:
        """By two of its keys."""
        return b"Comment:" in opening(source.data) and b"Detectors:" in opening(source.data, 4096)

    def read(self, source: Source) -> Spectra:
        """The column that `block` names, or else the first result, or else the target's last column."""
        table = Table.from_text(source.text)
        *titles, header = header_lines(table, r"(?:chan\.?\s?#\W+)?wvl\b", 'line of headings with "Wvl"')
        facts = title_facts(titles)
        headings = list(filter(None, table.cells(header)))
        axis_column = 1 if headings[0].lower().startswith("chan") else 0
        columns = columns_under(table, header, len(headings), source.settings, axis=axis_column)
        x = columns[axis_column]
        check_count(facts, "Channels", len(x))
        signals = [heading if column > axis_column else "" for column, heading in enumerate(headings)]
        column = chosen_column(signals, _default_columns(signals), source.settings.block)
        scan = Scan(_measured_at(facts), _serial(facts), metadata=facts)
        return Spectra(x, columns[column], x_unit="nm", y_kind=_y_kind(signals[column]), scans=[scan])


def _default_columns(headings: Sequence[str]) -> list[int]:
    # Results that stand together, such as % and [1.0], are forms of one ratio.
    for column, heading in enumerate(headings):
        if _y_kind(heading) not in ("raw", "unknown"):
            return [column]
    targets = [column for column, heading in enumerate(headings) if "target" in heading.lower()]
    return targets[-1:]


def _y_kind(heading: str) -> YKind:
    text = heading.lower()
    if "(ref.)" in text or "(target)" in text:
        return "raw"
    if "-log" in text:
        return "absorbance"
    return stated_kind(text.replace("tgt./ref.", "reflectance"))


def _measured_at(facts: Mapping[str, str]) -> datetime | None:
    """Paired values are the reference's, then the target's."""
    date = facts.get("Date", "").rpartition(",")[2].strip()
    time = facts.get("Time", "").rpartition(",")[2].strip()
    measured_at = parse_time(f"{date} {time}", "month")
    return measured_at.replace(microsecond=0) if measured_at else None


def _serial(facts: Mapping[str, str]) -> str:
    match = re.search(r"SN(\w+)", facts.get("Instrument", ""))
    return match[1] if match else ""


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    """Register the reader."""
    return [SedReader]
