"""Cross-validating a transfer method on the standards, to choose the options left unset."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from nird.chemometrics.validation import assign_folds, rms
from nird.errors import DataError, NirdError, blaming
from nird.model import Model
from nird.options import checked_options, configure, options_of
from nird.plugin import Standards, TransferMethod
from nird.spectra import Matrix
from nird.transfer import Transferred, Trial, apply_method, fit_method

LEAVE_ONE_OUT_UP_TO = 30
FOLDS = 10


class HeldOut(NamedTuple):
    """A method's output for each standard while that standard was left out of the fit."""

    method: TransferMethod
    transferred: Transferred
    errors: Matrix  # (standards, properties)

    def trial(self) -> Trial:
        return Trial(self.method.name, options_of(self.method), rms(self.errors, axis=0))


def hold_out(method: TransferMethod, standards: Standards, model: Model) -> HeldOut:
    folds = assign_folds(standards.ids, "loo" if len(standards) <= LEAVE_ONE_OUT_UP_TO else FOLDS)
    spectra, predictions = np.empty(standards.slave.shape), np.empty(standards.reference.shape)
    for fold in range(folds.max() + 1):
        left_out = folds == fold
        fitted = fit_method(method, standards.take(np.flatnonzero(~left_out)), model)
        spectra[left_out], predictions[left_out] = apply_method(
            method, fitted, model, standards.slave[left_out]
        )
    return HeldOut(method, Transferred(spectra, predictions), predictions - standards.targets(model))


def search(
    method: type[TransferMethod], given: Mapping[str, Any], standards: Standards, model: Model
) -> HeldOut:
    """The most cautious candidate whose held-out error is within a standard error of the least."""
    tried, failures = [], []
    for candidate in _candidates(method, given, standards):
        try:
            tried.append(hold_out(candidate, standards, model))
        except NirdError as error:
            failures.append(error)
    if not tried:
        raise (
            failures[0]
            if failures
            else DataError(f"{method.name} cannot work with {len(standards)} standards")
        )
    scale = np.array([each.rmsecv for each in model.properties])
    losses = np.array([np.mean((each.errors / scale) ** 2, axis=1) for each in tried])
    excess = losses - losses[losses.mean(axis=1).argmin()]
    return tried[int(np.argmax(excess.mean(axis=1) <= excess.std(axis=1, ddof=1) / np.sqrt(len(standards))))]


def _candidates(
    method: type[TransferMethod], given: Mapping[str, Any], standards: Standards
) -> Iterator[TransferMethod]:
    given = checked_options(method, given)
    with blaming(method.name):
        grid = {
            name: list(values) for name, values in method.candidates(standards).items() if name not in given
        }
    for values in product(*grid.values()):
        yield configure(method, {**dict(zip(grid, values, strict=True)), **given})
