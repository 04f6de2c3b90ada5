"""scikit-learn estimators over nird's preprocessing, PLS kernel, selectors and transfers."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, RegressorMixin, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, validate_data

from nird.calibration.assembly import prepare, require_seed
from nird.calibration.regression.model import calibrate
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
    def _checked_input(self, X: ArrayLike) -> Matrix:
        check_is_fitted(self)
        return np.asarray(validate_data(self, X, dtype=np.float64, reset=False))


class _Supervised(_Estimator):
    def _checked_calibration(
        self, X: ArrayLike, y: ArrayLike, min_samples: int, min_points: int = 1
    ) -> tuple[Matrix, Vector]:
        X, y = validate_data(
            self, X, y, dtype=np.float64, ensure_min_samples=min_samples, ensure_min_features=min_points
        )
        return np.asarray(X), check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class Preprocessor(TransformerMixin, _Estimator):
    """Keep ranges of the axis, in ascending order, and apply preprocessing steps.

    Parameters
    ----------
    preprocess : list of str, optional
        Steps such as "snv", "msc" or "d1:15", applied in order after the ranges are cut.
    x : array-like of shape (points,), optional
        The position of each column. By default the columns are evenly spaced.
    ranges : list of (low, high), optional
        The parts of `x` to keep, ends included. By default, all of it.

    Attributes
    ----------
    columns_ : ndarray of shape (kept points,)
        The columns of X that are kept, in the order of the output.
    preprocessing_ : object
        The steps, with what they learnt from the calibration spectra.
    """

    def __init__(
        self, preprocess: Sequence[str] = (), *, x: ArrayLike | None = None, ranges: Sequence[tuple[float, float]] = ()
    ) -> None:
        self.preprocess = preprocess
        self.x = x
        self.ranges = ranges

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn what the steps need from spectra `X` of shape (samples, points). `y` is ignored."""
        values = validate_data(self, X, dtype=np.float64, ensure_min_features=2)
        if self.x is None and len(self.ranges):
            raise UsageError("ranges are positions on the axis; give the axis as x")
        x = np.arange(values.shape[1], dtype=np.float64) if self.x is None else np.asarray(self.x, dtype=np.float64)
        spectra = Spectra(x, values)
        steps = [self.preprocess] if isinstance(self.preprocess, str) else self.preprocess
        every_row = np.ones(len(values), dtype=bool)
        kept, _, preprocessing = prepare(spectra, every_row, steps, self.ranges)
        self.columns_ = np.argsort(x)[columns_in(spectra.x, self.ranges)]
        self.preprocessing_ = preprocessing.fit(kept)
        return self

    def transform(self, X: ArrayLike) -> Matrix:
        """Preprocess spectra `X` of shape (samples, points), giving shape (samples, kept points)."""
        kept = self._checked_input(X)[:, self.columns_]
        preprocessed = self.preprocessing_.apply(kept)
        usable = usable_rows(preprocessed)
        if not usable.all():
            raise DataError(f"row {usable.argmin()} of X cannot be preprocessed, being flat")
        return preprocessed

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """The names of the kept columns, from `input_features` or else from those seen in `fit`."""
        return np.asarray(OneToOneFeatureMixin.get_feature_names_out(self, input_features)[self.columns_])


