"""The self-test on loading: a model or transfer must still compute what it did when it was made."""

import numpy as np

from nird.errors import DataError
from nird.model.classifier import Classifier
from nird.model.model import Model, probe
from nird.model.predictors import self_test_tolerances
from nird.model.transfer import Transfer

FAILED = "it no longer predicts what it did when it was made: a plugin or a library has changed"
# For a classifier whose scores were not recorded. With fewer clear cases, chance alone could fail it.
FEWEST_CLEAR_CASES = 10
MOST_CLEAR_CASES = 50


def self_test_model(model: Model) -> None:
    """Raise `DataError` unless every predictor repeats its probes."""
    now = probe(model.predictors, model.probes.spectra)
    recorded = model.probes.predictions
    unrecorded = np.isnan(recorded)
    expected = np.where(unrecorded, now.values, recorded)
    if not (np.abs(now.values - expected) <= now.tolerances).all():
        raise DataError(FAILED)
    if unrecorded.any():
        for predictor in model.predictors:
            if isinstance(predictor, Classifier):
                _require_known_classes(predictor, model)


def self_test_transfer(transfer: Transfer, model: Model) -> None:
    """Raise `DataError` unless the transfer's plugin repeats its probes."""
    now = transfer.apply(model, transfer.probes.spectra).predictions
    tolerances = self_test_tolerances(transfer.probes.predictions, model.errors)
    if not (np.abs(now - transfer.probes.predictions) <= tolerances).all():
        raise DataError(FAILED)


def _require_known_classes(classifier: Classifier, model: Model) -> None:
    """Format 1 recorded no scores. What a classifier got right in cross-validation, it must mostly get right now."""
    clear = (classifier.labels >= 0) & (classifier.cross_validated == classifier.labels) & ~classifier.declined
    rows = np.flatnonzero(clear)
    if len(rows) < FEWEST_CLEAR_CASES:
        return
    rows = rows[:: 1 + len(rows) // MOST_CLEAR_CASES]
    scores = classifier.scores(classifier.preprocessing.apply(model.calibration[rows]))
    if np.mean(scores.argmax(axis=1) == classifier.labels[rows]) <= 0.5:
        raise DataError(FAILED)
