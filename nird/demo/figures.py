"""The demo's figures: what the daemon stored, beside what the simulation knows to be true."""

from collections.abc import Iterable, Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

import nird
from nird.audit.recall import results_to_recall
from nird.chemometrics.validation import rms
from nird.data.findings import INSTRUMENT_CHANGED
from nird.data.results import Result
from nird.data.simulation import SimulatedLab
from nird.demo.scenario import LAMP_ROWS, LAMP_SLAVE, UNSEEN_ROWS
from nird.store import StoreReader
from nird.store.doubts import all_doubts
from nird.store.result_search import EVERY_RESULT
from nird.trust.readings import watch_readings


class LampChange(NamedTuple):
    """What the watch made of the lamp change. A bias is the true value minus the predicted one."""

    first_flagged: Result
    scans_until_caught: int  # with the one that was flagged
    estimated_shift_nm: float
    estimated_bias: float
    true_bias: float
    recalled: list[Result]
    scans_until_ok: int  # since the repair, with the one that was ok


def transfer_errors(lab: SimulatedLab, model: nird.Model, results: Sequence[Result]) -> Iterator[list[object]]:
    """For each slave and property, the RMSEP before the transfer, after it, and on the master."""

    def untransferred(spectra: nird.Spectra) -> dict[str, dict[str, float]]:
        return nird.validate(model, spectra.take(UNSEEN_ROWS), lab.references, transfer=None).properties

    on_master = untransferred(lab.master)
    for instrument, slave in lab.slaves.items():
        before = untransferred(slave)
        own_results = [result for result in results if result.instrument == instrument]
        for name in model.names:
            truth = dict(zip(lab.references.ids, lab.references.values[name], strict=True))
            estimates = _estimates(own_results, name)
            errors = [truth[sample_id] - estimates[sample_id] for sample_id in slave.take(UNSEEN_ROWS).ids]
            after = float(rms(np.array(errors)))
            yield [instrument, name, before[name]["rmsep"], after, on_master[name]["rmsep"]]


def present_shift_nm(store: StoreReader, registry: nird.Registry) -> float:
    """The shift that `nird monitor` would now show for the slave with the new lamp."""
    [reading] = watch_readings(store, registry, [LAMP_SLAVE])
    return next(estimate.value for estimate in reading.estimates if estimate.name == "wavelength shift")


def lamp_change(
    store: StoreReader, lot_results: Sequence[Result], sound_results: Sequence[Result], estimated_shift_nm: float
) -> LampChange:
    """`sound_results` are those that the shifted scans would have had without the shift."""
    own_results = [result for result in lot_results if result.instrument == LAMP_SLAVE]
    first_flagged = next((result for result in own_results if INSTRUMENT_CHANGED.code in result.codes), None)
    if first_flagged is None:
        raise nird.DataError("the daemon did not notice the simulated lamp change")
    name = first_flagged.property
    lots = [result for result in own_results if result.property == name]
    since_change = lots[LAMP_ROWS.start :]
    statuses_since_repair = [result.status for result in lots[LAMP_ROWS.stop :]]
    if "ok" not in statuses_since_repair:
        raise nird.DataError("the daemon did not notice the simulated repair")

    shifted = _estimates(lots, name)
    sound = _estimates(sound_results, name)
    biases = [doubt.bias for doubt in all_doubts(store, LAMP_SLAVE) if doubt.property == name]
    return LampChange(
        first_flagged=first_flagged,
        scans_until_caught=since_change.index(first_flagged) + 1,
        estimated_shift_nm=estimated_shift_nm,
        estimated_bias=next(bias for bias in biases if bias is not None),
        true_bias=fmean(sound[sample_id] - shifted[sample_id] for sample_id in sound),
        recalled=[recall.result for recall in results_to_recall(store, LAMP_SLAVE, EVERY_RESULT)],
        scans_until_ok=statuses_since_repair.index("ok") + 1,
    )


def _estimates(results: Iterable[Result], name: str) -> dict[str, float]:
    """One property's, by sample."""
    return {
        result.sample_id: result.estimate
        for result in results
        if result.property == name and isinstance(result.estimate, float)
    }
