"""VIAVI MicroNIR CSV: a row for each scan, under headings in the computer's language."""

import re
from collections.abc import Sequence

import numpy as np

import nird
from nird import DataError, Reader, Scan, Source, Spectra
from nird.tables import Table, header_lines, opening, parse_time, records_under, sample_ids

_NAME_COLUMN = 0
_SPECTRUM_COLUMNS = range(1, 126)
_DETAIL_COLUMNS = range(126, 130)  # serial number, temperature, notes and time
_SHORTEST_HEADER = 600  # characters
# The last wavelength's last digit, the separator, and the four headings of the details.
_HEADER_END = rb'\d[" ]*([;,\t])[^\d;,\t]+\1[" ]*temp[^;,\t]*(?:\1[^;,\t]+){2}'


class MicroNirCsvReader(Reader):
    """VIAVI MicroNIR CSV."""

    name = "micronir_csv"

    def recognises(self, source: Source) -> bool:
        """By a header of 125 wavelengths and four more headings, of which the second starts with "temp"."""
        start = opening(source.data, 2048)
        if ord("p") not in start and ord("P") not in start:  # the quickest way to rule out a table of numbers
            return False
        start = start.lower()
        if b"emp" not in start:
            return False
        header = next((line for line in start.splitlines() if len(line) > _SHORTEST_HEADER), b"")
        header_end = re.search(_HEADER_END, header)
        if header_end is None:
            return False
        separator = header_end[1]
        unquoted = re.sub(rb'"[^"]*"', b"", header[: header_end.start(1)])
        return unquoted.count(separator) == len(_SPECTRUM_COLUMNS)

    def read(self, source: Source) -> Spectra:
        """Every row. The file does not say what its values measure."""
        table = Table.from_text(source.text)
        header = header_lines(table, f".{{{_SHORTEST_HEADER}}}", "header of wavelengths")[-1]
        headings = table.cells(header)
        wavelengths = headings[_SPECTRUM_COLUMNS.start : _SPECTRUM_COLUMNS.stop]
        try:
            x = np.array([wavelength.replace(",", ".") for wavelength in wavelengths], dtype=np.float64)
            _, temperature_key, notes_key, time_key = headings[_DETAIL_COLUMNS.start : _DETAIL_COLUMNS.stop]
        except ValueError:
            problem = f"line {header.number} should hold a name, 125 wavelengths and four more headings"
            raise DataError(problem) from None
        rows, y, line_numbers = records_under(
            table, header, _SPECTRUM_COLUMNS, source.settings, beside=[_NAME_COLUMN, *_DETAIL_COLUMNS]
        )
        # Where decimal commas are used, the day comes before the month.
        day_first = any("," in wavelength for wavelength in wavelengths)
        names = []
        scans = []
        for name, serial, temperature, notes, time in rows:
            measured_at = parse_time(time, "day" if day_first else None)
            metadata = {temperature_key: temperature, notes_key: notes, time_key: time}
            names.append(name)
            scans.append(Scan(measured_at, serial, "", metadata))  # keywords would show in a long file
        return Spectra(x, y, sample_ids(names, line_numbers), x_unit="nm", scans=scans)


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    """Register the reader."""
    return [MicroNirCsvReader]
