"""What models and transfers have in common: a fingerprint, notes and a self-test's probes."""

from dataclasses import InitVar, dataclass, field
from datetime import datetime
from functools import cached_property
from typing import ClassVar, NamedTuple

from nird.data.spectra import Matrix
from nird.model.format_types import Document, digest


class Probes(NamedTuple):
    """A few spectra and what was computed for them, to be computed again on loading."""

    spectra: Matrix  # (probes, points)
    predictions: Matrix  # (probes, numbers)


@dataclass(frozen=True, eq=False, kw_only=True)
class Artifact:
    """A model or a transfer."""

    kind: ClassVar[str]

    created_at: datetime = field(default_factory=lambda: datetime.now().astimezone())
    notes: tuple[str, ...] = ()
    # No field, so that `replace` does not hand it on to a changed copy.
    stored_fingerprint: InitVar[str | None] = None

    def __post_init__(self, stored_fingerprint: str | None) -> None:
        if stored_fingerprint:
            object.__setattr__(self, "fingerprint", stored_fingerprint)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the content, without the notes and the date. One read from a file keeps the hash it was given."""
        return digest(self.document())

    def document(self) -> Document:
        """The content, as a file holds it."""
        raise NotImplementedError
