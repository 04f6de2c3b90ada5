"""Building a model from the master's spectra and reference values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from nird.calibration.regression.pls import MOST_FACTORS_SEARCHED, Choices, Samples, fit_property
from nird.calibration.threads import on_one_thread
from nird.chemometrics.envelope import fit_envelope
from nird.chemometrics.nuisance import Covariance
from nird.chemometrics.preprocessing import Preprocessing, breaks_in, columns_in, parse_step
from nird.chemometrics.validation import Folding, assign_folds, rms
from nird.data.pairing import reference_texts, reference_values, require_column, text_column
from nird.data.signatures import type_checked
from nird.data.spectra import Mask, Matrix, References, Spectra, Vector, ids_where, usable_rows
from nird.errors import DataError, UsageError, about, listed
from nird.model.model import Model, record_probes
from nird.model.predictors import Predictor, Regression
from nird.plugin_api.contracts import Selector
from nird.plugin_api.options import configure
from nird.plugin_api.registry import Registry

# Noise is harmless while its effect on every prediction is under this share of RMSECV.
HARMLESS_ERROR = 0.5


@type_checked
@on_one_thread
def calibrate(
    spectra: Spectra,
    references: References,
    *,
    properties: Sequence[str] = (),
    components: int | None = None,
    preprocess: Sequence[str] = (),
    ranges: Sequence[tuple[float, float]] = (),
    cv: Folding = None,
    group: str | None = None,
    seed: int = 0,
    optimize: bool = False,
    select: str | None = None,
    options: Mapping[str, Any] | None = None,
    repeats: int = 1,
    remove_outliers: bool = False,
    registry: Registry | None = None,
) -> Model:
    """A PLS1 model for each property: every numeric reference column, unless some are named.

    `group` names a reference column, such as a batch, whose samples stay in one fold.
    """
    if not select and (options or repeats != 1):
        raise UsageError("options and repeats belong to a selector; name one with --select")
    selector = configure((registry or Registry()).get(Selector, select), options or {}) if select else None
    group = group and text_column(group, references)
    names = [require_column(name, references) for name in properties] or [n for n in references.values if n != group]
    if not names:
        raise DataError("the reference file has no column of numbers; for class labels, add --classify")
    names = list(dict.fromkeys(names))
    values, notes = reference_values(spectra, references, names)
    rows = np.asarray(np.isfinite(values).any(axis=1))
    X, ids, preprocessing = prepare(spectra, rows, preprocess, ranges)
    samples = Samples(X, ids, groups_of(spectra, references, group, rows))
    choices = Choices(preprocessing, components, cv, seed, optimize, selector, repeats)
    models = []
    for name, y in zip(names, values[rows].T, strict=True):
        with about(name):
            fit = partial(fit_property, name, references.units.get(name, ""), samples, choices=choices)
            model = fit(y)
            if remove_outliers and (removed := model.outliers):
                model = replace(fit(np.where([each in removed for each in ids], np.nan, y)), removed=removed)
        notes += [f'{name}: removed the outlier "{each}", {reason}' for each, reason in model.removed.items()]
        notes += [f'{name}: "{each}" is an outlier, {reason}' for each, reason in model.outliers.items()]
        if components is None and model.components == MOST_FACTORS_SEARCHED:
            notes.append(
                f"{name}: cross-validation chose {model.components} factors, the most that it tries; more may do"
                " better (--components), or fewer after --preprocess"
            )
        if model.error >= (spread := np.nanstd(model.reference, ddof=1)):
            notes.append(
                f"{name}: the model is no better than the mean of the reference values (error {model.error:.3g}, their"
                f" standard deviation {spread:.3g}); check that the IDs match and that the range carries a signal"
            )
        if model.selection:
            notes.append(
                f"{name}: {model.selection.variables.sum()} variables were selected on these same samples, so RMSECV"
                f" is optimistic; intervals use {model.error:.3g}"
            )
        models.append(model)
    # A spectrum that no property kept must not shape the checks either.
    kept = np.any([np.isfinite(each.reference) for each in models], axis=0)
    models = [each.of_rows(kept) for each in models]
    built = assemble(spectra, preprocessing.x, X[kept], ids_where(ids, kept), models, notes)
    return replace(built, seed=int(seed), group=group or "")


def groups_of(spectra: Spectra, references: References, column: str | None, rows: Mask) -> list[str]:
    """For the chosen rows, what must stay in one fold: the entry in the column, or else the sample."""
    ids = ids_where(spectra.ids, rows)
    groups = ids_where(reference_texts(spectra, references, column), rows) if column else ids
    if "" in groups:
        raise DataError(f'sample "{ids[groups.index("")]}" has no {column}; fill it in, or leave out --group')
    return groups


def prepare(
    spectra: Spectra, rows: Mask, preprocess: Sequence[str], ranges: Sequence[tuple[float, float]]
) -> tuple[Matrix, list[str], Preprocessing]:
    """The chosen rows inside the ranges, their IDs, and the preprocessing, not yet fitted."""
    columns = columns_in(spectra.x, ranges)
    x, X, ids = spectra.x[columns], spectra.y[np.ix_(rows, columns)], ids_where(spectra.ids, rows)
    preprocessing = Preprocessing(x, np.arange(len(x)), breaks_in(columns), tuple(map(parse_step, preprocess)))
    _require_usable(X, ids)
    if ids:
        _require_usable(preprocessing.fit(X).apply(X), ids, "cannot be preprocessed, being flat")
    return X, ids, preprocessing


def assemble(
    like: Spectra, x: Vector, X: Matrix, ids: Sequence[str], predictors: Sequence[Predictor], notes: Sequence[str]
) -> Model:
    """The model of these predictors, with the check of incoming spectra."""
    tolerated = tolerated_variation(X, [regression for one in predictors for regression in one.regressions])
    # A classifier judges a spectrum by the envelope of each class instead.
    has_classes = any(predictor.classes for predictor in predictors)
    model = Model(
        x=x,
        x_unit=like.x_unit,
        y_kind=like.y_kind,
        predictors=tuple(predictors),
        calibration=X,
        calibration_ids=tuple(ids),
        tolerated_variation=tolerated,
        envelope=None if has_classes else fit_envelope(X, assign_folds(ids, "loo"), tolerated),
        probes=record_probes(predictors, X),
        notes=tuple(notes),
    )
    return model.frozen()


def tolerated_variation(X: Matrix, models: Sequence[Regression]) -> Covariance:
    """White noise too weak to matter, and any baseline or scale that the preprocessing removes."""
    mean, size = X.mean(axis=0), float(np.sqrt(X.var(axis=0).mean()))

    def effect(changes: Matrix) -> Matrix:
        changed = np.vstack([mean, mean + changes])
        predicted = np.column_stack([each.predict(each.preprocessing.apply(changed)) / each.error for each in models])
        return np.asarray(np.abs(predicted[1:] - predicted[0]))

    trial = 1e-3 * size
    noise_effect = rms(effect(np.random.default_rng(0).normal(0, trial, (64, len(mean)))), axis=0).max()
    # Capped for models so poor that nothing harms them.
    noise = min(HARMLESS_ERROR * trial / noise_effect, 0.01 * size)
    shapes = np.vstack([np.vander(np.linspace(-1, 1, len(mean)), 2).T, mean]) * size
    shapes[-1] /= rms(mean) + size
    ignored = effect(shapes).max(axis=1) < 1e-3
    return Covariance(10 * shapes[ignored], np.full(len(mean), noise**2))


def _require_usable(X: Matrix, ids: Sequence[str], fault: str = "have missing or impossible values") -> None:
    if bad := ids_where(ids, ~usable_rows(X)):
        raise DataError(f"the spectra of {listed(bad)} {fault}; remove them, or choose a range that avoids the fault")
