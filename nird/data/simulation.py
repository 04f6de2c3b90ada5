"""Simulated instruments, for the demo and for checking plugins. Nothing here was measured."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from nird.data.spectra import Matrix, References, Spectra, Vector

# Absorption bands of a grain's constituents: centre and width in nm, and height.
_BANDS = {
    "moisture": [(1450, 45, 1.1), (1940, 50, 2.4)],
    "protein": [(1510, 35, 0.4), (1690, 25, 0.2), (2055, 30, 0.8), (2180, 32, 0.9)],
    "oil": [(1210, 25, 0.4), (1725, 16, 0.9), (1760, 15, 0.6), (2310, 16, 1.6), (2348, 15, 1.2)],
    "starch": [(1200, 45, 0.1), (1480, 80, 0.3), (1780, 50, 0.15), (2100, 65, 0.5), (2290, 45, 0.4), (2490, 70, 0.6)],
}
# The mean and standard deviation of each constituent, in percent.
_CONTENTS = {"moisture": (12, 1.2), "protein": (11, 1.5), "oil": (4, 0.6), "starch": (64, 2.5)}
_PROPERTIES = ("moisture", "protein")


class Instrument(NamedTuple):
    """An axis, and how the instrument differs from a perfect one."""

    x: Vector
    shift_nm: float = 0
    blur_nm: float = 0
    gain: float = 1
    ripple: float = 0
    noise: float = 1e-4  # the standard deviation at each point, in absorbance


MASTER = Instrument(np.arange(1100, 2500, 4.0))
SLAVES = {
    "intake": Instrument(MASTER.x, shift_nm=1.5, blur_nm=6, gain=0.94, ripple=0.012),
    "dispatch": Instrument(np.arange(1090, 2520, 5.0), shift_nm=-2, blur_nm=9, gain=1.05, ripple=-0.016),
}


class SimulatedLab(NamedTuple):
    """The same samples on a master and two slaves, one of them on another grid."""

    master: Spectra
    slaves: dict[str, Spectra]
    references: References


def simulate(seed: int = 0, samples: int = 100, slaves: Mapping[str, Instrument] = SLAVES) -> SimulatedLab:
    """Grain samples with moisture and protein values. The same `seed` gives the same lab.

    With other `slaves` on the same axes it gives the same samples and random draws, so only the optics differ.
    """
    random = np.random.default_rng(seed)
    ids = [f"sim{number:03}" for number in range(1, samples + 1)]
    contents = {name: random.normal(mean, sd, samples) for name, (mean, sd) in _CONTENTS.items()}
    particle_size = random.normal(1, 0.03, (samples, 1))

    def scan(instrument: Instrument) -> Spectra:
        packing = particle_size + random.normal(0, 0.003, (samples, 1))
        slope_and_offset = random.normal(0, 0.002, (samples, 2))
        baseline = slope_and_offset @ np.vander((instrument.x - 1800) / 700, 2).T
        y = _absorbance(contents, instrument) * packing * instrument.gain + baseline
        y += instrument.ripple * (2 + np.sin(instrument.x / 70))
        y += random.normal(0, instrument.noise, y.shape)
        return Spectra(instrument.x, y, ids, x_unit="nm", y_kind="absorbance")

    values = {name: np.round(contents[name] + random.normal(0, 0.08, samples), 2) for name in _PROPERTIES}
    references = References(values, ids, units=dict.fromkeys(_PROPERTIES, "%"))
    master = scan(MASTER)
    on_slaves = {name: scan(instrument) for name, instrument in slaves.items()}
    return SimulatedLab(master, on_slaves, references)


def _absorbance(contents: dict[str, Vector], instrument: Instrument) -> Matrix:
    x = instrument.x + instrument.shift_nm
    y = np.tile(0.1 + (x - 1100) / 7000, (len(contents["starch"]), 1))
    for name, bands in _BANDS.items():
        for centre, width, height in bands:
            blurred_width = np.hypot(width, instrument.blur_nm)
            band = height * width / blurred_width * np.exp(-0.5 * ((x - centre) / blurred_width) ** 2)
            y += np.outer(contents[name] / 100, band)
    return y
