"""SCiO CSV: either bare band740... columns, or a collection with facts, names and types above its rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

import nird
from nird import DataError, Reader, References, Scan, Source, Spectra, YKind
from nird.tables import (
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

BLOCKS = ("spectrum", "wr_raw", "sample_raw")
NOT_PROPERTIES = {"id", "sampling_time", "device_id", "comment", "temperature", "location", "outlier"}


class ScioReader(Reader):
    """Consumer Physics SCiO CSV."""

    name = "scio_csv"

    def recognises(self, source: Source) -> bool:
        start = opening(source.data)
        return b"band740" in start or (b"name" in start and _is_collection(source))

    def read(self, source: Source) -> Spectra:
        table = Table.from_text(source.text)
        if _is_collection(source):
            return _collection(table, source)
        spectra = spectra_from(table, source.settings)
        check_ending(table)
        return replace(spectra, x_unit="nm")

    def read_references(self, source: Source) -> References:
        if not _is_collection(source):
            return references_from(Table.from_text(source.text, numeric=False))
        spectra = self.read(source)
        rows = [scan.metadata for scan in spectra.scans]
        return references_among(spectra.ids, rows, [name for name in rows[0] if name not in NOT_PROPERTIES])


def _is_collection(source: Source) -> bool:
    # A spreadsheet pads each line to a thousand cells.
    start = opening(source.data, 16384)
    return b"num_records" in start and b"num_samples" in start


def _collection(table: Table, source: Source) -> Spectra:
    *titles, top = header_lines(table, r"id\W+sample_id\b", 'line of headings with "sample_id"')
    pairs = (table.cells(line._replace(text=line.text.rstrip(table.separator))) for line in titles)
    facts = {cells[0]: cells[1] for cells in pairs if len(cells) > 1}
    headings = table.cells(top)
    block = BLOCKS[chosen_column(BLOCKS, [0], source.settings.block)]
    columns = [at for at, heading in enumerate(headings) if heading.startswith(f"{block}_")]
    if not columns:
        raise DataError(f'line {top.number} has no "{block}_" columns')
    span = range(columns[0], columns[-1] + 1)
    check_count(facts, "num_wavelengths", len(span))
    try:
        start, step = (float(facts[f"wavelengths_{key}"].replace(",", ".")) for key in ("start", "resolution"))
    except (KeyError, ValueError):
        raise DataError("its header gives no wavelengths_start and wavelengths_resolution") from None
    others = [at for at, heading in enumerate(headings) if heading and not heading.startswith(BLOCKS)]
    types = line_after(table, top)
    cells, y, lines = records_under(table, types, span, source.settings, beside=others)
    check_count(facts, "num_records", len(y), "scans")
    check_ending(table)
    rows = [{headings[at]: cell for at, cell in zip(others, row, strict=True)} for row in cells]
    ids = sample_ids([row.pop("sample_id", "") for row in rows], lines)
    scans = [Scan(parse_time(row.get("sampling_time", "")), row.get("device_id", ""), "", row) for row in rows]
    kind: YKind = "unknown" if block == "spectrum" else "raw"
    return Spectra(start + step * np.arange(len(span), dtype=np.float64), y, ids, "nm", kind, scans)


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    return [ScioReader]
