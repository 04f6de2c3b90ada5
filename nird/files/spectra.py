"""From files and folders to spectra and reference values."""

import os
import stat
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from nird.data.alignment import align
from nird.data.exports import Exports, export_of
from nird.data.source import DEFAULT_SETTINGS, MAX_FILE_BYTES, ReadSettings, Source
from nird.data.spectra import References, Spectra
from nird.errors import DataError, NirdError, UsageError, about, unknown
from nird.files.content import UnknownFormat, read_source, read_source_references
from nird.files.paths import AnyPath, escaped_name, files_in
from nird.plugin_api.contracts import Reader
from nird.plugin_api.registry import Registry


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
        found = list(files_in(path)) if os.path.isdir(path) else [path]  # noqa: PTH112
        if not found:
            yield DataError(f"{escaped_name(path)}: the folder holds no files")
        exports = Exports()
        for file in found:
            item: Spectra | NirdError
            try:
                with about(escaped_name(file)):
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
    with about(escaped_name(file)):
        source = _load(file, own_settings, allow_pipe=True)
        return read_source_references(source, registry)


def _settings(given: dict[str, Any]) -> ReadSettings:
    if not given:
        return DEFAULT_SETTINGS
    known = [field.name for field in fields(ReadSettings)]
    if wrong := [name for name in given if name not in known]:
        raise UsageError(unknown("setting", wrong[0], known))
    return ReadSettings(**given)


def _with_block(given: AnyPath, settings: ReadSettings) -> tuple[Path, ReadSettings]:
    """Split FILE:NAME, unless a file has that very name."""
    file, _, block = os.fspath(given).rpartition(":")
    if file and block and not os.path.lexists(given) and os.path.isfile(file):  # noqa: PTH113
        return Path(file), replace(settings, block=block)
    return Path(given), settings


def _load(path: Path, settings: ReadSettings, *, allow_pipe: bool) -> Source:
    status = path.stat()
    mode = status.st_mode
    if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode) or (allow_pipe and stat.S_ISFIFO(mode))):
        raise DataError("it is not a regular file")
    too_large = f"it is larger than {MAX_FILE_BYTES:,} bytes, the limit"
    if status.st_size > MAX_FILE_BYTES:
        raise DataError(too_large)
    with path.open("rb", buffering=0 if stat.S_ISREG(mode) else -1) as file:
        data = file.read() if stat.S_ISREG(mode) else file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise DataError(too_large)
    return Source(escaped_name(path), data, settings, datetime.fromtimestamp(status.st_mtime, UTC).astimezone())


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
