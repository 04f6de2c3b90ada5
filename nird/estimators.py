"""scikit-learn estimators over nird's preprocessing, PLS kernel, selectors and transfers."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, RegressorMixin, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, validate_data

from nird.calibration.regression.model import calibrate, prepare
from nird.calibration.regression.pls import MIN_SAMPLES, MIN_SAMPLES_TO_SEARCH, MOST_FACTORS_SEARCHED
from nird.calibration.regression.selection import FACTORS_PER_SAMPLE, factors_within, select_variables
from nird.calibration.transfer.fit import fit_transfer
from nird.chemometrics.pls import fit_one
from nird.chemometrics.preprocessing import columns_in
from nird.chemometrics.validation import Folding, assign_folds, choose_factors, cross_predict, rms
from nird.data.spectra import Mask, Matrix, References, Spectra, Vector, usable_rows
from nird.errors import DataError, UsageError, unknown
from nird.plugin_api.contracts import Selector, TransferMethod
from nird.plugin_api.options import configure
from nird.plugin_api.registry import Registry


class _Estimator(BaseEstimator):
    def _checked(self, X: ArrayLike) -> Matrix:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False))


class _Supervised(_Estimator):
    def _calibration(self, X: ArrayLike, y: ArrayLike, samples: int, points: int = 1) -> tuple[Matrix, Vector]:
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=samples, ensure_min_features=points)
        return np.asarray(X), check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class Preprocessor(TransformerMixin, _Estimator):
    """Keeps the `ranges` of the axis `x`, in ascending order, and applies steps such as "snv" or "d1:15"."""

    def __init__(
        self, preprocess: Sequence[str] = (), *, x: ArrayLike | None = None, ranges: Sequence[tuple[float, float]] = ()
    ) -> None:
        self.preprocess, self.x, self.ranges = preprocess, x, ranges

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        values = validate_data(self, X, dtype=np.float64, ensure_min_features=2)
        if self.x is None and len(self.ranges):
            raise UsageError("ranges are positions on the axis; give the axis as x")
        x = np.arange(values.shape[1], dtype=np.float64) if self.x is None else np.asarray(self.x, dtype=np.float64)
        spectra, steps = Spectra(x, values), [self.preprocess] if isinstance(self.preprocess, str) else self.preprocess
        kept, _, preprocessing = prepare(spectra, np.ones(len(values), dtype=bool), steps, self.ranges)
        self.columns_, self.preprocessing_ = np.argsort(x)[columns_in(spectra.x, self.ranges)], preprocessing.fit(kept)
        return self

    def transform(self, X: ArrayLike) -> Matrix:
        preprocessed = self._checked(X)[:, self.columns_]
        preprocessed = self.preprocessing_.apply(preprocessed)
        if not (usable := usable_rows(preprocessed)).all():
            raise DataError(f"row {usable.argmin()} of X cannot be preprocessed, being flat")
        return preprocessed

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        return np.asarray(OneToOneFeatureMixin.get_feature_names_out(self, input_features)[self.columns_])


class PLSRegressor(RegressorMixin, _Supervised):
    """Mean-centred PLS1. Without `components`, cross-validation chooses them as `nird.calibrate` does."""

    def __init__(self, components: int | None = None, *, cv: Folding = None, seed: int = 0) -> None:
        self.components, self.cv, self.seed = components, cv, seed

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rows of one group, such as replicates, stay in one fold."""
        X, y = self._calibration(X, y, MIN_SAMPLES)
        most, components, self.rmsecv_ = min(len(y) - 2, X.shape[1]), self.components, None
        if components is None:
            folds = assign_folds(_group_names(groups, y), self.cv, self.seed)
            searched = factors_within(folds, min(most, MOST_FACTORS_SEARCHED))
            self.rmsecv_ = rms(cross_predict(X, y, searched, folds) - y, axis=1)
            components = choose_factors(self.rmsecv_**2, len(y))
        elif not 1 <= components <= most:
            raise UsageError(f"components must be from 1 to {most} with these samples and points; got {components}")
        self.components_, self.coef_ = components, fit_one(X, y, components).coefficients()[0]
        self.intercept_ = float(y.mean() - X.mean(axis=0) @ self.coef_)
        return self

    def predict(self, X: ArrayLike) -> Vector:
        return np.asarray(self._checked(X) @ self.coef_ + self.intercept_)


