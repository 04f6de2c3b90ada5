"""The wavelengths of a NIRscan export, held against what its header states about them."""

from collections.abc import Sequence

import numpy as np

from nird import DataError, Vector

# The ends of four real scans lie within 1 nm of the stated range.
_RANGE_MARGIN_NM = 10
# Wavelengths stand for whole or half pixels. Coefficients of six digits put a real scan 0.003 half pixels off.
_ROUNDING_HALF_PIXELS = 0.02
_DAMAGED_HALF_PIXELS = 3 * _ROUNDING_HALF_PIXELS
_FEWEST_POINTS_FOR_PIXELS = 10


def check_order(x: Vector, sections: int) -> None:
    """Refuse wavelengths that turn round more often than a scan of so many sections can. Sections may overlap."""
    is_back = x[1:] <= x[:-1]
    back_count = np.count_nonzero(is_back)
    is_falling = back_count == len(is_back)
    if back_count >= max(sections, 1) and not is_falling:
        point = is_back.argmax()
        raise DataError(f"it is damaged: its wavelengths step back from {x[point]:g} to {x[point + 1]:g} nm")


def check_range(x: Vector, starts_nm: Sequence[float], ends_nm: Sequence[float]) -> None:
    """Refuse a wavelength outside the range of the sections, if that is stated."""
    if not starts_nm or not ends_nm:
        return
    start_nm = min(starts_nm)
    end_nm = max(ends_nm)
    for wavelength in (x[x.argmin()], x[x.argmax()]):
        if wavelength < start_nm - _RANGE_MARGIN_NM or wavelength > end_nm + _RANGE_MARGIN_NM:
            raise DataError(
                f"it is damaged: the wavelength {wavelength:g} nm lies outside"
                f" the {start_nm:g} to {end_nm:g} nm that its header states"
            )


def check_pixels(x: Vector, coefficients: Sequence[float]) -> None:
    """Refuse a wavelength that belongs to no pixel of the mirror array, where nearly all the others do.

    The coefficients give x = c0 + c1 p + c2 p^2 for the pixel p. If many wavelengths miss, they have been rounded or
    the coefficients are not theirs, which shows nothing about any one of them.
    """
    if len(coefficients) != 3 or len(x) < _FEWEST_POINTS_FOR_PIXELS:
        return
    c0, c1, c2 = coefficients
    with np.errstate(all="ignore"):
        half_pixels = (-c1 - np.sqrt(4 * c2 * x + (c1 * c1 - 4 * c2 * c0))) / c2
        misses = np.abs(half_pixels - np.rint(half_pixels))
    worst = misses.argmax()
    if misses[worst] > _DAMAGED_HALF_PIXELS and np.mean(misses < _ROUNDING_HALF_PIXELS) >= 0.9:
        raise DataError(
            f"it is damaged: the wavelength {x[worst]:g} nm does not fit its Pixel to Wavelength Coefficients"
        )
