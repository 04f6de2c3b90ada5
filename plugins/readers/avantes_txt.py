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

_SERIAL_KEY = "Data measured with spectrometer"


class AvantesReader(Reader):
    """Avantes AvaSoft text."""

    name = "avantes_txt"

    def recognises(self, source: Source) -> bool:
        """By the line that names the spectrometer."""
        return b"Data measured with spectrometer" in opening(source.data, 768)

    def read(self, source: Source) -> Spectra:
        """The column that `block` names, or else the result, or else the sample's counts."""
        table = Table.from_text(_without_padding(source.text))
        *titles, name_line = header_lines(table, r'wave\w*[ "]*[;,\t|]', 'line of headings with "Wave"')
        unit_line = line_after(table, name_line)
        names = table.cells(name_line)
        units = table.cells(unit_line)
        if len(names) != len(units) or not units[0].startswith("["):
            raise DataError(f"line {unit_line.number} should hold a unit for each of the {len(names)} columns")
        columns = columns_under(table, unit_line, len(names), source.settings)
        headings = [f"{name} {unit}".strip() for name, unit in zip(names, units, strict=True)]
        headings[0] = ""  # the axis cannot be chosen
        column = chosen_column(headings, _default_columns(names, headings), source.settings.block)
        facts = title_facts(titles)
        serial = next((text for key, text in facts.items() if key.startswith(_SERIAL_KEY)), "")
        return Spectra(
            columns[0],
            columns[column],
            x_unit=stated_unit(units[0]),
            y_kind=stated_kind(headings[column]),
            scans=[Scan(serial=serial, metadata=facts)],
        )


def _without_padding(text: str) -> str:
    """Drop the zero bytes that pad the spectrometer's name. Any below the units are damage, and stay to be refused."""
    header_end = max(0, text.find("[nm]", 0, 4096))
    padding_length = text.count("\0", 0, header_end)
    return text.replace("\0", "", padding_length)


def _default_columns(names: Sequence[str], headings: Sequence[str]) -> list[int]:
    signals = [column for column, heading in enumerate(headings) if heading]
    results = [column for column in signals if stated_kind(headings[column]) != "raw"]
    if results:
        return results
    samples = [column for column in signals if names[column].lower() in ("sample", "scope")]
    return samples or signals


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    """Register the reader."""
    return [AvantesReader]