class VariableSelector(SelectorMixin, _Supervised):
    """Keeps the variables that a registered selector picks, as `nird.calibrate(select=...)` does."""

    def __init__(
        self,
        method: str | None = None,
        options: Mapping[str, Any] | None = None,
        *,
        repeats: int = 1,
        seed: int = 0,
        plugin_dirs: Sequence[str] = (),
    ) -> None:
        self.method, self.options, self.plugin_dirs = method, options, plugin_dirs
        self.repeats, self.seed = repeats, seed

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        X, y = self._calibration(X, y, MIN_SAMPLES_TO_SEARCH, points=2)
        selector = configure(Registry(self.plugin_dirs).get_or_preferred(Selector, self.method), self.options or {})
        most = min(MOST_FACTORS_SEARCHED, X.shape[1], int(FACTORS_PER_SAMPLE * len(y)))
        selection = select_variables(selector, X, y, _group_names(groups, y), most, self.seed, self.repeats)
        self.support_, self.frequency_ = selection.variables, selection.frequency
        return self

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_


class TransferTransformer(OneToOneFeatureMixin, TransformerMixin, _Supervised):
    """A pipeline's first step. It is fitted on the master's spectra, which pass unchanged, and their values.

    `master` and `slave` are the standards, row for row, on the columns of X. `instrument` says whose spectra
    `transform` is given, since nothing in an array does: the slave's are transferred and the master's are not.
    """

    def __init__(
        self,
        master: ArrayLike,
        slave: ArrayLike,
        *,
        instrument: Literal["master", "slave"],
        method: str | None = None,
        options: Mapping[str, Any] | None = None,
        plugin_dirs: Sequence[str] = (),
    ) -> None:
        self.master, self.slave, self.instrument = master, slave, instrument
        self.method, self.options, self.plugin_dirs = method, options, plugin_dirs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        X, y = self._calibration(X, y, MIN_SAMPLES, points=2)
        (master, slave), x, registry = self._standards(X), np.arange(float(X.shape[1])), Registry(self.plugin_dirs)
        name = registry.get_or_preferred(TransferMethod, self.method).name
        # Methods learn from the calibration set, and options are judged by what they do to predictions.
        self.model_ = calibrate(Spectra(x, X), References({"y": y}))
        ids = [f"row {row}" for row in range(len(master))]
        self.transfer_ = fit_transfer(
            self.model_,
            master=Spectra(x, master, ids),
            slave=Spectra(x, slave, ids),
            method=name,
            options=self.options,
            registry=registry,
        )
        spectra, predictions = self.transfer_.apply(self.model_, slave)
        if not np.allclose(predictions, self.model_.predict(spectra), rtol=0, atol=1e-9 * np.ptp(y)):
            raise UsageError(f"{name} corrects predictions here, which a transformer cannot; use nird.fit_transfer")
        return self

    def fit_transform(self, X: ArrayLike, y: ArrayLike) -> Matrix:
        return self.fit(X, y)._checked(X)

    def transform(self, X: ArrayLike) -> Matrix:
        spectra = self._checked(X)
        if self.instrument not in ("master", "slave"):
            raise UsageError(unknown("instrument", str(self.instrument), ("master", "slave")))
        return spectra if self.instrument == "master" else np.array(self.transfer_.apply(self.model_, spectra).spectra)

    def _standards(self, X: Matrix) -> tuple[Matrix, Matrix]:
        master, slave = (check_array(each, dtype=np.float64) for each in (self.master, self.slave))
        if master.shape != slave.shape or master.shape[1] != X.shape[1]:
            raise DataError(
                f"the standards must pair row for row and have the {X.shape[1]} columns of X;"
                f" the master's have shape {master.shape} and the slave's {slave.shape}"
            )
        return master, slave


def _group_names(groups: ArrayLike | None, y: Vector) -> list[str]:
    check_consistent_length(groups, y)
    names = [str(each) for each in (np.arange(1, len(y) + 1) if groups is None else np.asarray(groups))]
    if len(set(names)) < 2:
        raise DataError("cross-validation needs at least 2 groups; got 1")
    return names
