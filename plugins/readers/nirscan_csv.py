"""CSV from the TI NIRscan Nano and Inno-Spectra modules: `key:,value` lines, then a table."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from itertools import takewhile
from pathlib import PurePath

import nird
from nird import Reader, Scan, Source, Spectra, YKind
from nird.tables import Table, check_count, chosen_column, columns_under, header_lines, opening, parse_time, stated_kind

# One scan may be saved as X.csv, with all its columns, and as a file for each signal.
SUFFIXES: dict[YKind, str] = {"absorbance": "_a", "reflectance": "_r", "raw": "_i"}
# The reference scan repeats the keys from this column on.
REFERENCE_COLUMN = 7


class NirscanReader(Reader):
    """TI NIRscan Nano and Inno-Spectra CSV."""

    name = "nirscan_csv"

    def recognises(self, source: Source) -> bool:
        start = opening(source.data)
        # The JCAMP-DX export has the same keys.
        return b"***Scan Config" in start or (b"Host Date-Time:" in start and b"##" not in start)

    def read(self, source: Source) -> Spectra:
        table = Table.from_text(source.text)
        *titles, top = header_lines(table, r"wavelength \(nm\)", 'line of headings with "Wavelength (nm)"')
        rows = {cells[0].rstrip(": "): cells[1:REFERENCE_COLUMN] for cells in map(table.cells, reversed(titles))}
        facts = {key: cells[0] for key, cells in reversed(rows.items()) if key and cells and cells[0]}
        headings = ["", *filter(None, table.cells(top)[1:])]
        columns = columns_under(table, top, len(headings), source.settings, axis=None)
        if "Data Date-Time" in facts and "Digital Resolution" in facts:
            sections = takewhile(lambda cell: cell.isdecimal() and len(cell) < 10, rows["Digital Resolution"])
            facts["Digital Resolution"] = str(sum(map(int, sections)))
            check_count(facts, "Digital Resolution", len(columns[0]))
        check_count(facts, "Number of Measurement points", len(columns[0]))
        at = chosen_column(headings, range(1, len(headings))[:1], source.settings.block)
        kind = stated_kind(headings[at])
        name = PurePath(source.name).stem.removesuffix(SUFFIXES.get(kind, "")) if len(headings) == 2 else ""
        scan = Scan(_time(facts), facts.get("Serial Number", ""), "", facts)
        return Spectra(columns[0], columns[at], [name] if name else [], "nm", kind, [scan])


def _time(facts: Mapping[str, str]) -> datetime | None:
    # The older programs write the day first, a short year, and no leading zeros, whatever the locale.
    if old := re.fullmatch(r"(\d\d?)/(\d\d?)/(?:20)?(\d\d) @ (\d\d?):(\d\d?):(\d\d?)", facts.get("Host Date-Time", "")):
        return parse_time("{}.{}.20{} {}:{:0>2}:{:0>2}".format(*old.groups()))
    return parse_time(facts.get("Data Date-Time", ""))


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    return [NirscanReader]
