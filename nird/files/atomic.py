"""Writing a file so that a reader sees the old one or the new one, never a part."""

import os
from pathlib import Path

from nird.errors import DataError


def write_atomically(path: Path, data: bytes) -> None:
    """Write and sync a hidden file beside `path`, then rename it."""
    if path.is_dir():
        raise DataError("it is a folder; give the name of a file")
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with temporary.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    sync(path.parent)


def sync(path: Path) -> None:
    """Have a file's content, or the names in a folder, reach the disk."""
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
