"""Comparing transfer methods with each other, and with no transfer."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from nird.calibration.transfer.cross_validation import HeldOut, fit_method, search, standard_errors
from nird.chemometrics.nuisance import roughness
from nird.chemometrics.validation import rms
from nird.data.spectra import Vector
from nird.errors import PluginError
from nird.model.model import Model
from nird.model.slave import Trial
from nird.model.transfer import Arrays, apply_method
from nird.plugin_api.contracts import Standards, TransferMethod, is_preferred
from nird.plugin_api.options import options_of

# Few standards rank methods poorly, so `auto` keeps the preferred one unless another wins clearly: at this level of a
# paired t test, and by this ratio of expected errors.
WINNING_LEVEL, WINNING_RATIO = 0.995, 0.9
# A method is clearly worse than none at this ratio of expected errors, over all properties or in any one.
HARMFUL_RATIO, HARMFUL_IN_ONE = 1.25, 3
# However clean the standards, allow this share of the noise variance that the model tolerates.
ROUNDING = 0.01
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

    def effect_of_noise(self, variance: Vector, standards: Standards, model: Model) -> Vector:
        """The root mean square change in each property when the slave's spectra get this much white noise."""
        method, spectra = self.held_out.method, standards.slave[np.arange(_NOISY_COPIES) % len(standards)]
        noisy = spectra + np.random.default_rng(0).normal(size=spectra.shape) * np.sqrt(variance)
        before, after, alone = (
            apply_method(method, self.fitted, model, each).predictions for each in (spectra, noisy, noisy[-1:])
        )
        if not np.allclose(alone, after[-1:], rtol=1e-6, atol=1e-3 * model.errors.min()):
            raise PluginError(
                f'plugin "{method.name}" gives a spectrum another result alone than in a batch, or is random;'
                " see `nird plugins check`"
            )
        return rms(after - before, axis=0)

    def trial(self) -> Trial:
        return Trial(self.name, options_of(self.held_out.method), rms(self.held_out.errors, axis=0), self.noise)


def try_method(
    method: type[TransferMethod], options: Mapping[str, Any], standards: Standards, model: Model
) -> Candidate:
    held_out = search(method, options, standards, model)
    fitted = fit_method(held_out.method, standards, model)
    candidate = Candidate(held_out, fitted, np.empty(0))
    # A few held-out standards can miss what fresh noise does. The slave's is no rougher than its own spectra,
    # nor than their difference from the master's.
    variance = np.minimum(
        *(
            roughness((each - each.mean(axis=0)) / np.sqrt(len(standards)))
            for each in (standards.slave, standards.master - standards.slave)
        )
    )
    return candidate._replace(
        noise=candidate.effect_of_noise(variance + ROUNDING * model.tolerated_variation.floor, standards, model)
    )


def harm(candidate: Candidate, none: Candidate, model: Model) -> str | None:
    """Why the candidate should not be used, if it is clearly worse than no transfer."""
    ours, theirs = candidate.trial(), none.trial()
    baseline = np.hypot(model.errors, np.maximum(theirs.errors, theirs.noise))
    for errors, finding in (
        (ours.errors, "is worse than no transfer: on held-out standards its error"),
        (ours.noise, "amplifies noise until it is worse than no transfer: its error from noise alone"),
    ):
        ratios = np.hypot(model.errors, errors) / baseline
        if _overall(ratios) > HARMFUL_RATIO or ratios.max() > HARMFUL_IN_ONE:
            worst = int(ratios.argmax())
            figures = f"{errors[worst]:.3g}, against {theirs.errors[worst]:.3g}"
            return f"{ours.method} {finding} in {model.names[worst]} is {figures}"
    return None


def ranked(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda each: _overall(each.expected_error))


def _overall(by_property: Vector) -> float:
    return float(np.exp(np.log(by_property).mean()))


def winner(candidates: Sequence[Candidate]) -> Candidate:
    """The favourite, unless the best of the others beats it clearly."""
    from scipy.special import stdtrit

    best, *_ = in_order = ranked(candidates)
    favourite = next((each for each in in_order if is_preferred(type(each.held_out.method))), best)
    # Roots, so that one extreme standard cannot decide.
    gains = (np.sqrt(favourite.held_out.losses) - np.sqrt(best.held_out.losses)) / favourite.expected_error
    ratio = _overall(best.expected_error / favourite.expected_error)
    return (
        best
        if ratio < WINNING_RATIO and standard_errors(gains.mean(axis=1)) > stdtrit(len(gains) - 1, WINNING_LEVEL)
        else favourite
    )
