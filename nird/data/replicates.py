"""Finding the rows that are of one sample although their IDs differ."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from nird.data.copies import copied_rows
from nird.data.spectra import Matrix, rows_by_id
from nird.errors import listed

Family = list[str]  # IDs that are, or may be, of one sample

# More IDs than this that share only a class are a kind of sample, as wheat_1 to wheat_40 are.
MOST_WITHOUT_VALUES = 10

_WORD = r"(?:replicate|repeat|repack|rep|scan|dup|copy)"
_REPLICATE_NAMES = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?P<stem>.+?)[\s_.-]*{_WORD}[\s_.#-]*\d{{0,3}}",  # 100 rep2
        rf"{_WORD}[\s_.#-]*\d{{1,3}}[\s_.-]+(?P<stem>.+)",  # rep2_100
        r"(?P<stem>.+?)\s*\(\d{1,3}\)",  # 100 (2)
        r"(?P<stem>.+?)[\s_.#/-]+(?:r?\d{1,4}|[a-z])",  # 100_2, 100-r2, 100 b
        r"(?P<stem>.*\d)(?:r\d{1,2}|[a-z])",  # 100r2, 100b
    )
)
# How many replicates must have their own as nearest neighbour. Of sugarcane's repacked scans, 41 to 70 % do.
_FEWEST_AT_HOME = 4
_SHARE_AT_HOME = 1 / 3
_TIMES_CHANCE = 3
_ROWS_AT_ONCE = 256


class Repeats(NamedTuple):
    """IDs that are of one sample: because they hold the same scan, or because they are named as replicates."""

    copies: list[Family]
    replicates: list[Family]

    def samples(self, ids: Sequence[str]) -> list[str]:
        """For each ID, the first in sorted order of those that are of its sample."""
        return merged(ids, [*self.copies, *self.replicates])

    def notes(self, outcome: str) -> list[str]:
        """What was found, each ending in the `outcome`, such as "share a fold"."""
        notes = []
        for families, finding in (
            (self.copies, "the same spectrum under more than one ID"),
            (self.replicates, "replicates under IDs of their own"),
        ):
            if families:
                count = "1 sample has" if len(families) == 1 else f"{len(families)} samples have"
                examples = listed([" = ".join(family) for family in families], 3)
                notes.append(f"{count} {finding} ({examples}); they {outcome}")
        return notes


def merged(names: Sequence[str], families: Iterable[Family]) -> list[str]:
    """Each name replaced by the least of all that the families link it to."""
    parents: dict[str, str] = {}

    def root(name: str) -> str:
        while name in parents:
            name = parents[name]
        return name

    for family in families:
        least, *others = sorted({root(name) for name in family})
        parents.update(dict.fromkeys(others, least))
    return [root(name) for name in names]


def copies_among(ids: Sequence[str], spectra: Matrix) -> list[Family]:
    """The IDs that hold the same scan, exactly or rounded."""
    links = [[ids[row], ids[copy]] for row, copy in copied_rows(spectra)]
    linked = sorted({sample_id for link in links for sample_id in link})
    members = rows_by_id(merged(linked, links)).values()
    return [[linked[row] for row in rows] for rows in members if len(rows) > 1]


def replicates_by_values(ids: Sequence[str], values: Matrix) -> list[Family]:
    """IDs named as replicates whose reference `values`, of shape (rows, properties) with NaN for none, agree."""
    row_of = {sample_id: row for row, sample_id in enumerate(ids)}
    agreeing = []
    disagreeing = 0
    for family in _named_alike(ids):
        given = [column[np.isfinite(column)] for column in values[[row_of[member] for member in family]].T]
        compared = [column for column in given if len(column) > 1]
        if not all(np.allclose(column, column[0], rtol=1e-6, atol=0) for column in compared):
            disagreeing += 1
        elif compared:
            agreeing.append(family)
    # Where most families disagree, the names number the samples of a lot, and the rest agree by chance.
    return agreeing if len(agreeing) > disagreeing else []


def replicates_by_labels(ids: Sequence[str], labels: Matrix) -> list[Family]:
    """As `replicates_by_values` for class numbers, which many samples share: a family must be a small part of one."""
    classes_of = {sample_id: row.tobytes() for sample_id, row in zip(ids, labels, strict=True)}
    class_sizes = Counter(classes_of.values())
    return [
        family
        for family in replicates_by_values(ids, labels)
        if len(family) <= MOST_WITHOUT_VALUES and 2 * len(family) < class_sizes[classes_of[family[0]]]
    ]


def replicates_by_spectra(ids: Sequence[str], spectra: Matrix) -> list[Family]:
    """For want of reference values: IDs named as replicates, if they are often each other's nearest neighbours."""
    families = [family for family in _named_alike(ids) if len(family) <= MOST_WITHOUT_VALUES]
    if not families:
        return []
    family_of = {member: family for family in families for member in family}
    neighbours = nearest_neighbours(ids, spectra)
    at_home = sum(neighbours[member] in family for member, family in family_of.items())
    by_chance = sum(len(family) - 1 for family in family_of.values()) / (len(neighbours) - 1)
    needed = max(_FEWEST_AT_HOME, _SHARE_AT_HOME * len(family_of), _TIMES_CHANCE * by_chance)
    return families if at_home >= needed else []


def nearest_neighbours(ids: Sequence[str], spectra: Matrix) -> dict[str, str]:
    """For each ID, the other whose mean spectrum is most like it in shape, which packing hardly changes."""
    rows = rows_by_id(ids)
    names = list(rows)
    shapes = np.array([spectra[own].mean(axis=0) for own in rows.values()])
    shapes -= shapes.mean(axis=1, keepdims=True)
    shapes /= np.maximum(np.linalg.norm(shapes, axis=1, keepdims=True), np.finfo(float).tiny)
    nearest = []
    for first in range(0, len(names), _ROWS_AT_ONCE):
        correlations = shapes[first : first + _ROWS_AT_ONCE] @ shapes.T
        np.fill_diagonal(correlations[:, first:], -np.inf)
        nearest += correlations.argmax(axis=1).tolist()
    return {name: names[row] for name, row in zip(names, nearest, strict=True)}


def _named_alike(ids: Sequence[str]) -> list[Family]:
    """IDs that differ only in a replicate's mark. Half of all the IDs or more, as sample_1 to sample_80, are none."""
    distinct = sorted(set(ids))
    members = defaultdict(list)
    for sample_id in distinct:
        members[sample_id.casefold()].append(sample_id)  # the first scan may have no mark
        matches = (pattern.fullmatch(sample_id) for pattern in _REPLICATE_NAMES)
        stem = next((match["stem"] for match in matches if match), None)
        if stem:
            members[stem.casefold()].append(sample_id)
    return [family for family in members.values() if 1 < len(family) < len(distinct) / 2]
