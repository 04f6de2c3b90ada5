"""VIAVI MicroNIR CSV: a row for each scan, under headings in the computer's language."""

import re
from collections.abc import Sequence

import numpy as np

import nird
from nird import DataError, Reader, Scan, Source, Spectra
from nird.tables import Table, header_lines, opening, parse_time, records_under, sample_ids

# The name comes before these columns; serial number, temperature, notes and time follow.
SPECTRUM = range(1, 126)
WIDTH = 130
SHORTEST_HEADER = 600


class MicroNirCsvReader(Reader):
    """VIAVI MicroNIR CSV."""

    name = "micronir_csv"

    def recognises(self, source: Source) -> bool:
        start = opening(source.data, 2048)
        if (ord("p") not in start and ord("P") not in start) or b"emp" not in (start := start.lower()):
            return False
        header = next((line for line in start.splitlines() if len(line) > SHORTEST_HEADER), b"")
        last = re.search(rb'\d[" ]*([;,\t])[^\d;,\t]+\1[" ]*temp[^;,\t]*(?:\1[^;,\t]+){2}', header)
        return last is not None and re.sub(rb'"[^"]*"', b"", header[: last.start(1)]).count(last[1]) == len(SPECTRUM)

    def read(self, source: Source) -> Spectra:
        table = Table.from_text(source.text)
        top = header_lines(table, f".{{{SHORTEST_HEADER}}}", "header of wavelengths")[-1]
        headings = table.cells(top)
        try:
            x = np.array([headings[at].replace(",", ".") for at in SPECTRUM], dtype=np.float64)
            temperature, notes, time = headings[SPECTRUM.stop + 1 : WIDTH]
        except (ValueError, IndexError):
            raise DataError(f"line {top.number} should hold a name, 125 wavelengths and four more headings") from None
        rows, y, lines = records_under(table, top, SPECTRUM, source.settings, beside=[0, *range(SPECTRUM.stop, WIDTH)])
        # Where decimal commas are used, the day comes before the month.
        commas = any("," in headings[at] for at in SPECTRUM)
        scans = [
            Scan(
                parse_time(when, "day" if commas else None), serial, "", {temperature: degrees, notes: note, time: when}
            )
            for _, serial, degrees, note, when in rows
        ]
        return Spectra(x, y, sample_ids([row[0] for row in rows], lines), "nm", "unknown", scans)


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    return [MicroNirCsvReader]
