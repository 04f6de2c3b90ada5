"""Linear classifiers. Each gives a score to each class; the highest is the best guess."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from nird.chemometrics import threshold_units
from nird.chemometrics.components import principal_axes
from nird.chemometrics.pls import fit_one
from nird.data.spectra import Indices, Mask, Matrix, Vector


class Linear(NamedTuple):
    weights: Matrix  # (classes, features)
    intercepts: Vector
    dead_zone: float  # it declines unless the best score leads by this much
    kept: Mask  # the features that survived pruning
    corrections: int = 0
    converged: bool = True

    def scores(self, features: Matrix) -> Matrix:
        return features @ self.weights.T + self.intercepts


def logistic(X: Matrix, labels: Indices, strength: float) -> Linear:
    # The penalty is the same in any rotation, and the solver is far quicker in few, uncorrelated directions.
    basis = principal_axes(X)[1]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fit = LogisticRegression(C=strength, max_iter=100).fit(X @ basis.T, labels)
    # Odds of three to one.
    return Linear(
        *_for_each_class(fit.coef_ @ basis, fit.intercept_), float(np.log(3)), np.ones(X.shape[1], dtype=bool)
    )


def plsda(X: Matrix, labels: Indices, factors: float) -> Linear:
    """PLS1 on each class's indicator, coded -1 and 1."""
    fits = [fit_one(X, np.where(member, 1.0, -1.0), int(factors)) for member in _members(labels)]
    weights = np.vstack([each.coefficients() for each in fits])
    intercepts = np.concatenate([each.y_means for each in fits]) - weights @ X.mean(axis=0)
    return Linear(*_for_each_class(weights, intercepts), 0.25 * min(2, len(fits)), np.ones(X.shape[1], dtype=bool))


def tlu(X: Matrix, labels: Indices, dead_zone: float) -> Linear:
    """A threshold logic unit for each class against the rest."""
    units, kept = zip(*(threshold_units.train_and_prune(X, member) for member in _members(labels)), strict=True)
    weights, intercepts, corrections, converged = map(np.array, zip(*units, strict=True))
    lead = dead_zone * min(2, len(units))
    return Linear(
        *_for_each_class(weights, intercepts), lead, np.any(kept, axis=0), int(corrections.sum()), bool(converged.all())
    )


def _log_loss(scores: Matrix, labels: Indices) -> float:
    return float((np.logaddexp.reduce(scores, axis=1) - scores[np.arange(len(labels)), labels]).sum())


def _squared_shortfall(scores: Matrix, labels: Indices) -> float:
    """How far each score falls short of 1 for the true class, and of -1 for the others."""
    signs = np.where(np.arange(scores.shape[1]) == labels[:, None], 1, -1)
    return float(np.square(np.maximum(1 - signs * scores, 0)).sum())


class Method(NamedTuple):
    train: Callable[[Matrix, Indices, float], Linear]
    loss: Callable[[Matrix, Indices], float]
    parameter: str
    values: tuple[float, ...]


METHODS = {
    "logistic": Method(logistic, _log_loss, "C", (3, 10, 30, 300, 10_000)),
    "plsda": Method(plsda, _squared_shortfall, "components", (1, 2, 3, 4, 6, 8, 12, 16)),
    "tlu": Method(tlu, _squared_shortfall, "dead_zone", (1,)),
}


def _members(labels: Indices) -> list[Mask]:
    classes = labels.max() + 1
    return [labels == label for label in (range(classes) if classes > 2 else [1])]


def _for_each_class(weights: Matrix, intercepts: Vector) -> tuple[Matrix, Vector]:
    """Two classes need one score; the first class gets 0."""
    if len(weights) > 1:
        return weights, intercepts
    return np.vstack([np.zeros_like(weights), weights]), np.concatenate([[0], intercepts])
