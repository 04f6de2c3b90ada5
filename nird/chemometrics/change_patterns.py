"""The shapes that a change of an instrument adds to its spectra, to first order."""

from typing import NamedTuple

import numpy as np

from nird.data.spectra import Matrix, Vector
from nird.data.units import XUnit, YKind

# Bands are Gaussians whose standard deviation is the axis over each of these, half of that apart.
BAND_DIVISIONS = (6, 12, 24, 48)
EDGE_POINTS = (1, 3, 9)  # over which a change at an end of the range dies away
MOST_RIPPLE_HALF_WAVES = 23
NIR_NM = (300, 3000)
BROADENING_POINTS = 3
FWHM_PER_SD = 2.355
MOST_ABSORBANCE = 6  # beyond it, the values are no absorbances


class Pattern(NamedTuple):
    """One kind of change. An amount of 1 adds its shape once."""

    name: str
    unit: str = ""  # empty where the amount says nothing to a reader
    is_variance: bool = False  # the amount is a Gaussian's variance, and is told as its width

    def figure(self, amount: float) -> float:
        """The amount in `unit`."""
        if self.is_variance:
            return float(np.sign(amount) * FWHM_PER_SD * np.sqrt(abs(amount)))
        return amount

    def describe(self, amount: float) -> str:
        """Such as "wavelength shift +0.5 nm"."""
        return f"{self.name} {self.figure(amount):+.2g} {self.unit}" if self.unit else self.name


def physical_patterns(x: Vector, x_unit: XUnit, mean: Vector, y_kind: YKind) -> dict[Pattern, Vector]:
    """What lamps, optics and detectors do to the `mean` spectrum. Shift, bandwidth, gain and stray light come first."""
    axis_unit = _unit_of(x, x_unit)
    slope = np.gradient(mean, x)
    ramp = np.interp(x, [x.min(), x.max()], [-1, 1])
    return {
        # y(x - d) = y - d y'
        Pattern("wavelength shift", axis_unit): -slope,
        Pattern("bandwidth", axis_unit, is_variance=True): _broadening(x, mean),
        Pattern("gain", "%"): mean / 100,
        Pattern("stray light", "%"): _stray_light(mean, y_kind) / 100,
        Pattern("a stretched axis"): -slope * ramp,
        Pattern("a baseline offset"): np.ones_like(mean),
        Pattern("a tilted baseline"): ramp,
    }


def other_patterns(x: Vector, x_unit: XUnit) -> tuple[list[Pattern], Matrix]:
    """Bands, ends and ripples, for changes that have no name: dirt, moisture in the optics, fringes."""
    place = np.linspace(0, 1, len(x))
    unit = _unit_of(x, x_unit)
    patterns = []
    shapes = []
    for divisions in BAND_DIVISIONS:
        if 2 * divisions <= len(x):
            centres = np.linspace(0, 1, 2 * divisions + 1)
            shapes.append(np.exp(-0.5 * ((place - centres[:, None]) * divisions) ** 2))
            patterns += [Pattern(f"a band near {centre:.4g} {unit}") for centre in np.interp(centres, place, x)]
    from_start = np.exp(-np.arange(len(x)) / np.array(EDGE_POINTS)[:, None])
    shapes += [from_start, from_start[:, ::-1]]
    patterns += [Pattern("an end of the range")] * (2 * len(EDGE_POINTS))
    half_waves = np.arange(1, min(MOST_RIPPLE_HALF_WAVES, len(x) // 2) + 1)
    phases = np.pi * np.outer(half_waves, place)
    shapes += [np.cos(phases), np.sin(phases)]
    patterns += [Pattern("a ripple")] * (2 * len(half_waves))
    return patterns, np.vstack(shapes)


def _unit_of(x: Vector, x_unit: XUnit) -> str:
    if x_unit != "unknown":
        return x_unit
    # Columns with bare numbers in this range are wavelengths.
    return "nm" if NIR_NM[0] <= x.min() and x.max() <= NIR_NM[1] else "axis units"


def _broadening(x: Vector, mean: Vector) -> Vector:
    """What a convolution with a Gaussian adds for each unit of its variance: y'' / 2, without the mean's noise."""
    reach = 4 * BROADENING_POINTS
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / BROADENING_POINTS) ** 2)
    padded = np.pad(mean, reach, mode="reflect", reflect_type="odd")
    broadened = np.convolve(padded, kernel / kernel.sum(), "valid")
    return np.asarray((broadened - mean) / (BROADENING_POINTS * np.gradient(x)) ** 2)


def _stray_light(mean: Vector, y_kind: YKind) -> Vector:
    """A share s of the open beam turns a ratio R into (R + s) / (1 + s)."""
    if y_kind in ("reflectance", "transmittance"):
        return 1 - mean
    if y_kind in ("percent_reflectance", "percent_transmittance"):
        return 100 - mean
    return np.asarray((1 - 10 ** np.clip(mean, -MOST_ABSORBANCE, MOST_ABSORBANCE)) / np.log(10))
