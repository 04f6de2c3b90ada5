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

# The lead that the best class needs: odds of three to one, and a quarter on the scale from -1 to 1.
_LOGISTIC_DEAD_ZONE = float(np.log(3))
_PLSDA_DEAD_ZONE = 0.25


class Linear(NamedTuple):
    """A trained classifier."""

    weights: Matrix  # (classes, features)
    intercepts: Vector
    dead_zone: float  # it declines unless the best score leads by this much
    kept: Mask  # the features that survived pruning
    corrections: int = 0
    converged: bool = True

    def scores(self, features: Matrix) -> Matrix:
        """Shape (samples, classes)."""
        return features @ self.weights.T + self.intercepts


def logistic(X: Matrix, labels: Indices, strength: float) -> Linear:
    """Logistic regression. `strength` is scikit-learn's C, so more means a weaker penalty."""
    # The penalty is the same in any rotation, and the solver is far quicker in few, uncorrelated directions.
    _, basis = principal_axes(X)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fit = LogisticRegression(C=strength, max_iter=100).fit(X @ basis.T, labels)
    weights, intercepts = _for_every_class(fit.coef_ @ basis, fit.intercept_)
    return Linear(weights, intercepts, dead_zone=_LOGISTIC_DEAD_ZONE, kept=np.ones(X.shape[1], dtype=bool))


def plsda(X: Matrix, labels: Indices, factors: float) -> Linear:
    """PLS1 on each class's indicator, coded -1 and 1."""
    fits = [fit_one(X, np.where(members, 1.0, -1.0), int(factors)) for members in _memberships(labels)]
    coefficients = np.vstack([fit.coefficients() for fit in fits])
    y_means = np.concatenate([fit.y_means for fit in fits])
    weights, intercepts = _for_every_class(coefficients, y_means - coefficients @ X.mean(axis=0))
    lead = _required_lead(_PLSDA_DEAD_ZONE, len(fits))
    return Linear(weights, intercepts, dead_zone=lead, kept=np.ones(X.shape[1], dtype=bool))


def tlu(X: Matrix, labels: Indices, dead_zone: float) -> Linear:
    """A threshold logic unit for each class against the rest."""
    trained = [threshold_units.train_and_prune(X, members) for members in _memberships(labels)]
    units = [unit for unit, _ in trained]
    weights, intercepts = _for_every_class(
        np.array([unit.weights for unit in units]), np.array([unit.intercept for unit in units])
    )
    return Linear(
        weights=weights,
        intercepts=intercepts,
        dead_zone=_required_lead(dead_zone, len(units)),
        kept=np.any([kept for _, kept in trained], axis=0),
        corrections=sum(unit.corrections for unit in units),
        converged=all(unit.converged for unit in units),
    )


def _log_loss(scores: Matrix, labels: Indices) -> float:
    true_scores = scores[np.arange(len(labels)), labels]
    return float((np.logaddexp.reduce(scores, axis=1) - true_scores).sum())


def _squared_shortfall(scores: Matrix, labels: Indices) -> float:
    """How far each score falls short of 1 for the true class, and of -1 for the others."""
    signs = np.where(np.arange(scores.shape[1]) == labels[:, None], 1, -1)
    shortfalls = np.maximum(1 - signs * scores, 0)
    return float(np.square(shortfalls).sum())


class Method(NamedTuple):
    """A way to train a classifier, and how its one parameter is chosen."""

    train: Callable[[Matrix, Indices, float], Linear]
    loss: Callable[[Matrix, Indices], float]  # of held-out scores, given the true labels
    parameter: str  # its name as an option
    values: tuple[float, ...]  # to cross-validate


METHODS = {
    "logistic": Method(logistic, _log_loss, "C", (3, 10, 30, 300, 10_000)),
    "plsda": Method(plsda, _squared_shortfall, "components", (1, 2, 3, 4, 6, 8, 12, 16)),
    "tlu": Method(tlu, _squared_shortfall, "dead_zone", (1,)),
}


def _memberships(labels: Indices) -> list[Mask]:
    """The members of each class that needs a score of its own: of two classes, only the second does."""
    classes = labels.max() + 1
    if classes <= 2:
        return [labels == 1]
    return [labels == label for label in range(classes)]


def _required_lead(margin: float, scores: int) -> float:
    """A lone score is compared with 0. Among several, the best is a margin above 0 and the next a margin below."""
    return margin * min(2, scores)


def _for_every_class(weights: Matrix, intercepts: Vector) -> tuple[Matrix, Vector]:
    """Two classes need one score; the first class gets 0."""
    if len(weights) > 1:
        return weights, intercepts
    return np.vstack([np.zeros_like(weights), weights]), np.concatenate([[0], intercepts])
