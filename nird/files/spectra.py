"""From files and folders to spectra and reference values."""

import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace
from datetime import UTC, datetime
from io import FileIO
from pathlib import Path
from typing import Any

from nird.data.concatenation import concatenate
from nird.data.exports import Exports, export_of
from nird.data.source import DEFAULT_SETTINGS, MAX_FILE_BYTES, ReadSettings, Source
from nird.data.spectra import References, Spectra
from nird.errors import DataError, NirdError, UsageError, about, unknown
from nird.files.content import UnknownFormat, read_source, read_source_references
from nird.files.paths import AnyPath, escaped_name, files_in
from nird.plugin_api.contracts import Reader
from nird.plugin_api.registry import Registry

_SETTING_NAMES = tuple(field.name for field in fields(ReadSettings))
_TOO_LARGE = f"it is larger than {MAX_FILE_BYTES:,} bytes, the limit"


def read_spectra(*paths: AnyPath | Iterable[AnyPath], registry: Registry | None = None, **settings: Any) -> Spectra:
    """Read files and folders as one set of spectra.

    Parameters
    ----------
    *paths : path or iterable of paths
        Files of any format that nird reads, and folders, which are searched in sorted order through all
        subfolders. "FILE:NAME" picks one variable, block or column of a file that holds several.
    registry : Registry, optional
        The plugins to read with. Pass one to use a plugin folder, or to save time over many calls.
    **settings
        What the files may not say about themselves: `format`, `x_unit`, `y_kind`, `encoding`, `block`,
        `timezone`, `id_pattern` and `max_spectra`. `ReadSettings` explains each.

    Returns
    -------
    Spectra
        All of them, resampled where needed to the axis that most of them have. A scan that a folder holds in
        several files comes once.

    Raises
    ------
    DataError
        If a file cannot be read, or does not fit the others. The message names it.
    UsageError
        If no path is given, or a setting is wrong.
    """
    parts = []
    for outcome in read_files(_flattened(paths), registry or Registry(), _checked_settings(settings)):
        if isinstance(outcome, NirdError):
            raise outcome
        parts.append(outcome)
    if not parts:
        raise UsageError("no files of spectra were given")
    return parts[0] if len(parts) == 1 else concatenate(parts)


def read_references(path: AnyPath, *, registry: Registry | None = None, **settings: Any) -> References:
    """Read the laboratory values in a file.

    Parameters
    ----------
    path : path
        A table with a row for each sample and a column for each property, or another format that holds reference
        values. "FILE:NAME" picks one variable or block of a file that holds several.
    registry : Registry, optional
        The plugins to read with.
    **settings
        What the file may not say about itself, such as `format`, `encoding` or `block`. See `ReadSettings`.

    Returns
    -------
    References
        Its columns, as numbers and as they were written.

    Raises
    ------
    DataError
        If the file cannot be read, or holds no reference values.
    UsageError
        If a setting is wrong.
    """
    file, file_settings = _split_block(path, _checked_settings(settings))
    registry = registry or Registry()
    name = escaped_name(file)
    with about(name):
        source = _load(file, name, file_settings, allow_pipe=True)
        return read_source_references(source, registry)


def read_files(
    paths: Iterable[AnyPath], registry: Registry, settings: ReadSettings = DEFAULT_SETTINGS
) -> Iterator[Spectra | NirdError]:
    """Each file's spectra, or the error that names it. Folders are searched in sorted order.

    Of the files in a folder that hold one and the same scan, only the first is given.
    """
    if settings.format:
        registry.get(Reader, settings.format)  # a wrong name is refused once, not for each file
    for given in paths:
        path, path_settings = _split_block(given, settings)
        if os.path.isdir(path):  # noqa: PTH112  (Path.is_dir raises where access is denied)
            yield from _read_folder(path, registry, path_settings)
        else:
            yield _read_file(path, registry, path_settings, allow_pipe=True)


def _read_folder(folder: Path, registry: Registry, settings: ReadSettings) -> Iterator[Spectra | NirdError]:
    files = list(files_in(folder))
    if not files:
        yield DataError(f"{escaped_name(folder)}: the folder holds no files")
    seen = Exports()
    for file in files:
        outcome = _read_file(file, registry, settings, allow_pipe=False)
        if isinstance(outcome, NirdError):
            # Such as the instrument's own raw file beside its export.
            if isinstance(outcome.__cause__, UnknownFormat) and seen.has_scan_of(export_of(file.name, None)):
                continue
        elif len(outcome) == 1 and len(files) > 1:
            export = export_of(file.name, outcome)
            if seen.has_scan_of(export):
                continue
            seen.add(export)
        yield outcome


def _read_file(path: Path, registry: Registry, settings: ReadSettings, *, allow_pipe: bool) -> Spectra | NirdError:
    name = escaped_name(path)
    try:
        with about(name):
            return read_source(_load(path, name, settings, allow_pipe=allow_pipe), registry)
    except NirdError as error:
        return error


def _load(path: Path, name: str, settings: ReadSettings, *, allow_pipe: bool) -> Source:
    status = path.stat()
    if status.st_size > MAX_FILE_BYTES:
        raise DataError(_TOO_LARGE)
    # Opening a folder that could not be listed gives the reason.
    if stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode):
        with FileIO(path) as file:
            data = file.readall()
    elif allow_pipe and stat.S_ISFIFO(status.st_mode):
        with path.open("rb") as pipe:
            data = pipe.read(MAX_FILE_BYTES + 1)
    else:
        raise DataError("it is not a regular file")
    if len(data) > MAX_FILE_BYTES:
        raise DataError(_TOO_LARGE)
    modified_at = datetime.fromtimestamp(status.st_mtime, UTC).astimezone()
    return Source(name, data, settings, modified_at)


def _flattened(arguments: Iterable[AnyPath | Iterable[AnyPath]]) -> list[AnyPath]:
    paths: list[AnyPath] = []
    for argument in arguments:
        if isinstance(argument, (str, os.PathLike)):
            paths.append(argument)
        else:
            paths.extend(argument)
    return paths


def _checked_settings(given: dict[str, Any]) -> ReadSettings:
    if not given:
        return DEFAULT_SETTINGS
    for name in given:
        if name not in _SETTING_NAMES:
            raise UsageError(unknown("setting", name, _SETTING_NAMES))
    return ReadSettings(**given)


def _split_block(given: AnyPath, settings: ReadSettings) -> tuple[Path, ReadSettings]:
    """Split FILE:NAME, unless a file has that very name."""
    file, _, block = os.fspath(given).rpartition(":")
    if file and block and not os.path.lexists(given) and os.path.isfile(file):  # noqa: PTH113
        return Path(file), replace(settings, block=block)
    return Path(given), settings
