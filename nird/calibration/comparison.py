"""Comparing transfer methods with each other, and with no transfer."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from nird.calibration.search import HeldOut, search, standard_errors
from nird.chemometrics.nuisance import difference_covariance
from nird.chemometrics.validation import rms
from nird.model import Model
from nird.options import options_of
from nird.plugin import Arrays, Standards, TransferMethod
from nird.spectra import Vector
from nird.transfer import Trial, apply_method, fit_method

# Few standards rank methods poorly, so `auto` keeps this one unless another wins clearly: by this many standard
# errors, and by this ratio of expected errors.
FAVOURITE = "wiener"
CLEAR_WIN, WINNING_RATIO = 2.5, 0.9
# A method is clearly worse than none at this ratio of expected errors.
HARMFUL_RATIO = 1.25
_NOISY_COPIES = 100


class Candidate(NamedTuple):
    """A method at its best options, fitted to all the standards."""

    held_out: HeldOut
    fitted: Arrays
    noise: Vector

    @property
    def name(self) -> str:
        return self.held_out.method.name

    @property
    def expected_error(self) -> Vector:
        """For each property, the master's error and the transfer's together, in units of the master's."""
        return np.asarray(np.sqrt(1 + self.held_out.losses.mean(axis=0)))

    def trial(self) -> Trial:
        return Trial(
            self.name, options_of(self.held_out.method), rms(self.held_out.errors, axis=0), self.noise
        )


def try_method(
    method: type[TransferMethod], options: Mapping[str, Any], standards: Standards, model: Model
) -> Candidate:
    held_out = search(method, options, standards, model)
    fitted = fit_method(held_out.method, standards, model)
    random = np.random.default_rng(0)
    spectra = standards.slave[np.arange(_NOISY_COPIES) % len(standards)]
    noise = random.normal(size=spectra.shape) * np.sqrt(
        difference_covariance(standards.master - standards.slave).floor
    )
    clean, noisy = (
        apply_method(held_out.method, fitted, model, each).predictions for each in (spectra, spectra + noise)
    )
    return Candidate(held_out, fitted, rms(noisy - clean, axis=0))


def harm(candidate: Candidate, none: Candidate, model: Model) -> str | None:
    """Why the candidate should not be used, if it is clearly worse than no transfer."""
    ours, theirs = candidate.trial(), none.trial()
    worse = candidate.expected_error > HARMFUL_RATIO * none.expected_error
    for index in np.flatnonzero(worse).tolist():
        return (
            f"{ours.method} is worse than no transfer: its error in {model.names[index]} on held-out standards is"
            f" {ours.errors[index]:.3g}, against {theirs.errors[index]:.3g}"
        )
    return None


def winner(candidates: Sequence[Candidate]) -> Candidate:
    """The favourite, unless the best of the others beats it clearly."""
    best = min(candidates, key=lambda each: float(np.log(each.expected_error).mean()))
    favourite = next((each for each in candidates if each.name == FAVOURITE), best)
    # Roots, so that one extreme standard cannot decide.
    gains = (np.sqrt(favourite.held_out.losses) - np.sqrt(best.held_out.losses)) / favourite.expected_error
    ratio = np.exp(np.log(best.expected_error / favourite.expected_error).mean())
    return best if ratio < WINNING_RATIO and standard_errors(gains.mean(axis=1)) > CLEAR_WIN else favourite
