"""What goes to a worker process, and what comes back."""

from collections.abc import Sequence
from typing import NamedTuple

from nird.data.exports import Export
from nird.data.findings import Finding
from nird.errors import NirdError
from nird.lab.plans import Route
from nird.prediction.pipeline import Prediction
from nird.store.files import FileState

MOST_REASON_CHARACTERS = 2000


class Snapshot(NamedTuple):
    """A file's content at one moment."""

    path: bytes  # under the watched folder
    signature: bytes  # changes whenever the file does
    modified: float  # seconds since 1970
    data: bytes


class Predicted(NamedTuple):
    """One spectrum of a file, with what the model gives for it."""

    identity: bytes
    values_digest: bytes
    position: int  # in the file, from 0
    route: Route
    prediction: Prediction
    findings: tuple[Finding, ...] = ()  # against the scan, beyond what its spectrum shows
    spectrum: bytes = b""  # on the model's axis, as float32


class Outcome(NamedTuple):
    """What became of a snapshot."""

    state: FileState
    reason: str = ""
    spectra: Sequence[Predicted] = ()
    export: Export | None = None  # of a file with one spectrum
    seen: bytes = b""  # likewise: a digest of its ID and of the points that the model takes


def reason_for(error: Exception) -> str:
    """An error as text that the store can hold."""
    text = str(error) if isinstance(error, NirdError) else f"{type(error).__name__}: {error}"
    return text[:MOST_REASON_CHARACTERS].encode(errors="backslashreplace").decode()