class PLSRegressor(RegressorMixin, _Supervised):
    """PLS regression of one property, mean-centred and not scaled.

    Parameters
    ----------
    components : int, optional
        The number of factors. By default cross-validation chooses, as in `nird.calibrate`.
    cv : "loo" or int, optional
        Leave-one-out, or the number of folds. By default leave-one-out up to 50 samples, then 10 folds.
    seed : int, default 0
        Seeds the folds; 0 or more.

    Attributes
    ----------
    coef_ : ndarray of shape (points,)
        A prediction is `X @ coef_ + intercept_`.
    intercept_ : float
    components_ : int
        The number of factors, as given or chosen.
    rmsecv_ : ndarray of shape (factors tried,), or None
        The cross-validated error with 1, 2, ... factors. None if `components` was given.
    """

    def __init__(self, components: int | None = None, *, cv: Folding = None, seed: int = 0) -> None:
        self.components = components
        self.cv = cv
        self.seed = seed

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit the regression.

        Parameters
        ----------
        X : array-like of shape (samples, points)
            The spectra; at least 4.
        y : array-like of shape (samples,)
            Their reference values.
        groups : array-like of shape (samples,), optional
            Rows of one group, such as replicates, stay in one fold.
        """
        require_seed(self.seed)
        X, y = self._checked_calibration(X, y, MIN_SAMPLES)
        most = min(len(y) - 2, X.shape[1])
        components = self.components
        self.rmsecv_ = None
        if components is None:
            folds = assign_folds(_group_names(groups, y), self.cv, self.seed)
            factors_tried = factors_within(folds, min(most, MOST_FACTORS_SEARCHED))
            self.rmsecv_ = rms(cross_predict(X, y, factors_tried, folds) - y, axis=1)
            components = choose_factors(self.rmsecv_**2, len(y))
        elif not 1 <= components <= most:
            raise UsageError(f"components must be from 1 to {most} with these samples and points; got {components}")
        self.components_ = components
        self.coef_ = fit_one(X, y, components).coefficients()[0]
        self.intercept_ = float(y.mean() - X.mean(axis=0) @ self.coef_)
        return self

    def predict(self, X: ArrayLike) -> Vector:
        """An unchecked number for each row of `X`, which has shape (samples, points)."""
        return np.asarray(self._checked_input(X) @ self.coef_ + self.intercept_)


class VariableSelector(SelectorMixin, _Supervised):
    """Keep the variables that a registered selector picks, as `nird.calibrate(select=...)` does.

    Parameters
    ----------
    method : str, optional
        The selector's name, such as "cars". By default "vpsai".
    options : dict, optional
        The selector's options, by name.
    repeats : int, default 1
        How often to run it. The subset with the least RMSECV is kept.
    seed : int, default 0
        Seeds the folds and the selection; 0 or more.
    plugin_dirs : list of str, optional
        Folders of further plugins.

    Attributes
    ----------
    support_ : booleans of shape (points,)
        The variables that are kept.
    frequency_ : ndarray of shape (points,)
        The share of the runs that picked each variable.
    """

    def __init__(
        self,
        method: str | None = None,
        options: Mapping[str, Any] | None = None,
        *,
        repeats: int = 1,
        seed: int = 0,
        plugin_dirs: Sequence[str] = (),
    ) -> None:
        self.method = method
        self.options = options
        self.repeats = repeats
        self.seed = seed
        self.plugin_dirs = plugin_dirs

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Select the variables.

        Parameters
        ----------
        X : array-like of shape (samples, points)
            The preprocessed spectra; at least 10.
        y : array-like of shape (samples,)
            Their reference values.
        groups : array-like of shape (samples,), optional
            Rows of one group, such as replicates, stay in one fold.
        """
        require_seed(self.seed)
        X, y = self._checked_calibration(X, y, MIN_SAMPLES_TO_SEARCH, min_points=2)
        method = Registry(self.plugin_dirs).get_or_preferred(Selector, self.method)
        selector = configure(method, self.options or {})
        most_factors = min(MOST_FACTORS_SEARCHED, X.shape[1], int(FACTORS_PER_SAMPLE * len(y)))
        selection = select_variables(selector, X, y, _group_names(groups, y), most_factors, self.seed, self.repeats)
        self.support_ = selection.variables
        self.frequency_ = selection.frequency
        return self

    def _get_support_mask(self) -> Mask:
        check_is_fitted(self)
        return self.support_


class TransferTransformer(OneToOneFeatureMixin, TransformerMixin, _Supervised):
    """Turn a slave's spectra into the master's, as the first step of a pipeline.

    Parameters
    ----------
    master, slave : array-like of shape (standards, points)
        Each instrument's raw scans of the standards, row for row, on the columns of X.
    instrument : {"master", "slave"}
        Whose spectra `transform` is given, since nothing in an array says so. The slave's are transferred and the
        master's are not. Changing it needs no new fit.
    method : str, optional
        The name of a transfer method that changes spectra. By default "wiener".
    options : dict, optional
        The method's options. Those left unset are cross-validated on the standards.
    plugin_dirs : list of str, optional
        Folders of further plugins.

    Attributes
    ----------
    transfer_ : nird.Transfer
        The fitted transfer.
    model_ : nird.Model
        The PLS model of X and y by which its options were judged.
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
        self.master = master
        self.slave = slave
        self.instrument = instrument
        self.method = method
        self.options = options
        self.plugin_dirs = plugin_dirs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the transfer.

        Parameters
        ----------
        X : array-like of shape (samples, points)
            The master's calibration spectra.
        y : array-like of shape (samples,)
            Their reference values.
        """
        X, y = self._checked_calibration(X, y, MIN_SAMPLES, min_points=2)
        master, slave = self._standards(X)
        x = np.arange(float(X.shape[1]))
        registry = Registry(self.plugin_dirs)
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
        """Do `fit`, and return `X` unchanged, since it is the master's."""
        self.fit(X, y)
        return self._checked_input(X)

    def transform(self, X: ArrayLike) -> Matrix:
        """Spectra `X` of shape (samples, points) from `instrument`, as the master would have measured them."""
        spectra = self._checked_input(X)
        if self.instrument == "master":
            return spectra
        if self.instrument != "slave":
            raise UsageError(unknown("instrument", str(self.instrument), ("master", "slave")))
        return np.array(self.transfer_.apply(self.model_, spectra).spectra)

    def _standards(self, X: Matrix) -> tuple[Matrix, Matrix]:
        master = check_array(self.master, dtype=np.float64)
        slave = check_array(self.slave, dtype=np.float64)
        if master.shape != slave.shape or master.shape[1] != X.shape[1]:
            raise DataError(
                f"the standards must pair row for row and have the {X.shape[1]} columns of X;"
                f" the master's have shape {master.shape} and the slave's {slave.shape}"
            )
        return master, slave


def _group_names(groups: ArrayLike | None, y: Vector) -> list[str]:
    check_consistent_length(groups, y)
    labels = np.arange(1, len(y) + 1) if groups is None else np.asarray(groups)
    names = [str(label) for label in labels]
    if len(set(names)) < 2:
        raise DataError("cross-validation needs at least 2 groups; got 1")
    return names
