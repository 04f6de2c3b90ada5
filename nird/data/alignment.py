"""Bringing spectra onto another axis, unit and signal kind. Nothing is extrapolated."""

from dataclasses import replace
from functools import lru_cache
from itertools import permutations
from typing import NamedTuple

import numpy as np

from nird.data.spectra import Indices, Matrix, Spectra, Vector
from nird.data.units import XUnit, YKind
from nird.errors import DataError

# Exports round their axes: positions this close, as a share of the step, are the same position.
SAME_POSITION = 0.02
# A step this many times the usual one nearby is a gap.
GAP = 2.75
# The usual step is the median of the steps up to this many to either side.
NEARBY_STEPS = 5
# Weights whose sizes add up to more than this amplify noise.
MOST_TOTAL_WEIGHT = 2

_SPECTRAL_UNITS = ("nm", "um", "cm-1")
_FULL_SCALE = {"reflectance": 1, "transmittance": 1, "percent_reflectance": 100, "percent_transmittance": 100}


class _Resampling(NamedTuple):
    """Which source columns, with which weights, make each target point."""

    columns: Indices | None  # None where the axes are the same
    weights: Matrix | None  # None where each target point is a source point


def align(spectra: Spectra, x: Vector, x_unit: XUnit, y_kind: YKind) -> Matrix:
    """The spectra's values at the positions `x`, as `y_kind`. Shape (spectra, len(x))."""
    y = convert_signal(spectra.y, spectra.y_kind, y_kind)
    columns, weights = _resampling(spectra.x.tobytes(), spectra.x_unit, x.tobytes(), x_unit)
    if columns is None:
        return y
    taken = y.take(columns, axis=1)
    if weights is None:
        return taken
    with np.errstate(invalid="ignore", over="ignore"):
        return np.asarray(np.einsum("nkp,kp->np", taken, weights))


def converted(spectra: Spectra, x_unit: XUnit | None, y_kind: YKind | None) -> Spectra:
    """The same points in another axis unit, or as another signal kind."""
    for setting, wanted, stated in (("x_unit", x_unit, spectra.x_unit), ("y_kind", y_kind, spectra.y_kind)):
        if wanted and stated == "unknown":
            raise DataError(f"the files do not state their {setting}, so it cannot be converted; set {setting}")
    x_unit = x_unit or spectra.x_unit
    y_kind = y_kind or spectra.y_kind
    x = _convert_axis(spectra.x, spectra.x_unit, spectra.x, x_unit)
    y = convert_signal(spectra.y, spectra.y_kind, y_kind)
    return replace(spectra, x=x, y=y, x_unit=x_unit, y_kind=y_kind)


def convert_signal(y: Matrix, kind: YKind, wanted: YKind) -> Matrix:
    """Convert between stated signal kinds. An unknown kind on either side converts nothing."""
    if kind == wanted or "unknown" in (kind, wanted):
        return y
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        if kind in _FULL_SCALE and wanted == "absorbance":
            return -np.log10(y / _FULL_SCALE[kind])
        if kind == "absorbance" and wanted in _FULL_SCALE:
            return 10.0**-y * _FULL_SCALE[wanted]
    if kind.removeprefix("percent_") == wanted.removeprefix("percent_"):
        return y * (_FULL_SCALE[wanted] / _FULL_SCALE[kind])
    raise DataError(f"the signal is {kind}, which cannot be converted to {wanted}")


def describe_range(x: Vector, unit: XUnit) -> str:
    """The ends of an axis, such as "1100-2498 nm"."""
    return f"{x.min():.6g}-{x.max():.6g}" + ("" if unit == "unknown" else f" {unit}")


