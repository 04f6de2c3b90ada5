"""Finding the files in a folder, and naming them."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

AnyPath = str | os.PathLike[str]

_IGNORED = re.compile(
    r"[.~].*|#.*#|.*~|thumbs\.db|desktop\.ini|\$recycle\.bin|system volume information"
    r"|.*\.(?:tmp|temp|part|partial|filepart|crdownload|swp|lock|lck)",
    re.IGNORECASE | re.DOTALL,
)


def is_ignored(name: str) -> bool:
    """Whether a file or folder of this name is hidden, temporary or a lock."""
    return _IGNORED.fullmatch(name) is not None


def escaped_name(path: AnyPath | bytes) -> str:
    """A file name with any bytes that are not UTF-8 written as escapes."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def files_in(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The files that are not ignored, in sorted order and through all subfolders.

    `above` holds the real paths of the folders that the search came through.
    """
    real = folder.resolve()
    if real in above:  # a link back up
        return
    try:
        entries = sorted(path for path in folder.iterdir() if not is_ignored(path.name))
    except OSError:
        yield Path(folder)  # opening it gives the reason
        return
    for path in entries:
        if os.path.isdir(path):  # noqa: PTH112  (Path.is_dir raises where access is denied)
            yield from files_in(path, (*above, real))
        else:
            yield path
