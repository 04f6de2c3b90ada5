"""A copy of the store as of one moment, made while the daemon writes."""

import os
import sqlite3
import tempfile
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

from nird.errors import DataError, UsageError, about
from nird.store.connection import StoreReader


def back_up(state_dir: Path, target: Path, *, overwrite: bool = False, watched: Iterable[Path] = ()) -> Path:
    """Write one verified file, or none. In a folder it gets a dated name. Return its path."""
    if target.is_dir():
        target /= time.strftime("nird-%Y%m%dT%H%M%SZ.sqlite", time.gmtime())
    with StoreReader(state_dir) as store:
        store.require_existing()
        real = target.resolve()
        if real.parent == state_dir.resolve() or any(map(real.is_relative_to, watched)):
            raise UsageError(f"{target} lies in state_dir or a watched folder; back up to another place")
        _require_free(target, overwrite)
        with about(target), tempfile.TemporaryDirectory(prefix=".nird-backup-", dir=target.parent) as folder:
            draft = Path(folder) / target.name
            _copy(store, draft)
            with suppress(PermissionError):  # a share may have no modes
                draft.chmod(store.path.stat().st_mode & 0o666)
            _sync(draft)
            _require_free(target, overwrite)
            draft.replace(target)
    with suppress(OSError):  # nor can every share sync a folder
        _sync(target.parent)
    return target


def _require_free(target: Path, overwrite: bool) -> None:
    if os.path.lexists(target) and not (overwrite and target.is_file()):
        raise UsageError(f"{target} exists; choose another name, or replace a file with --overwrite")


def _copy(store: StoreReader, draft: Path) -> None:
    try:
        with closing(sqlite3.connect(draft)) as copy:
            store.copy_to(copy)
            copy.executescript("PRAGMA journal_mode = DELETE; DELETE FROM reconciled_outputs;")
        with closing(sqlite3.connect(draft)) as copy:
            [(verdict,)] = copy.execute("PRAGMA integrity_check(1)")
    except sqlite3.Error as error:
        raise DataError(f"no backup was made: {error}") from None
    if verdict != "ok":
        raise DataError(f"no backup was made, since the copy is damaged: {verdict}")


def _sync(path: Path) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
