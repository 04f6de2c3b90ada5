"""AvaSoft's text exports: a few facts, a line of names, a line of units, then the rows."""

from collections.abc import Sequence

import nird
from nird import DataError, Reader, Scan, Source, Spectra
from nird.tables import (
    Table,
    chosen_column,
    columns_under,
    header_lines,
    line_after,
    opening,
    stated_kind,
    stated_unit,
    title_facts,
)

SERIAL = "Data measured with spectrometer"


class AvantesReader(Reader):
    """Avantes AvaSoft text."""

    name = "avantes_txt"

    def recognises(self, source: Source) -> bool:
        return b"Data measured with spectrometer" in opening(source.data, 768)

    def read(self, source: Source) -> Spectra:
        # The spectrometer's name is padded with zero bytes.
        padding = source.text.count("\0", 0, max(0, source.text.find("[nm]", 0, 4096)))
        table = Table.from_text(source.text.replace("\0", "", padding))
        *titles, top = header_lines(table, r'wave\w*[ "]*[;,\t|]', 'line of headings with "Wave"')
        below = line_after(table, top)
        names, units = table.cells(top), table.cells(below)
        if len(names) != len(units) or not units[0].startswith("["):
            raise DataError(f"line {below.number} should hold a unit for each of the {len(names)} columns")
        columns = columns_under(table, below, len(names), source.settings)
        headings = ["", *(f"{name} {unit}".strip() for name, unit in zip(names[1:], units[1:], strict=True))]
        signals = [at for at, heading in enumerate(headings) if heading]
        results = [at for at in signals if stated_kind(headings[at]) != "raw"]
        samples = [at for at in signals if names[at].lower() in ("sample", "scope")]
        at = chosen_column(headings, results or samples or signals, source.settings.block)
        facts = title_facts(titles)
        serial = next((text for key, text in facts.items() if key.startswith(SERIAL)), "")
        scan = Scan(None, serial, "", facts)
        return Spectra(columns[0], columns[at], (), stated_unit(units[0]), stated_kind(headings[at]), [scan])


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    return [AvantesReader]
