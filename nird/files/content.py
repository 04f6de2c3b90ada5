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

ZERO_RUN = 4  # points


class UnknownFormat(DataError):
    pass


def read_source(source: Source, registry: Registry, announce: Callable[[str], None] = lambda _: None) -> Spectra:
    """The spectra in one file's content. Errors do not name the file.

    `announce` is told the name of each reader before its code runs, and "" when none does any more.
    """
    reader = _reader(source, registry, announce)
    announce(reader.name)
    with blaming(reader.name):
        spectra = _returned(reader, reader.read(source), Spectra)
        scans = tuple([Scan(*scan[:4], source.name, source.modified_at) for scan in spectra.scans])
    announce("")
    settings = source.settings
    settings.check_size(*spectra.y.shape)
    _refuse_zero_filled(source, spectra)
    if zone := settings.zone():
        scans = tuple(_in_zone(scan, zone) for scan in scans)
    # Not `replace`, which would check the axis and values all over again.
    complete = object.__new__(Spectra)
    vars(complete).update(
        vars(spectra),
        format=reader.name,
        scans=scans,
        x_unit=_settled("x_unit", spectra.x_unit, settings.x_unit),
        y_kind=_settled("y_kind", spectra.y_kind, settings.y_kind),
    )
    name = source.name.rpartition(os.sep)[2]
    stem = name.rpartition(".")[0] or name
    if spectra.numbered and len(scans) == 1:
        vars(complete).update(ids=(stem,), numbered=False)
    if settings.id_pattern and not complete.numbered:
        others = [stem, name] if len(scans) == 1 else []
        vars(complete).update(ids=tuple(_matched_id(settings.id_pattern, [each, *others]) for each in complete.ids))
    return complete


def read_source_references(source: Source, registry: Registry) -> References:
    reader = _reader(source, registry)
    with blaming(reader.name):
        return _returned(reader, reader.read_references(source), References)


def _refuse_zero_filled(source: Source, spectra: Spectra) -> None:
    """A copy into reserved space has the right length before it has its content."""
    if source.data.endswith(bytes(8 * ZERO_RUN)) and not (
        spectra.y[-1, :ZERO_RUN].any() and spectra.y[-1, -ZERO_RUN:].any()
    ):
        raise DataError("the file and its last spectrum end in zeros, as when a copy has not finished")


def _in_zone(scan: Scan, zone: tzinfo) -> Scan:
    time = scan.measured_at
    return scan._replace(measured_at=time.replace(tzinfo=zone)) if time and not time.tzinfo else scan


def _matched_id(pattern: str, texts: Sequence[str]) -> str:
    for text in texts:
        if (match := re.search(pattern, text)) and (
            sample_id := match[match.re.groupindex.get("id", min(match.re.groups, 1))]
        ):
            return sample_id
    raise DataError(f'id_pattern "{pattern}" finds no sample ID in "{texts[0]}"')


def _reader(source: Source, registry: Registry, announce: Callable[[str], None] = lambda _: None) -> Reader:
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


def _returned(reader: Reader, result: object, wanted: type[T]) -> T:
    if not isinstance(result, wanted):
        raise PluginError(f'plugin "{reader.name}" returned {type(result).__name__}, not {wanted.__name__}')
    return result


def _settled(setting: str, stated: str, given: str | None) -> str:
    if given in (None, "unknown", stated):
        return stated
    if stated != "unknown":
        raise DataError(f"the file states {stated}, but {setting} is set to {given}")
    return str(given)