@lru_cache(maxsize=256)
def _resampling(source_bytes: bytes, unit: XUnit, target_bytes: bytes, target_unit: XUnit) -> _Resampling:
    """The axes come as bytes, which the cache can hash."""
    # Step 1: the source axis in the target's unit, ascending.
    stated = np.frombuffer(source_bytes)
    target = np.frombuffer(target_bytes)
    source = _convert_axis(stated, unit, target, target_unit)
    order = np.argsort(source)
    source = source[order]

    # Step 2: the source points around each target point.
    steps = np.diff(source)
    left = np.clip(np.searchsorted(source, target) - 1, 0, len(steps) - 1)
    right = left + 1
    nearest = np.where(target - source[left] > source[right] - target, right, left)
    usual_step = _usual_steps(steps, left)

    # Step 3: if every target point is a source point, picking columns is enough.
    on_a_point = np.abs(source[nearest] - target) <= SAME_POSITION * np.minimum(usual_step, steps[left])
    if on_a_point.all():
        columns = order[nearest]
        same_axis = np.array_equal(columns, np.arange(len(source)))
        return _Resampling(columns=None if same_axis else columns, weights=None)

    # Step 4: refuse to make up values.
    outside = ~on_a_point & ((target < source[0]) | (target > source[-1]))
    if outside.any():
        units_may_differ = "unknown" in (unit, target_unit) and not _overlap(source, target)
        hint = "; if the units differ, state them with x_unit" if units_may_differ else ""
        raise DataError(
            f"the axis {describe_range(stated, unit)} does not cover {describe_range(target, target_unit)}"
            f" and is never extrapolated{hint}"
        )
    if "m/z" in (unit, target_unit):
        raise DataError("the m/z values differ, and a peak table is never resampled")
    in_a_gap = ~on_a_point & (steps[left] > GAP * usual_step)
    if in_a_gap.any():
        start = left[in_a_gap][0]
        raise DataError(f"the axis has a gap at {describe_range(source[start : start + 2], target_unit)}")

    # Step 5: interpolate.
    columns, weights = _cubic_weights(source, target, left)
    return _Resampling(order[columns], weights)


def _usual_steps(steps: Vector, positions: Indices) -> Vector:
    offsets = np.arange(-NEARBY_STEPS, NEARBY_STEPS + 1)
    nearby = np.clip(positions[:, None] + offsets, 0, len(steps) - 1)
    return np.sort(steps[nearby])[:, NEARBY_STEPS]


def _convert_axis(x: Vector, unit: XUnit, target: Vector, target_unit: XUnit) -> Vector:
    if unit == target_unit or unit == "unknown":
        return x
    if target_unit == "unknown":
        # Columns with bare numbers are wavelengths. Were they not, the spectrum would fail its checks.
        if _overlap(x, target) or unit not in _SPECTRAL_UNITS:
            return x
        target_unit = "nm"
    if unit not in _SPECTRAL_UNITS or target_unit not in _SPECTRAL_UNITS or x[0] <= 0:
        raise DataError(f"the axis {describe_range(x, unit)} cannot be converted to {target_unit}")
    return _from_nm(_to_nm(x, unit), target_unit)


def _to_nm(x: Vector, unit: XUnit) -> Vector:
    if unit == "cm-1":
        return 1e7 / x
    return x * 1e3 if unit == "um" else x


def _from_nm(x_nm: Vector, unit: XUnit) -> Vector:
    if unit == "cm-1":
        return 1e7 / x_nm
    return x_nm / 1e3 if unit == "um" else x_nm


def _overlap(x: Vector, other: Vector) -> bool:
    return bool(x[0] <= other[-1] and other[0] <= x[-1])


def _cubic_weights(source: Vector, target: Vector, left: Indices) -> tuple[Indices, Matrix]:
    """Lagrange weights on the four points around each target. Both have shape (4, targets)."""
    count = min(4, len(source))
    columns = np.clip(left - 1, 0, len(source) - count) + np.arange(count)[:, None]
    nodes = source[columns]
    weights = np.ones(nodes.shape)
    for node, other in permutations(range(count), 2):
        weights[node] *= (target - nodes[other]) / (nodes[node] - nodes[other])
    # Beside a detector join the nodes crowd and a cubic amplifies noise: use a straight line there.
    share = (target - source[left]) / (source[left + 1] - source[left])
    linear = (columns == left) * (1 - share) + (columns == left + 1) * share
    amplifies_noise = np.abs(weights).sum(axis=0) > MOST_TOTAL_WEIGHT
    return columns, np.where(amplifies_noise, linear, weights)
