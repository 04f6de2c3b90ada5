"""SCiO CSV: either bare band740... columns, or a collection with facts, names and types above its rows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

import nird
from nird import DataError, Reader, References, Scan, Source, Spectra, Vector, YKind
from nird.tables import (
    Line,
    Table,
    check_count,
    check_ending,
    chosen_column,
    header_lines,
    line_after,
    opening,
    parse_time,
    records_under,
    references_among,
    references_from,
    sample_ids,
    spectra_from,
)

_BLOCKS = ("spectrum", "wr_raw", "sample_raw")
_NOT_PROPERTIES = {"id", "sampling_time", "device_id", "comment", "temperature", "location", "outlier"}


class ScioReader(Reader):
    """Consumer Physics SCiO CSV."""

    name = "scio_csv"

    def recognises(self, source: Source) -> bool:
        """By the heading of its first band, or by a collection's counts."""
        start = opening(source.data)
        return b"band740" in start or (b"name" in start and _is_collection(source))

    def read(self, source: Source) -> Spectra:
        """In a collection, `block` is spectrum, wr_raw or sample_raw."""
        table = Table.from_text(source.text)
        if _is_collection(source):
            return _read_collection(table, source)
        spectra = spectra_from(table, source.settings)
        check_ending(table)
        return replace(spectra, x_unit="nm")

    def read_references(self, source: Source) -> References:
        """The columns that the user added beside the spectra."""
        if not _is_collection(source):
            return references_from(Table.from_text(source.text, numeric=False))
        spectra = self.read(source)
        rows = [scan.metadata for scan in spectra.scans]
        properties = [name for name in rows[0] if name not in _NOT_PROPERTIES]
        return references_among(spectra.ids, rows, properties)


def _is_collection(source: Source) -> bool:
    # A spreadsheet pads each line to a thousand cells.
    start = opening(source.data, 16384)
    return b"num_records" in start and b"num_samples" in start


def _read_collection(table: Table, source: Source) -> Spectra:
    *titles, header = header_lines(table, r"id\W+sample_id\b", 'line of headings with "sample_id"')
    facts = _facts(table, titles)
    headings = table.cells(header)
    block = _BLOCKS[chosen_column(_BLOCKS, [0], source.settings.block)]
    spectrum_columns = _columns_of_block(block, headings, header)
    check_count(facts, "num_wavelengths", len(spectrum_columns))
    start_nm, step_nm = _start_and_step_nm(facts)
    others = [column for column, heading in enumerate(headings) if heading and not heading.startswith(_BLOCKS)]
    type_line = line_after(table, header)
    cells, y, line_numbers = records_under(table, type_line, spectrum_columns, source.settings, beside=others)
    check_count(facts, "num_records", len(y), "scans")
    check_ending(table)
    other_headings = [headings[column] for column in others]
    rows = [dict(zip(other_headings, row, strict=True)) for row in cells]
    names = [row.pop("sample_id", "") for row in rows]
    ids = sample_ids(names, line_numbers)
    scans = [Scan(parse_time(row.get("sampling_time", "")), row.get("device_id", ""), metadata=row) for row in rows]
    x: Vector = start_nm + step_nm * np.arange(len(spectrum_columns), dtype=np.float64)
    y_kind: YKind = "unknown" if block == "spectrum" else "raw"
    return Spectra(x, y, ids, x_unit="nm", y_kind=y_kind, scans=scans)


def _facts(table: Table, titles: Sequence[Line]) -> dict[str, str]:
    """The `key,value` lines above the headings."""
    facts = {}
    for line in titles:
        unpadded = line._replace(text=line.text.rstrip(table.separator))
        cells = table.cells(unpadded)
        if len(cells) > 1:
            facts[cells[0]] = cells[1]
    return facts


def _columns_of_block(block: str, headings: Sequence[str], header: Line) -> range:
    prefix = f"{block}_"
    columns = [column for column, heading in enumerate(headings) if heading.startswith(prefix)]
    if not columns:
        raise DataError(f'line {header.number} has no "{prefix}" columns')
    return range(columns[0], columns[-1] + 1)


def _start_and_step_nm(facts: Mapping[str, str]) -> tuple[float, float]:
    try:
        start_nm = float(facts["wavelengths_start"].replace(",", "."))
        step_nm = float(facts["wavelengths_resolution"].replace(",", "."))
    except (KeyError, ValueError):
        raise DataError("its header gives no wavelengths_start and wavelengths_resolution") from None
    return start_nm, step_nm


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    """Register the reader."""
    return [ScioReader]
