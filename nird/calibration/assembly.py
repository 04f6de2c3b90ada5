"""What building any model takes: the calibration set going in, and the checks around the predictors coming out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nird.chemometrics.envelope import fit_envelope
from nird.chemometrics.nuisance import Covariance
from nird.chemometrics.preprocessing import Preprocessing, breaks_in, columns_in, parse_step
from nird.chemometrics.validation import assign_folds, rms
from nird.data.pairing import reference_texts
from nird.data.replicates import Family, Repeats, copies_among, merged, replicates_by_spectra, replicates_by_values
from nird.data.spectra import Mask, Matrix, References, Spectra, Vector, ids_where, rows_by_id, usable_rows
from nird.errors import DataError, UsageError, listed
from nird.model.model import Model, record_probes
from nird.model.pls import PlsRegression
from nird.model.predictors import Predictor, Regression

# Noise is tolerated while its effect on every prediction is under this share of the model's error.
TOLERATED_ERROR = 0.5
# It is never more than this share of the spectra's spread, even for a model so poor that no noise makes it worse.
MOST_TOLERATED_NOISE = 0.01
# A baseline or a scale counts as removed if it moves every prediction by less than this share of the error.
NEGLIGIBLE_EFFECT = 1e-3
_NOISE_TRIALS = 64


class Samples(NamedTuple):
    """The calibration spectra on the model's axis. Rows of one group stay in one fold, and so do a sample's."""

    spectra: Matrix  # (rows, points)
    ids: list[str]
    names: list[str]  # one for all the IDs of a sample
    groups: list[str]

    def where(self, rows: Mask) -> "Samples":
        """Only these rows."""
        return Samples(
            spectra=self.spectra[rows],
            ids=ids_where(self.ids, rows),
            names=ids_where(self.names, rows),
            groups=ids_where(self.groups, rows),
        )


def gather_samples(X: Matrix, ids: list[str], groups: list[str], replicates: list[Family]) -> tuple[Samples, list[str]]:
    """The rows, with copies and the named `replicates` joined into one sample and one group, and notes on that."""
    repeats = Repeats(copies_among(ids, X), replicates)
    names = repeats.samples(ids)
    groups_of_samples = ([groups[row] for row in rows] for rows in rows_by_id(names).values())
    samples = Samples(spectra=X, ids=ids, names=names, groups=merged(groups, groups_of_samples))
    return samples, repeats.notes("share a fold")


def calibration_values(model: Model) -> Matrix:
    """The reference values that the model holds, NaN where none. Shape (calibration spectra, properties)."""
    values = np.full((len(model.calibration_ids), len(model.properties)), np.nan)
    for index, regression in enumerate(model.properties):
        if isinstance(regression, PlsRegression) and not model.classes:
            values[:, index] = regression.reference
    return values


def sample_names(model: Model) -> list[str]:
    """For each of the model's calibration spectra, one name for all the IDs of its sample."""
    ids = model.calibration_ids
    if model.classes:
        replicates = replicates_by_spectra(ids, model.calibration)
    else:
        replicates = replicates_by_values(ids, calibration_values(model))
    return Repeats(copies_among(ids, model.calibration), replicates).samples(ids)


def require_seed(seed: int) -> None:
    """Raise `UsageError` for a seed that NumPy's generators do not take."""
    if seed < 0:
        raise UsageError(f"seed must be 0 or more; got {seed}")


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
    x = spectra.x[columns]
    X = spectra.y[np.ix_(rows, columns)]
    ids = ids_where(spectra.ids, rows)
    steps = tuple(parse_step(text) for text in preprocess)
    preprocessing = Preprocessing(x, np.arange(len(x)), breaks_in(columns), steps)
    _require_usable(X, ids, "have missing or impossible values")
    if ids:
        _require_usable(preprocessing.fit(X).apply(X), ids, "cannot be preprocessed, being flat")
    return X, ids, preprocessing


def assemble(
    like: Spectra, x: Vector, samples: Samples, predictors: Sequence[Predictor], notes: Sequence[str]
) -> Model:
    """The model of these predictors and the calibration `samples` on the axis `x`, in the units of `like`."""
    X = samples.spectra
    regressions = [regression for predictor in predictors for regression in predictor.regressions]
    tolerated = tolerated_variation(X, regressions)
    # A classifier judges a spectrum by the envelope of each class instead.
    has_classes = any(predictor.classes for predictor in predictors)
    model = Model(
        x=x,
        x_unit=like.x_unit,
        y_kind=like.y_kind,
        predictors=tuple(predictors),
        calibration=X,
        calibration_ids=tuple(samples.ids),
        tolerated_variation=tolerated,
        envelope=None if has_classes else fit_envelope(X, assign_folds(samples.names, "loo"), tolerated),
        probes=record_probes(predictors, X),
        notes=tuple(notes),
    )
    return model.frozen()


def tolerated_variation(X: Matrix, regressions: Sequence[Regression]) -> Covariance:
    """White noise too weak to matter, and any baseline or scale that the preprocessing removes."""
    mean = X.mean(axis=0)
    points = len(mean)
    spread = float(np.sqrt(X.var(axis=0).mean()))

    # Step 1: try faint noise, and scale it until the most sensitive prediction moves as far as is tolerated.
    trial_sd = 1e-3 * spread
    trial_noise = np.random.default_rng(0).normal(0, trial_sd, (_NOISE_TRIALS, points))
    trial_effect = rms(_effects(trial_noise, mean, regressions), axis=0).max()
    noise_sd = min(TOLERATED_ERROR * trial_sd / trial_effect, MOST_TOLERATED_NOISE * spread)

    # Step 2: try a slope, an offset and a scale. Those that move no prediction may be ten times the spread.
    slope_and_offset = np.vander(np.linspace(-1, 1, points), 2).T
    shapes = np.vstack([slope_and_offset, mean]) * spread
    shapes[-1] /= rms(mean) + spread
    removed = _effects(shapes, mean, regressions).max(axis=1) < NEGLIGIBLE_EFFECT
    return Covariance(10 * shapes[removed], np.full(points, noise_sd**2))


def _effects(changes: Matrix, spectrum: Vector, regressions: Sequence[Regression]) -> Matrix:
    """How far each change to the spectrum moves each prediction, in units of its error."""
    spectra = np.vstack([spectrum, spectrum + changes])
    predicted = np.column_stack(
        [regression.predict(regression.preprocessing.apply(spectra)) / regression.error for regression in regressions]
    )
    return np.asarray(np.abs(predicted[1:] - predicted[0]))


def _require_usable(X: Matrix, ids: Sequence[str], fault: str) -> None:
    faulty = ids_where(ids, ~usable_rows(X))
    if faulty:
        raise DataError(
            f"the spectra of {listed(faulty)} {fault}; remove them, or choose a range that avoids the fault"
        )
