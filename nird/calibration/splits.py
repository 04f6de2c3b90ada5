"""Choosing samples by Kennard-Stone: a calibration set, or a slave's standards."""

from collections.abc import Sequence

import numpy as np

from nird.chemometrics.kennard_stone import kennard_stone
from nird.data.signatures import type_checked
from nird.data.spectra import Matrix, Spectra, ids_where, rows_by_id, usable_rows
from nird.errors import DataError, UsageError, listed
from nird.model.model import Model


@type_checked
def split(spectra: Spectra, test_size: float = 0.2) -> tuple[Spectra, Spectra]:
    """A calibration set that spans the samples, and the rest. `test_size` is a share, or from 1 up a count."""
    samples = list(dict.fromkeys(spectra.ids))
    if bad := ids_where(spectra.ids, ~usable_rows(spectra.y)):
        raise DataError(f"the spectra of {listed(bad)} have missing or impossible values; remove them")
    tested = test_size * len(samples) if test_size < 1 else test_size
    if not 0.5 < tested < len(samples) - 1.5:
        raise UsageError(f"the test set must have from 1 to {len(samples) - 2} samples; got {tested:.0f}")
    chosen = _spanning(spectra.y, spectra.ids, len(samples) - round(tested))
    taken = set(chosen)
    return spectra.select(chosen), spectra.select([each for each in samples if each not in taken])


@type_checked
def choose_standards(model: Model, count: int) -> list[str]:
    """The IDs of calibration samples that span the set. A longer list extends a shorter one."""
    model.require_calibration("choosing standards")
    if not 1 <= count <= (most := len(set(model.calibration_ids))):
        raise UsageError(f"count must be from 1 to {most}, the number of calibration samples; got {count}")
    return _spanning(model.calibration, model.calibration_ids, count)


def _spanning(spectra: Matrix, ids: Sequence[str], count: int) -> list[str]:
    samples = rows_by_id(ids)
    names = list(samples)
    return [
        names[row] for row in kennard_stone(np.array([spectra[rows].mean(axis=0) for rows in samples.values()]), count)
    ]
