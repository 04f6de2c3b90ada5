"""Building a model from the master's spectra and reference values."""

from collections.abc import Sequence

import numpy as np

from nird.calibration.pairing import reference_values, require_column
from nird.chemometrics.diagnostics import factor_space, half_width, limits_of
from nird.chemometrics.envelope import fit_envelope
from nird.chemometrics.nuisance import Covariance
from nird.chemometrics.pls import fit_one
from nird.chemometrics.preprocessing import Preprocessing, breaks_in, columns_in, parse_step
from nird.chemometrics.validation import Folding, assign_folds, choose_factors, cross_predict_spectra, rms
from nird.errors import DataError, UsageError, about, listed
from nird.model import Model, PropertyModel
from nird.records import Probes, frozen
from nird.spectra import Matrix, References, Spectra, Vector, ids_where, usable_rows

MIN_SAMPLES = 4
MOST_FACTORS_SEARCHED = 20
# Noise is harmless while its effect on every prediction is under this share of RMSECV.
HARMLESS_ERROR = 0.5


def calibrate(
    spectra: Spectra,
    references: References,
    *,
    properties: Sequence[str] = (),
    components: int | None = None,
    preprocess: Sequence[str] = (),
    ranges: Sequence[tuple[float, float]] = (),
    cv: Folding = None,
    seed: int = 0,
) -> Model:
    """A PLS1 model for each property: every numeric reference column, unless some are named."""
    names = list(dict.fromkeys(require_column(name, references) for name in properties or references.values))
    if not names:
        raise DataError("the reference file has no column of numbers")
    values, notes = reference_values(spectra, references, names)
    rows = np.asarray(np.isfinite(values).any(axis=1))
    columns = columns_in(spectra.x, ranges)
    x, X, ids = spectra.x[columns], spectra.y[np.ix_(rows, columns)], ids_where(spectra.ids, rows)
    preprocessing = Preprocessing(x, np.arange(len(x)), breaks_in(columns), tuple(map(parse_step, preprocess)))
    _require_usable(X, ids)
    if ids:
        _require_usable(preprocessing.fit(X).apply(X), ids, "cannot be preprocessed, being flat")
    models = []
    for name, y in zip(names, values[rows].T, strict=True):
        with about(name):
            unit = references.units.get(name, "")
            models.append(_fit_property(name, unit, X, y, ids, preprocessing, components, cv, seed))
    return assemble(spectra, X, ids, models, notes)


def assemble(
    like: Spectra, X: Matrix, ids: Sequence[str], models: Sequence[PropertyModel], notes: Sequence[str]
) -> Model:
    """The model of these properties, with the checks of incoming spectra."""
    harmless = _harmless(X, models)
    probes = X[:3]
    model = Model(
        x=models[0].preprocessing.x,
        x_unit=like.x_unit,
        y_kind=like.y_kind,
        properties=tuple(models),
        calibration=X,
        calibration_ids=tuple(ids),
        harmless=harmless,
        envelope=fit_envelope(X, assign_folds(ids, "loo"), harmless),
        probes=Probes(probes, np.column_stack([each.predict(each.preprocessing.apply(probes)) for each in models])),
        notes=tuple(notes),
    )
    return frozen(model)


def _harmless(X: Matrix, models: Sequence[PropertyModel]) -> Covariance:
    """White noise too weak to matter, and any baseline or scale that the preprocessing removes."""
    mean, size = X.mean(axis=0), float(np.sqrt(X.var(axis=0).mean()))

    def effect(changes: Matrix) -> Matrix:
        changed = np.vstack([mean, mean + changes])
        predicted = np.column_stack([each.predict(each.preprocessing.apply(changed)) / each.rmsecv for each in models])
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


def _fit_property(
    name: str,
    unit: str,
    spectra: Matrix,
    reference: Vector,
    ids: Sequence[str],
    preprocessing: Preprocessing,
    components: int | None,
    cv: Folding,
    seed: int,
) -> PropertyModel:
    known = np.isfinite(reference)
    spectra, y, groups = spectra[known], reference[known], ids_where(ids, known)
    samples = len(set(groups))
    if samples < MIN_SAMPLES:
        raise DataError(f"a model needs at least {MIN_SAMPLES} samples with a reference value; got {samples}")
    if np.ptp(y) == 0:
        raise DataError(
            f"every reference value is {y[0]:g}, so there is nothing to model; leave it out with --property"
        )
    folds = assign_folds(groups, cv, seed)
    most = min(len(y) - np.bincount(folds).max() - 1, samples - 2, len(preprocessing.x))
    if components is not None and not 1 <= components <= most:
        error = UsageError if components < 1 else DataError
        raise error(f"components must be from 1 to {most} with these samples, points and folds; got {components}")
    searched = components or max(1, min(most, MOST_FACTORS_SEARCHED))
    cross_validated = cross_predict_spectra(spectra, y, preprocessing, searched, folds)
    rmsecv = rms(cross_validated - y, axis=1)
    components = components or choose_factors(rmsecv**2, len(y))

    preprocessing = preprocessing.fit(spectra)
    X = preprocessing.apply(spectra)
    fit = fit_one(X, y, components)
    rank = np.count_nonzero(fit.scores[0].any(axis=1))
    if rank < components:
        raise DataError(f"the spectra support only {rank} factors, not {components}; are they copies of each other?")

    def by_spectrum(values: Vector) -> Vector:
        spread = np.full(len(known), np.nan)
        spread[known] = values
        return spread

    space = factor_space(X - X.mean(axis=0), fit)
    return PropertyModel(
        name=name,
        unit=unit,
        preprocessing=preprocessing,
        centre=X.mean(axis=0),
        coefficients=fit.coefficients()[0],
        intercept=float(y.mean()),
        components=components,
        cv="loo" if folds.max() + 1 == samples else f"{folds.max() + 1}-fold",
        rmsecv_by_components=rmsecv,
        reference=reference,
        fitted=by_spectrum(fit.predictions()[0, -1]),
        cross_validated=by_spectrum(cross_validated[components - 1]),
        space=space,
        limits=limits_of(space, X, y, assign_folds(groups, "loo")),
        half_width=half_width(rmsecv[components - 1] ** 2, len(y) - components - 1),
    )
