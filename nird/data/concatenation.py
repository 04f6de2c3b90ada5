"""Putting the spectra of several files into one set."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from nird.data.alignment import align
from nird.data.spectra import Spectra
from nird.data.units import XUnit, YKind
from nird.errors import DataError, about


def concatenate(parts: Sequence[Spectra]) -> Spectra:
    """The rows of all the parts in order, on the axis that most rows have. Errors name the part's file."""
    numbered = [part for part in parts if part.numbered]
    if 0 < len(numbered) < len(parts):
        raise DataError(f"{numbered[0].scans[0].file}: its rows have no sample IDs, but the other files have")

    majority = _on_commonest_axis(parts)
    x = majority[0].x
    # What any file states holds for all, so that stated kinds that differ are converted or refused.
    x_unit: XUnit = next((part.x_unit for part in majority if part.x_unit != "unknown"), "unknown")
    y_kind: YKind = next((part.y_kind for part in (*majority, *parts) if part.y_kind != "unknown"), "unknown")

    blocks = []
    for part in parts:
        with about(part.scans[0].file):
            blocks.append(align(part, x, x_unit, y_kind))
    return Spectra(
        x=x,
        y=np.concatenate(blocks),
        ids=() if numbered else [sample_id for part in parts for sample_id in part.ids],
        x_unit=x_unit,
        y_kind=y_kind,
        scans=[scan for part in parts for scan in part.scans],
        format=", ".join(dict.fromkeys(part.format for part in parts)),
    )


def _on_commonest_axis(parts: Sequence[Spectra]) -> list[Spectra]:
    parts_by_axis = defaultdict(list)
    for part in parts:
        parts_by_axis[part.x.tobytes()].append(part)
    return max(parts_by_axis.values(), key=lambda group: sum(map(len, group)))
