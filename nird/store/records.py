"""What the daemon hands to the store."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from nird.exports import Export
from nird.results import Result

FileState = Literal["done", "rejected", "unmatched", "ignored"]


class Snapshot(NamedTuple):
    """A file's content at one moment."""

    path: bytes  # under the watched folder
    signature: bytes  # changes whenever the file does
    modified: float
    data: bytes


class Computed(NamedTuple):
    """One spectrum of a file, with its results."""

    identity: bytes
    values_digest: bytes
    position: int
    setup: int
    results: Sequence[Result]


class Outcome(NamedTuple):
    """What became of a snapshot."""

    state: FileState
    reason: str = ""
    measurements: Sequence[Computed] = ()
    export: Export | None = None  # of a file with one spectrum
