"""The checks and intervals of a slave, from standards held out of its transfer's fit."""

from dataclasses import replace

import numpy as np

from nird.calibration.regression.model import HARMLESS_ERROR
from nird.calibration.transfer.comparison import Candidate
from nird.chemometrics.envelope import fit_envelope
from nird.chemometrics.validation import rms
from nird.model.model import Model
from nird.model.predictors import HeldOutStandards
from nird.model.slave import SlaveLimits
from nird.plugin_api.contracts import Standards


def slave_limits(candidate: Candidate, standards: Standards, model: Model) -> SlaveLimits:
    held_out, harmless = candidate.held_out, model.tolerated_variation
    # Noise that the model shrugs off is not harmless through a transfer that amplifies it.
    expected = HARMLESS_ERROR * model.errors * candidate.expected_error
    gain = float((candidate.effect_of_noise(harmless.floor, standards, model) / expected).max())
    harmless = replace(harmless, floor=harmless.floor / max(gain, 1) ** 2)
    known = model.calibration if model.calibration_ids else standards.master
    ids = model.calibration_ids or standards.ids
    _, groups = np.unique([*ids, *standards.ids], return_inverse=True)
    count = len(known)
    envelope = fit_envelope(known, groups[:count], harmless, standards.master, standards.slave, groups[count:])
    # A method that corrects predictions leaves spectra where they were; they are judged with this added.
    offset = (standards.master - held_out.transferred.spectra).mean(axis=0)
    disagreement = rms(held_out.transferred.predictions - model.predict(standards.master), axis=0)
    compared = HeldOutStandards(
        master=standards.master,
        transferred=held_out.transferred.spectra + offset,
        disagreement=dict(zip(model.names, disagreement.tolist(), strict=True)),
    )
    return SlaveLimits(envelope, offset, tuple(predictor.slave_limits(compared) for predictor in model.predictors))
