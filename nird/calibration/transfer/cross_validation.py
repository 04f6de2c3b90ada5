"""Cross-validating a transfer method on the standards, to choose the options left unset."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from nird.chemometrics.validation import assign_folds
from nird.data.spectra import Matrix, Vector, read_only
from nird.errors import DataError, NirdError, PluginError, blaming
from nird.model.model import Model
from nird.model.transfer import Arrays, Transferred, apply_method
from nird.plugin_api.contracts import Standards, TransferMethod
from nird.plugin_api.options import checked_options, configure

LEAVE_ONE_OUT_UP_TO = 30
FOLDS = 5


class HeldOut(NamedTuple):
    """A method's output for each standard while that standard was left out of the fit."""

    method: TransferMethod
    transferred: Transferred
    errors: Matrix  # (standards, properties)
    losses: Matrix  # the squared errors, in units of the master's RMSECV


def fit_method(method: TransferMethod, standards: Standards, model: Model) -> Arrays:
    """The arrays that a plugin learns from the standards, checked and read-only."""
    with blaming(method.name):
        fitted = deepcopy(method).fit(standards, model)  # a copy, so that nothing kept on it outlives the fit
        if not isinstance(fitted, Mapping):
            raise PluginError(f'plugin "{method.name}": fit must return a dict of arrays, not {type(fitted).__name__}')
        arrays = {str(name): read_only(np.asarray(value)) for name, value in fitted.items()}
    for name, array in arrays.items():
        if array.dtype.kind not in "biuf":
            raise PluginError(f'plugin "{method.name}": fit returned "{name}", which is not an array of numbers')
    return arrays


def hold_out(method: TransferMethod, standards: Standards, model: Model) -> HeldOut:
    """Send each standard through a transfer that was fitted without it."""
    folds = assign_folds(standards.ids, "loo" if len(standards) <= LEAVE_ONE_OUT_UP_TO else FOLDS)
    spectra = np.empty(standards.slave.shape)
    predictions = np.empty(standards.reference.shape)
    for fold in range(folds.max() + 1):
        left_out = folds == fold
        fitted = fit_method(method, standards.take(np.flatnonzero(~left_out)), model)
        transferred = apply_method(method, fitted, model, standards.slave[left_out])
        spectra[left_out] = transferred.spectra
        predictions[left_out] = transferred.predictions
    errors = predictions - standards.targets(model)
    if not np.isfinite(errors).all():
        raise DataError(f"{method.name} gives spectra that the model cannot preprocess")
    return HeldOut(method, Transferred(spectra, predictions), errors, losses=(errors / model.errors) ** 2)


def t_statistic(differences: Matrix) -> Vector:
    """The mean over the standards, in units of its standard error."""
    standard_error = differences.std(axis=0, ddof=1) / np.sqrt(len(differences))
    return np.asarray(differences.mean(axis=0) / np.maximum(standard_error, 1e-12))


def search(method: type[TransferMethod], given: Mapping[str, Any], standards: Standards, model: Model) -> HeldOut:
    """The most cautious candidate whose held-out error is within a standard error of the least."""
    # Step 1: cross-validate each setting that works.
    trials = []
    failures = []
    for candidate in option_grid(method, given, standards):
        try:
            trials.append(hold_out(candidate, standards, model))
        except NirdError as error:
            failures.append(error)
    if failures and not trials:
        raise failures[0]
    if not trials:
        raise DataError(f"{method.name} cannot work with {len(standards)} standards")

    # Step 2: the one-standard-error rule. A method lists its most cautious setting first.
    losses = np.column_stack([trial.losses.mean(axis=1) for trial in trials])  # (standards, settings)
    best = losses.mean(axis=0).argmin()
    is_as_good = t_statistic(losses - losses[:, [best]]) <= 1
    return trials[int(np.argmax(is_as_good))]


def option_grid(
    method: type[TransferMethod], given: Mapping[str, Any], standards: Standards
) -> Iterator[TransferMethod]:
    """The method with the given options, and with each combination of its candidates for the rest."""
    given = checked_options(method, given)
    with blaming(method.name):
        grid = {name: list(values) for name, values in method.candidates(standards).items() if name not in given}
    for values in product(*grid.values()):
        combination = dict(zip(grid, values, strict=True))
        yield configure(method, combination | given)
