"""The rejected and unmatched files, as the page and the API show them."""

from datetime import UTC, datetime
from typing import NamedTuple

from nird.files.paths import escaped_name
from nird.store import StoreReader
from nird.store.files import failed_files


class FileRow(NamedTuple):
    """A file that gave no result."""

    instrument: str
    file: str
    state: str
    reason: str
    at: str


def file_rows(store: StoreReader, limit: int, skip: int) -> list[FileRow]:
    """A page of the files, newest first."""
    rows = []
    for file in failed_files(store, limit, skip):
        handled_at = datetime.fromtimestamp(file.handled, UTC).isoformat()
        rows.append(FileRow(file.instrument, escaped_name(file.path), file.state, file.reason, handled_at))
    return rows
