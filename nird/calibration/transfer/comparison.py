"""Comparing transfer methods with each other, and with no transfer."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from nird.calibration.transfer.cross_validation import HeldOut, fit_method, search, t_statistic
from nird.calibration.transfer.requirements import require_usable_method
from nird.chemometrics.nuisance import roughness
from nird.chemometrics.validation import rms
from nird.data.spectra import Matrix, Vector
from nird.errors import NirdError, PluginError
from nird.model.model import Model
from nird.model.slave import Trial
from nird.model.transfer import Arrays, apply_method
from nird.plugin_api.contracts import Standards, TransferMethod, is_preferred
from nird.plugin_api.options import options_of
from nird.plugin_api.registry import Registry

# Few standards rank methods poorly, so `auto` keeps the preferred one unless another wins clearly: at this level of a
# paired t test, and by this ratio of expected errors.
WINNING_LEVEL = 0.995
WINNING_RATIO = 0.9
# A method is clearly worse than none at these ratios of expected errors: over all properties, or in any one.
WORSE_OVERALL = 1.25
WORSE_IN_ONE = 3
# On typical samples it is worse than none from the first of these ratios, and has not shown itself better from the
# second. Of the transfers that did harm on the public sets' test samples, most lay between the two.
WORSE_ON_TYPICAL = 1.05
UNPROVEN = 0.85
# An unproven method is refused if its expected error is this many times that of the method that `auto` chooses.
OUTDONE = 1.25
_LEVERAGE_COMPONENTS = 10
_LEAST_LEVERAGE = 0.3
# However clean the standards, allow this share of the noise variance that the model tolerates.
ROUNDING = 0.01
_NOISY_COPIES = 100


class Candidate(NamedTuple):
    """A method at its best options, fitted to all the standards."""

    held_out: HeldOut
    fitted: Arrays
    noise: Vector  # how far noise as rough as the slave's moves each property

    @property
    def name(self) -> str:
        """The method's."""
        return self.held_out.method.name

    @property
    def expected_error(self) -> Vector:
        """For each property, the master's error and the transfer's together, in units of the master's."""
        return np.asarray(np.sqrt(1 + self.held_out.losses.mean(axis=0)))

    def effect_of_noise(self, variance: Vector, standards: Standards, model: Model) -> Vector:
        """The root mean square change in each property when the slave's spectra get this much white noise."""
        method = self.held_out.method
        spectra = standards.slave[np.arange(_NOISY_COPIES) % len(standards)]
        noisy = spectra + np.random.default_rng(0).normal(size=spectra.shape) * np.sqrt(variance)
        before = apply_method(method, self.fitted, model, spectra).predictions
        after = apply_method(method, self.fitted, model, noisy).predictions
        alone = apply_method(method, self.fitted, model, noisy[-1:]).predictions
        if not np.allclose(alone, after[-1:], rtol=1e-6, atol=1e-3 * model.errors.min()):
            raise PluginError(
                f'plugin "{method.name}" gives a spectrum another result alone than in a batch, or is random;'
                " see `nird plugins check`"
            )
        return rms(after - before, axis=0)

    def trial(self) -> Trial:
        """What a transfer file records of it."""
        return Trial(self.name, options_of(self.held_out.method), rms(self.held_out.errors, axis=0), self.noise)


def try_method(
    method: type[TransferMethod], options: Mapping[str, Any], standards: Standards, model: Model
) -> Candidate:
    """Choose the options left unset, fit the method, and measure what it does to noise."""
    held_out = search(method, options, standards, model)
    fitted = fit_method(held_out.method, standards, model)
    candidate = Candidate(held_out, fitted, noise=np.empty(0))
    # A few held-out standards can miss what fresh noise does. The slave's is no rougher than its own spectra,
    # nor than their difference from the master's.
    slave_variance = np.minimum(_noise_variance(standards.slave), _noise_variance(standards.master - standards.slave))
    variance = slave_variance + ROUNDING * model.tolerated_variation.floor
    return candidate._replace(noise=candidate.effect_of_noise(variance, standards, model))


def try_every_method(registry: Registry, standards: Standards, model: Model) -> tuple[list[Candidate], list[str]]:
    """The methods that work here, best first, and notes on those that do not."""
    candidates = []
    notes = []
    for method in registry.all(TransferMethod):
        try:
            require_usable_method(method, model)
            candidates.append(try_method(method, {}, standards, model))
        except NirdError as error:
            notes.append(f"{method.name} was not compared: {error}")
    notes += [f"{origin} did not load: {error}" for origin, error in registry.broken.items()]
    candidates.sort(key=lambda candidate: _geometric_mean(candidate.expected_error))
    return candidates, notes


