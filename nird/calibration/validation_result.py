"""What a validation finds, for any kind of model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

from nird.data.results import Result
from nird.data.spectra import Mask, Matrix


@dataclass(frozen=True, eq=False)
class Validation:
    """What `nird.validate` returns.

    Attributes
    ----------
    properties
        The figures of each property that could be tested, by name.
    notes
        What needs attention.
    ids
        The sample ID of each spectrum.
    reference, estimates : (spectra, the model's properties)
        NaN where there is none. For a class model they have no columns.
    overlap
        The samples that the model or the transfer was fitted to.
    """

    properties: dict[str, dict[str, Any]]
    notes: list[str]
    ids: tuple[str, ...]
    reference: Matrix
    estimates: Matrix
    overlap: list[str] = field(default_factory=list)


def count_statuses(results: Sequence[Result], counted: Mask) -> dict[str, int]:
    """How many of the counted results have each status."""
    counts = Counter(result.status for result in compress(results, counted))
    return {status: counts[status] for status in ("ok", "warning", "invalid")}
