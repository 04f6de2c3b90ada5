"""What is simulated: the samples of each day, and a fault in each slave. nird is told of neither fault."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nird.data.simulation import SLAVES, SimulatedLab, simulate
from nird.data.spectra import References, Spectra

# The first day's samples, by what they serve for.
CALIBRATION_ROWS = range(70)
STANDARD_ROWS = range(12)
UNSEEN_ROWS = range(70, 95)
SPARE_ROWS = range(95, 100)  # left for the user to drop into an inbox

ROUTINE_SEED = 1
DAYS = 21
LOTS_A_DAY = 3
LOTS = DAYS * LOTS_A_DAY
DAYS_IN_THE_LAB = 2  # so the latest lots have no laboratory value yet

# One slave gets a new lamp that sits askew, which moves its wavelength axis until it is aligned.
LAMP_SLAVE = "dispatch"
LAMP_CHANGE_DAY = 4
LAMP_REPAIR_DAY = 8
LAMP_SHIFT_NM = -1.3  # of the bands, as the watch reports it
LAMP_ROWS = range(LAMP_CHANGE_DAY * LOTS_A_DAY, LAMP_REPAIR_DAY * LOTS_A_DAY)
# The noise hides the shift in any one scan. At the simulation's usual noise, the first shifted scan is already
# invalid as an unusual spectrum, and the watch has nothing to add.
LAMP_SLAVE_NOISE = 1.5e-3

# Damp gets into the other slave's optics. It looks like moisture in the grain, so no spectrum gives it away.
DAMP_SLAVE = "intake"
DAMP_DAYS = (11, 14)  # when it begins, and when it is full
DAMP_PERCENT = 0.5
WATER_BANDS = [(1450, 45, 0.011), (1940, 50, 0.024)]  # centre and width in nm, and height for one per cent

_SOUND_SLAVES = SLAVES | {LAMP_SLAVE: SLAVES[LAMP_SLAVE]._replace(noise=LAMP_SLAVE_NOISE)}


class Routine(NamedTuple):
    """The lots that each slave scans after the first day."""

    ids: list[str]
    days: list[float]  # since the transfers were fitted
    scans: dict[str, Spectra]  # by slave, with the faults
    sound_scans: dict[str, Spectra]  # as they would have been without
    references: References  # in the order of `ids`


def first_day_lab() -> SimulatedLab:
    """The samples for the calibration and the transfers, on sound instruments."""
    return simulate(slaves=_SOUND_SLAVES)


def routine_lots() -> Routine:
    """The same lots in every run."""
    ids = [f"lot{number:04}" for number in range(1, LOTS + 1)]
    days = [(row + 0.99) / LOTS_A_DAY for row in range(LOTS)]
    sound = simulate(seed=ROUTINE_SEED, samples=LOTS, slaves=_SOUND_SLAVES)
    sound_scans = {name: replace(spectra, ids=ids) for name, spectra in sound.slaves.items()}
    scans = {
        DAMP_SLAVE: _with_damp(sound_scans[DAMP_SLAVE], days),
        LAMP_SLAVE: _with_askew_lamp(sound_scans[LAMP_SLAVE]),
    }
    return Routine(ids=ids, days=days, scans=scans, sound_scans=sound_scans, references=sound.references)


def spare_scans(lab: SimulatedLab) -> dict[str, Spectra]:
    """By slave, as on the last day: the lamp is aligned, and the damp is still there."""
    scans = {name: slave.take(SPARE_ROWS) for name, slave in lab.slaves.items()}
    scans[DAMP_SLAVE] = _with_damp(scans[DAMP_SLAVE], [DAYS] * len(SPARE_ROWS))
    return scans


def _with_askew_lamp(lots: Spectra) -> Spectra:
    sound = _SOUND_SLAVES[LAMP_SLAVE]
    # Points that take in longer wavelengths than their labels say show the bands at shorter ones.
    askew = sound._replace(shift_nm=sound.shift_nm - LAMP_SHIFT_NM)
    shifted = simulate(seed=ROUTINE_SEED, samples=LOTS, slaves=_SOUND_SLAVES | {LAMP_SLAVE: askew}).slaves[LAMP_SLAVE]
    y = lots.y.copy()
    y[LAMP_ROWS] = shifted.y[LAMP_ROWS]
    return replace(lots, y=y)


def _with_damp(spectra: Spectra, days: Sequence[float]) -> Spectra:
    water = sum(height * np.exp(-0.5 * ((spectra.x - centre) / width) ** 2) for centre, width, height in WATER_BANDS)
    damp_percent = np.interp(days, DAMP_DAYS, (0, DAMP_PERCENT))
    return replace(spectra, y=spectra.y + np.outer(damp_percent, water))
