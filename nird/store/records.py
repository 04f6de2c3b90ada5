"""What the daemon hands to the store."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from nird.data.exports import Export
from nird.data.results import Result

FileState = Literal["done", "rejected", "unmatched", "ignored"]
PRODUCTION = ("sample", "average")  # the kinds of result that reach the outputs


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
    faults: tuple[str, ...] = ()  # why the daemon made them invalid


class Entry(NamedTuple):
    """A result, the measurement that it is of, and the setup that made it."""

    measurement: int
    setup: int
    result: Result


class Outcome(NamedTuple):
    """What became of a snapshot."""

    state: FileState
    reason: str = ""
    measurements: Sequence[Computed] = ()
    export: Export | None = None  # of a file with one spectrum
    seen: bytes = b""  # likewise: a digest of its ID and of the points that the model takes
