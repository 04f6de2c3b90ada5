"""Delimited text of any layout: the reader of last resort."""

import re
from collections.abc import Sequence

import nird
from nird import Reader, References, Source, Spectra
from nird.tables import Table, references_from, spectra_from

# Text has no such control codes, even as UTF-16 in Latin letters.
_BINARY = re.compile(rb"[\x01-\x08\x0e-\x19]|\0\0\0")


class TableReader(Reader):
    """Spectra or reference values in CSV and other delimited text."""

    name = "table"
    generic = True

    def recognises(self, source: Source) -> bool:
        return source.data.startswith((b"\xff\xfe", b"\xfe\xff")) or not _BINARY.search(source.data, 0, 64)

    def read(self, source: Source) -> Spectra:
        return spectra_from(Table.from_text(source.text), source.settings)

    def read_references(self, source: Source) -> References:
        return references_from(Table.from_text(source.text, numeric=False))


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    return [TableReader]
