"""Choosing samples by Kennard-Stone: a calibration set, or a slave's standards."""

from collections.abc import Sequence

import numpy as np

from nird.chemometrics.kennard_stone import kennard_stone
from nird.data.replicates import Repeats, copies_among, replicates_by_spectra
from nird.data.signatures import type_checked
from nird.data.spectra import Matrix, Spectra, ids_where, rows_by_id, usable_rows
from nird.errors import DataError, UsageError, listed
from nird.model.model import Model


@type_checked
def split(spectra: Spectra, test_size: float = 0.2) -> tuple[Spectra, Spectra]:
    """Divide samples into a calibration set that spans them and a test set, by Kennard-Stone.

    The extreme samples go to calibration, so the test set tends to be easier than new samples.

    Parameters
    ----------
    spectra : Spectra
        With `y` of shape (spectra, points). Replicates and copies stay together: those that share an ID, the same
        spectrum under two IDs, and those named like "100_1" and "100_2" if their spectra bear that out.
    test_size : float, default 0.2
        The share of the samples to test on, or from 1 up their number.

    Returns
    -------
    calibration, test : Spectra

    Raises
    ------
    UsageError
        If that leaves no sample to test on, or fewer than 2 to calibrate on.
    DataError
        If a spectrum has missing or impossible values.
    """
    unusable = ids_where(spectra.ids, ~usable_rows(spectra.y))
    if unusable:
        raise DataError(f"the spectra of {listed(unusable)} have missing or impossible values; remove them")
    repeats = Repeats(copies_among(spectra.ids, spectra.y), replicates_by_spectra(spectra.ids, spectra.y))
    names = repeats.samples(spectra.ids)
    samples = rows_by_id(names)
    test_count = test_size * len(samples) if test_size < 1 else test_size
    if not 0.5 < test_count < len(samples) - 1.5:
        raise UsageError(f"the test set must have from 1 to {len(samples) - 2} samples; got {test_count:.0f}")
    spanning = _spanning(spectra.y, names, len(samples) - round(test_count))
    calibration_rows = [row for name in spanning for row in samples[name]]
    taken = set(spanning)
    test_rows = [row for name, rows in samples.items() if name not in taken for row in rows]
    return spectra.take(calibration_rows), spectra.take(test_rows)


@type_checked
def choose_standards(model: Model, count: int) -> list[str]:
    """Name the calibration samples to scan on a slave: those that span the set, by Kennard-Stone.

    Parameters
    ----------
    model : Model
        It must hold its calibration spectra.
    count : int
        How many. Ten is a good number, and a transfer needs three.

    Returns
    -------
    list of str
        Sample IDs. A longer list extends a shorter one.

    Raises
    ------
    UsageError
        If `count` is under 1 or above the number of calibration samples.
    DataError
        If the model was imported without its calibration spectra.
    """
    model.require_calibration("choosing standards")
    most = len(set(model.calibration_ids))
    if not 1 <= count <= most:
        raise UsageError(f"count must be from 1 to {most}, the number of calibration samples; got {count}")
    return _spanning(model.calibration, model.calibration_ids, count)


def _spanning(spectra: Matrix, ids: Sequence[str], count: int) -> list[str]:
    replicates = rows_by_id(ids)
    sample_ids = list(replicates)
    means = np.array([spectra[rows].mean(axis=0) for rows in replicates.values()])
    return [sample_ids[row] for row in kennard_stone(means, count)]
