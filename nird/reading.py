"""From files to spectra and reference values, through the reader plugins."""

import os
import re
import stat
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, replace
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from nird.alignment import align
from nird.errors import DataError, NirdError, PluginError, UsageError, about, blaming, listed, unknown
from nird.exports import Exports, export_of
from nird.plugin import Reader
from nird.registry import Registry
from nird.source import DEFAULT_SETTINGS, ReadSettings, Source
from nird.source import MAX_FILE_BYTES as MAX_FILE_BYTES
from nird.source import MAX_POINTS as MAX_POINTS
from nird.source import MAX_SPECTRA as MAX_SPECTRA
from nird.spectra import References, Scan, Spectra

AnyPath = str | os.PathLike[str]
T = TypeVar("T")

ZERO_RUN = 4  # points

_IGNORED = re.compile(
    r"[.~].*|#.*#|.*~|thumbs\.db|desktop\.ini|\$recycle\.bin|system volume information"
    r"|.*\.(?:tmp|temp|part|partial|filepart|crdownload|swp|lock|lck)",
    re.IGNORECASE | re.DOTALL,
)


class UnknownFormat(DataError):
    pass


def is_ignored(name: str) -> bool:
    """Whether a file or folder of this name is hidden, temporary or a lock."""
    return _IGNORED.fullmatch(name) is not None


def printable(path: AnyPath) -> str:
    """A file name with any bytes that are not UTF-8 written as escapes."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def read_source(source: Source, registry: Registry) -> Spectra:
    """The spectra in one file's content. Errors do not name the file."""
    reader = _reader(source, registry)
    with blaming(reader.name):
        spectra = _returned(reader, reader.read(source), Spectra)
        scans = tuple([Scan(*scan[:4], source.name, source.modified_at) for scan in spectra.scans])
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


def read_files(
    paths: Iterable[AnyPath], registry: Registry, settings: ReadSettings = DEFAULT_SETTINGS
) -> Iterator[Spectra | NirdError]:
    """Each file's spectra, or the error that names it. Folders are searched in sorted order.

    Of the files in a folder that hold one and the same scan, only the first is given.
    """
    if settings.format:
        registry.get(Reader, settings.format)
    for given in paths:
        path, own_settings = _with_block(given, settings)
        found = list(_files_in(path)) if os.path.isdir(path) else [path]  # noqa: PTH112
        if not found:
            yield DataError(f"{printable(path)}: the folder holds no files")
        exports = Exports()
        for file in found:
            item: Spectra | NirdError
            try:
                with about(printable(file)):
                    item = read_source(_load(file, own_settings, allow_pipe=file is path), registry)
            except NirdError as error:
                item = error
            if isinstance(item, NirdError):
                # Such as the instrument's own raw file beside its export.
                if not (isinstance(item.__cause__, UnknownFormat) and exports.has_scan_of(export_of(file.name, None))):
                    yield item
            elif len(item) > 1 or len(found) == 1:
                yield item
            elif not exports.has_scan_of(export := export_of(file.name, item)):
                exports.add(export)
                yield item


def read_spectra(*paths: AnyPath | Iterable[AnyPath], registry: Registry | None = None, **settings: Any) -> Spectra:
    """Files and folders as one set of spectra, on their commonest axis. `settings`: see ReadSettings."""
    flat = [path for each in paths for path in ([each] if isinstance(each, str | os.PathLike) else each)]
    parts = []
    for item in read_files(flat, registry or Registry(), _settings(settings)):
        if isinstance(item, NirdError):
            raise item
        parts.append(item)
    if not parts:
        raise UsageError("no files of spectra were given")
    return parts[0] if len(parts) == 1 else _joined(parts)


def read_references(path: AnyPath, *, registry: Registry | None = None, **settings: Any) -> References:
    """The laboratory values in a file."""
    file, own_settings = _with_block(path, _settings(settings))
    registry = registry or Registry()
    with about(printable(file)):
        source = _load(file, own_settings, allow_pipe=True)
        reader = _reader(source, registry)
        with blaming(reader.name):
            return _returned(reader, reader.read_references(source), References)


def _reader(source: Source, registry: Registry) -> Reader:
    if not source.data:
        raise DataError("the file is empty")
    if source.settings.format:
        chosen = registry.get(Reader, source.settings.format)
        return next(reader for reader in registry.readers if type(reader) is chosen)
    try:
        for reader in registry.readers:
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


def _settings(given: dict[str, Any]) -> ReadSettings:
    known = [field.name for field in fields(ReadSettings)]
    if wrong := [name for name in given if name not in known]:
        raise UsageError(unknown("setting", wrong[0], known))
    return ReadSettings(**given)


def _with_block(given: AnyPath, settings: ReadSettings) -> tuple[Path, ReadSettings]:
    """Split FILE:NAME, unless a file has that very name."""
    file, _, block = os.fspath(given).rpartition(":")
    if block and not os.path.lexists(given) and os.path.isfile(file):  # noqa: PTH113
        return Path(file), replace(settings, block=block)
    return Path(given), settings


def _files_in(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    if (real := folder.resolve()) in above:  # a link back up
        return
    try:
        entries = sorted(path for path in folder.iterdir() if not is_ignored(path.name))
    except OSError:
        yield Path(folder)  # opening it gives the reason
        return
    for path in entries:
        yield from _files_in(path, (*above, real)) if os.path.isdir(path) else [path]  # noqa: PTH112


def _load(path: Path, settings: ReadSettings, *, allow_pipe: bool) -> Source:
    status = path.stat()
    mode = status.st_mode
    if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode) or (allow_pipe and stat.S_ISFIFO(mode))):
        raise DataError("it is not a regular file")
    too_large = f"it is larger than {MAX_FILE_BYTES:,} bytes, the limit"
    if status.st_size > MAX_FILE_BYTES:
        raise DataError(too_large)
    with path.open("rb") as file:
        data = file.read() if stat.S_ISREG(mode) else file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise DataError(too_large)
    return Source(printable(path), data, settings, datetime.fromtimestamp(status.st_mtime, UTC).astimezone())


def _joined(parts: Sequence[Spectra]) -> Spectra:
    numbered = [part for part in parts if part.numbered]
    if 0 < len(numbered) < len(parts):
        raise DataError(f"{numbered[0].scans[0].file}: its rows have no sample IDs, but the other files have")
    keys = [part.x.tobytes() for part in parts]
    axes: Counter[bytes] = Counter()
    for key, part in zip(keys, parts, strict=True):
        axes[key] += len(part)
    commonest = axes.most_common(1)[0][0]
    on_it = [part for key, part in zip(keys, parts, strict=True) if key == commonest]
    # What any file states holds for all, so that stated kinds that differ are converted or refused.
    target = replace(
        on_it[0],
        x_unit=next((part.x_unit for part in on_it if part.x_unit != "unknown"), "unknown"),
        y_kind=next((part.y_kind for part in (*on_it, *parts) if part.y_kind != "unknown"), "unknown"),
    )
    blocks = []
    for part in parts:
        with about(part.scans[0].file):
            blocks.append(align(part, target.x, target.x_unit, target.y_kind))
    return replace(
        target,
        y=np.concatenate(blocks),
        ids=() if numbered else [each for part in parts for each in part.ids],
        scans=[scan for part in parts for scan in part.scans],
        format=", ".join(dict.fromkeys(part.format for part in parts)),
    )
