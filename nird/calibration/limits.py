"""The checks and intervals of a slave, from standards held out of its transfer's fit."""

from dataclasses import replace

import numpy as np

from nird.calibration.building import HARMLESS_ERROR
from nird.calibration.comparison import Candidate
from nird.chemometrics.diagnostics import Limits, half_width
from nird.chemometrics.envelope import fit_envelope
from nird.chemometrics.validation import rms
from nird.model import Model
from nird.plugin import Standards
from nird.property_model import PropertyModel
from nird.spectra import Matrix
from nird.transfer import SlaveLimits

# A slave's limits are the master's plus this many times what the transfer adds on average.
ALLOWANCE = 3


def slave_limits(candidate: Candidate, standards: Standards, model: Model) -> SlaveLimits:
    held_out, harmless = candidate.held_out, model.harmless
    # Noise that the model shrugs off is not harmless through a transfer that amplifies it.
    expected = HARMLESS_ERROR * model.errors * candidate.expected_error
    gain = float((candidate.effect_of_noise(harmless.floor, standards, model) / expected).max())
    harmless = replace(harmless, floor=harmless.floor / max(gain, 1) ** 2)
    known, ids = (model.calibration, model.calibration_ids) if model.calibrated else (standards.master, standards.ids)
    _, groups = np.unique([*ids, *standards.ids], return_inverse=True)
    count = len(known)
    envelope = fit_envelope(known, groups[:count], harmless, standards.master, standards.slave, groups[count:])
    # A method that corrects predictions leaves spectra where they were; they are judged with this added.
    offset = (standards.master - held_out.transferred.spectra).mean(axis=0)
    if not model.calibrated:
        return SlaveLimits(envelope, offset, (), ())
    pairs = zip(
        model.preprocess(standards.master), model.preprocess(held_out.transferred.spectra + offset), strict=True
    )
    limits = tuple(_widened(each, slave - master) for (each, master), (_, slave) in pairs)
    disagreement = rms(held_out.transferred.predictions - model.predict(standards.master), axis=0)
    half_widths = [
        _half_width(each, float(error), len(standards))
        for each, error in zip(model.properties, disagreement, strict=True)
    ]
    distances = (each.distances(held_out.transferred.spectra + offset) for each in model.classifiers)
    allowances = tuple(max(1.0, float(np.quantile(each, 0.8))) for each in distances)
    return SlaveLimits(envelope, offset, limits, tuple(half_widths), allowances)


def _widened(each: PropertyModel, differences: Matrix) -> Limits:
    scores, q = each.space.project(differences)
    shift = ALLOWANCE * float(np.mean(scores**2))
    return Limits(q=each.limits.q + ALLOWANCE * float(q.mean()), gh=each.limits.gh + shift, nh=each.limits.nh + shift)


def _half_width(each: PropertyModel, disagreement: float, standards: int) -> float:
    # The master's own noise is in both errors, though a slave's result has none of it.
    added = disagreement**2 - min(disagreement, each.error) ** 2 / 2
    variance = each.error**2 + added
    # Welch-Satterthwaite
    return half_width(variance, variance**2 / (each.error**4 / each.degrees_of_freedom + added**2 / standards))