def reason_to_refuse(candidate: Candidate, no_transfer: Candidate, standards: Standards, model: Model) -> str | None:
    """Why the candidate should not be used, if it is clearly worse than no transfer."""
    trial = candidate.trial()
    baseline = no_transfer.trial()
    baseline_errors = np.hypot(model.errors, np.maximum(baseline.errors, baseline.noise))
    for errors, finding in (
        (trial.errors, "is worse than no transfer: on held-out standards its error"),
        (trial.noise, "amplifies noise until it is worse than no transfer: its error from noise alone"),
    ):
        ratios = np.hypot(model.errors, errors) / baseline_errors
        if _geometric_mean(ratios) > WORSE_OVERALL or ratios.max() > WORSE_IN_ONE:
            worst = int(ratios.argmax())
            figures = f"{errors[worst]:.3g}, against {baseline.errors[worst]:.3g}"
            return f"{trial.method} {finding} in {model.names[worst]} is {figures}"
    ratio = ratio_on_typical(candidate, no_transfer, standards, model)
    if ratio > WORSE_ON_TYPICAL:
        return f"{trial.method} is worse than no transfer: on typical standards its error is {ratio:.2f} times as large"
    return None


def reason_to_distrust(
    candidate: Candidate, no_transfer: Candidate, standards: Standards, model: Model, registry: Registry
) -> str | None:
    """Why a named method is not worth its risk: it barely beats no transfer, where another does so clearly.

    Such a method leaves most of the instruments' difference, and the little that it gains on the standards often
    turns into a loss on other samples.
    """
    if candidate.name == no_transfer.name or ratio_on_typical(candidate, no_transfer, standards, model) < UNPROVEN:
        return None
    best = choose(try_every_method(registry, standards, model)[0], no_transfer, standards, model)
    ratios = candidate.expected_error / best.expected_error
    if _geometric_mean(ratios) < OUTDONE:
        return None
    worst = int(ratios.argmax())
    own, baseline, least = (one.trial().errors[worst] for one in (candidate, no_transfer, best))
    return (
        f"{candidate.name} may well be worse than no transfer on new samples: on held-out standards its error in"
        f" {model.names[worst]} is {own:.3g}, against {baseline:.3g} with none and {least:.3g} with {best.name}"
    )


def ratio_on_typical(candidate: Candidate, no_transfer: Candidate, standards: Standards, model: Model) -> float:
    """Its expected error over that of no transfer, with standards counting less the more extreme they are.

    Standards are chosen for being extreme, and a correction that suits them can harm the samples in the middle.
    """
    weights = np.ones(len(standards))
    if model.calibration_ids:
        components = model.principal_components
        scores = (standards.master - components.mean) @ components.basis[:_LEVERAGE_COMPONENTS].T
        leverage = np.mean(scores**2 / components.variances[:_LEVERAGE_COMPONENTS], axis=1)
        weights = 1 / np.maximum(leverage, _LEAST_LEVERAGE)
    own, baseline = (1 + np.average(one.held_out.losses, axis=0, weights=weights) for one in (candidate, no_transfer))
    return _geometric_mean(np.sqrt(own / baseline))


def choose(best_first: Sequence[Candidate], no_transfer: Candidate, standards: Standards, model: Model) -> Candidate:
    """What `auto` takes: the winner among those that are not refused, and no worse than none on typical standards."""
    kept = [
        candidate
        for candidate in best_first
        if not reason_to_refuse(candidate, no_transfer, standards, model)
        and ratio_on_typical(candidate, no_transfer, standards, model) <= 1
    ]
    return winner(kept or [no_transfer])


def winner(best_first: Sequence[Candidate]) -> Candidate:
    """The preferred method, unless the best of the others beats it clearly."""
    from scipy.special import stdtrit

    best = best_first[0]
    preferred = next((candidate for candidate in best_first if is_preferred(type(candidate.held_out.method))), best)

    # Step 1: is the gain large enough to matter?
    is_large = _geometric_mean(best.expected_error / preferred.expected_error) < WINNING_RATIO

    # Step 2: is it more than chance? A paired t test, on roots so that one extreme standard cannot decide.
    gains = (np.sqrt(preferred.held_out.losses) - np.sqrt(best.held_out.losses)) / preferred.expected_error
    is_significant = t_statistic(gains.mean(axis=1)) > stdtrit(len(gains) - 1, WINNING_LEVEL)
    return best if is_large and is_significant else preferred


def _noise_variance(spectra: Matrix) -> Vector:
    return roughness((spectra - spectra.mean(axis=0)) / np.sqrt(len(spectra)))


def _geometric_mean(by_property: Vector) -> float:
    return float(np.exp(np.log(by_property).mean()))
