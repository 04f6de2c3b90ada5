"""From one file's content to spectra or reference values, through the reader plugins. No file is opened here."""

import os
import re
from collections.abc import Callable, Sequence
from datetime import tzinfo
from typing import TypeVar

from nird.data.source import Source
from nird.data.spectra import References, Scan, Spectra
from nird.errors import DataError, PluginError, blaming, listed
from nird.plugin_api.contracts import Reader
from nird.plugin_api.registry import Registry

T = TypeVar("T")
Stated = TypeVar("Stated", bound=str)

ZERO_RUN_POINTS = 4
_ZERO_RUN = bytes(8 * ZERO_RUN_POINTS)  # as doubles, the widest numbers that a file holds


class UnknownFormat(DataError):
    """No reader recognises the file."""


def _tell_nobody(reader_name: str) -> None:
    pass


def read_source(source: Source, registry: Registry, announce: Callable[[str], None] = _tell_nobody) -> Spectra:
    """The spectra in one file's content. Errors do not name the file.

    `announce` is told the name of each reader before its code runs, and "" when none does any more.
    """
    reader = _find_reader(source, registry, announce)
    announce(reader.name)
    with blaming(reader.name):
        spectra = _require_type(reader, reader.read(source), Spectra)
        scans = _scans_with_file(spectra.scans, source)
    announce("")

    settings = source.settings
    settings.check_size(*spectra.y.shape)
    _refuse_zero_filled(source, spectra)
    zone = settings.zone()
    if zone:
        scans = [_in_zone(scan, zone) for scan in scans]
    x_unit = _stated_or_set("x_unit", spectra.x_unit, settings.x_unit)
    y_kind = _stated_or_set("y_kind", spectra.y_kind, settings.y_kind)
    # A lone spectrum is named after its file.
    numbered = spectra.numbered and len(scans) > 1
    return Spectra(
        x=spectra.x,
        y=spectra.y,
        ids=spectra.ids if numbered else _sample_ids(spectra, source),
        x_unit=x_unit,
        y_kind=y_kind,
        scans=scans,
        numbered=numbered,
        format=reader.name,
    )


def read_source_references(source: Source, registry: Registry) -> References:
    """The laboratory values in one file's content. Errors do not name the file."""
    reader = _find_reader(source, registry, _tell_nobody)
    with blaming(reader.name):
        return _require_type(reader, reader.read_references(source), References)


def _find_reader(source: Source, registry: Registry, announce: Callable[[str], None]) -> Reader:
    if not source.data:
        raise DataError("the file is empty")
    if source.settings.format:
        chosen = registry.get(Reader, source.settings.format)
        return next(reader for reader in registry.readers if type(reader) is chosen)
    try:
        for reader in registry.readers:
            announce(reader.name)
            if reader.recognises(source):
                return reader
    except (Exception, SystemExit):
        # Not around each call, which would cost more than the calls do.
        with blaming(reader.name):
            raise
    if not source.data.strip(b"\0"):
        raise DataError("the file holds only zero bytes, as when a copy has not finished")
    names = listed([reader.name for reader in registry.readers], 30)
    raise UnknownFormat(f"it is binary, and in none of the formats that nird reads ({names})")


def _require_type(reader: Reader, result: object, wanted: type[T]) -> T:
    if not isinstance(result, wanted):
        raise PluginError(f'plugin "{reader.name}" returned {type(result).__name__}, not {wanted.__name__}')
    return result


def _scans_with_file(scans: Sequence[Scan], source: Source) -> list[Scan]:
    # By position, since `_replace` takes three times as long and a table may have a million rows.
    return [
        Scan(scan.measured_at, scan.serial, scan.product, scan.metadata, source.name, source.modified_at)
        for scan in scans
    ]


def _refuse_zero_filled(source: Source, spectra: Spectra) -> None:
    """A copy into reserved space has the right length before it has its content."""
    if not source.data.endswith(_ZERO_RUN):
        return
    # The axis may have been reversed, so the end of the file is either end of the spectrum.
    last = spectra.y[-1]
    if not (last[:ZERO_RUN_POINTS].any() and last[-ZERO_RUN_POINTS:].any()):
        raise DataError("the file and its last spectrum end in zeros, as when a copy has not finished")


def _in_zone(scan: Scan, zone: tzinfo) -> Scan:
    if scan.measured_at is None or scan.measured_at.tzinfo:
        return scan
    return scan._replace(measured_at=scan.measured_at.replace(tzinfo=zone))


def _stated_or_set(setting: str, stated: Stated, given: Stated | None) -> Stated:
    """A setting may supply what the file leaves out, but not contradict it."""
    if given is None or given in ("unknown", stated):
        return stated
    if stated != "unknown":
        raise DataError(f"the file states {stated}, but {setting} is set to {given}")
    return given


def _sample_ids(spectra: Spectra, source: Source) -> Sequence[str]:
    """The IDs in the file or else its stem, cut down by any `id_pattern`."""
    pattern = source.settings.id_pattern
    if not pattern and not spectra.numbered:
        return spectra.ids
    name = source.name.rpartition(os.sep)[2]
    stem = name.rpartition(".")[0] or name
    ids = (stem,) if spectra.numbered else spectra.ids
    if not pattern:
        return ids
    fallbacks = [stem, name] if len(ids) == 1 else []
    compiled = re.compile(pattern)
    return [_matched_id(compiled, [sample_id, *fallbacks]) for sample_id in ids]


def _matched_id(pattern: re.Pattern[str], texts: Sequence[str]) -> str:
    """The group named `id`, else the first group, else the whole match, from the first text that has it."""
    group = pattern.groupindex.get("id", 1 if pattern.groups else 0)
    for text in texts:
        match = pattern.search(text)
        if match and match[group]:
            return match[group]
    raise DataError(f'id_pattern "{pattern.pattern}" finds no sample ID in "{texts[0]}"')
