"""The checks and intervals of a slave, from standards held out of its transfer's fit."""

from dataclasses import replace

import numpy as np

from nird.calibration.assembly import TOLERATED_ERROR, sample_names
from nird.calibration.transfer.comparison import Candidate
from nird.chemometrics.envelope import fit_envelope
from nird.chemometrics.validation import rms
from nird.model.model import Model
from nird.model.predictors import HeldOutStandards
from nird.model.slave import SlaveLimits
from nird.plugin_api.contracts import Standards


def slave_limits(candidate: Candidate, standards: Standards, model: Model) -> SlaveLimits:
    """What a slave's spectra and results are judged by, through this candidate."""
    # Step 1: noise that the model tolerates is too much through a transfer that amplifies it.
    tolerated = model.tolerated_variation
    tolerated_effect = TOLERATED_ERROR * model.errors * candidate.expected_error
    gain = float((candidate.effect_of_noise(tolerated.floor, standards, model) / tolerated_effect).max())
    tolerated = replace(tolerated, floor=tolerated.floor / max(gain, 1) ** 2)

    # Step 2: what the slave's good scans look like. A standard is held out together with its calibration spectra.
    known = model.calibration if model.calibration_ids else standards.master
    known_names = sample_names(model) or standards.ids
    name_of = dict(zip(model.calibration_ids or standards.ids, known_names, strict=True))
    standard_names = [name_of.get(sample_id, sample_id) for sample_id in standards.ids]
    _, sample_numbers = np.unique([*known_names, *standard_names], return_inverse=True)
    known_numbers, standard_numbers = np.split(sample_numbers, [len(known)])
    envelope = fit_envelope(known, known_numbers, tolerated, standards.master, standards.slave, standard_numbers)

    # Step 3: each predictor's own limits. A method that corrects predictions leaves spectra where they were, so they
    # are judged with the offset added.
    transferred = candidate.held_out.transferred
    offset = (standards.master - transferred.spectra).mean(axis=0)
    disagreement = rms(transferred.predictions - model.predict(standards.master), axis=0)
    compared = HeldOutStandards(
        master=standards.master,
        transferred=transferred.spectra + offset,
        disagreement=dict(zip(model.names, disagreement.tolist(), strict=True)),
    )
    return SlaveLimits(envelope, offset, tuple(predictor.slave_limits(compared) for predictor in model.predictors))
