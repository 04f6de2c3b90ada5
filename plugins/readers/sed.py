"""Spectral Evolution .sed: `key: value` lines, then a table."""

import re
from collections.abc import Sequence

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
        return b"Comment:" in opening(source.data) and b"Detectors:" in opening(source.data, 4096)

    def read(self, source: Source) -> Spectra:
        table = Table.from_text(source.text)
        *titles, top = header_lines(table, r"(?:chan\.?\s?#\W+)?wvl\b", 'line of headings with "Wvl"')
        facts, headings = title_facts(titles), list(filter(None, table.cells(top)))
        axis = int(headings[0].lower().startswith("chan"))
        columns = columns_under(table, top, len(headings), source.settings, axis=axis)
        check_count(facts, "Channels", len(columns[axis]))
        names = [""] * (axis + 1) + headings[axis + 1 :]
        # Results that stand together, such as % and [1.0], are forms of one ratio.
        results = [at for at, name in enumerate(names) if _kind(name) not in ("raw", "unknown")][:1]
        targets = [at for at, name in enumerate(names) if "target" in name.lower()][-1:]
        at = chosen_column(names, results or targets, source.settings.block)
        # Paired values are the reference's, then the target's.
        date, time = (facts.get(key, "").rpartition(",")[2].strip() for key in ("Date", "Time"))
        moment = parse_time(f"{date} {time}", "month")
        serial = re.search(r"SN(\w+)", facts.get("Instrument", ""))
        scan = Scan(moment and moment.replace(microsecond=0), serial[1] if serial else "", "", facts)
        return Spectra(columns[axis], columns[at], (), "nm", _kind(names[at]), [scan])


def _kind(heading: str) -> YKind:
    text = heading.lower()
    if "(ref.)" in text or "(target)" in text:
        return "raw"
    return "absorbance" if "-log" in text else stated_kind(text.replace("tgt./ref.", "reflectance"))


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    return [SedReader]
