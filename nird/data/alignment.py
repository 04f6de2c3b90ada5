"""Bringing spectra onto another axis, unit and signal kind. Nothing is extrapolated."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from nird.data.spectra import Indices, Matrix, Spectra, Vector
from nird.data.units import XUnit, YKind
from nird.errors import DataError

# Exports round their axes: positions this close, as a share of the step, are the same position.
SAME_POSITION = 0.02
# A step this many times the usual one nearby is a gap.
GAP = 2.75

_TO_NM = {"nm": lambda x: x, "um": lambda x: x * 1e3, "cm-1": lambda x: 1e7 / x}
_FROM_NM = {**_TO_NM, "um": lambda x: x / 1e3}
_FULL_SCALE = {"reflectance": 1, "transmittance": 1, "percent_reflectance": 100, "percent_transmittance": 100}


def align(spectra: Spectra, x: Vector, x_unit: XUnit, y_kind: YKind) -> Matrix:
    """The spectra's values at the positions `x`, as `y_kind`. Shape (spectra, len(x))."""
    y = convert_signal(spectra.y, spectra.y_kind, y_kind)
    columns, weights = _resampling(spectra.x.tobytes(), spectra.x_unit, x.tobytes(), x_unit)
    if weights is None:
        return y if columns is None else y.take(columns, axis=1)
    assert columns is not None
    with np.errstate(invalid="ignore", over="ignore"):
        return np.asarray(np.einsum("nkp,kp->np", y.take(columns, axis=1), weights))


def converted(spectra: Spectra, x_unit: XUnit | None, y_kind: YKind | None) -> Spectra:
    """The same points in another axis unit, or as another signal kind."""
    for setting, wanted, stated in (("x_unit", x_unit, spectra.x_unit), ("y_kind", y_kind, spectra.y_kind)):
        if wanted and stated == "unknown":
            raise DataError(f"the files do not state their {setting}, so it cannot be converted; set {setting}")
    x_unit, y_kind = x_unit or spectra.x_unit, y_kind or spectra.y_kind
    x = _convert_axis(spectra.x, spectra.x_unit, spectra.x, x_unit)
    return replace(spectra, x=x, y=convert_signal(spectra.y, spectra.y_kind, y_kind), x_unit=x_unit, y_kind=y_kind)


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
    return f"{x.min():.6g}-{x.max():.6g}" + ("" if unit == "unknown" else f" {unit}")


@lru_cache(maxsize=256)
def _resampling(
    source_bytes: bytes, unit: XUnit, target_bytes: bytes, target_unit: XUnit
) -> tuple[Indices | None, Matrix | None]:
    """Which source columns, with which weights, make each target point. None where none are needed."""
    stated, target = np.frombuffer(source_bytes), np.frombuffer(target_bytes)
    source = _convert_axis(stated, unit, target, target_unit)
    order = np.argsort(source)
    source = source[order]
    steps = np.diff(source)
    left = np.clip(np.searchsorted(source, target) - 1, 0, len(steps) - 1)
    nearest = left + (target - source[left] > source[left + 1] - target)
    usual_step = np.sort(steps[np.clip(left[:, None] + np.arange(-5, 6), 0, len(steps) - 1)])[:, 5]
    on_a_point = np.abs(source[nearest] - target) <= SAME_POSITION * np.minimum(usual_step, steps[left])
    if on_a_point.all():
        columns = order[nearest]
        return (None if np.array_equal(columns, np.arange(len(source))) else columns), None
    if (~on_a_point & ((target < source[0]) | (target > source[-1]))).any():
        hint = "; if the units differ, state them with x_unit" if "unknown" in (unit, target_unit) else ""
        raise DataError(
            f"the axis {describe_range(stated, unit)} does not cover {describe_range(target, target_unit)}"
            f" and is never extrapolated{'' if _overlap(source, target) else hint}"
        )
    if "m/z" in (unit, target_unit):
        raise DataError("the m/z values differ, and a peak table is never resampled")
    if (in_a_gap := ~on_a_point & (steps[left] > GAP * usual_step)).any():
        start = left[in_a_gap][0]
        raise DataError(f"the axis has a gap at {describe_range(source[start : start + 2], target_unit)}")
    columns, weights = _cubic_weights(source, target, left)
    return order[columns], weights


def _convert_axis(x: Vector, unit: XUnit, target: Vector, target_unit: XUnit) -> Vector:
    if unit == target_unit or unit == "unknown":
        return x
    if target_unit == "unknown":
        # Columns with bare numbers are wavelengths. Were they not, the spectrum would fail its checks.
        if _overlap(x, target) or unit not in _TO_NM:
            return x
        target_unit = "nm"
    if unit not in _TO_NM or target_unit not in _TO_NM or x[0] <= 0:
        raise DataError(f"the axis {describe_range(x, unit)} cannot be converted to {target_unit}")
    return np.asarray(_FROM_NM[target_unit](_TO_NM[unit](x)))  # type: ignore[no-untyped-call]


def _overlap(x: Vector, other: Vector) -> bool:
    return bool(x[0] <= other[-1] and other[0] <= x[-1])


def _cubic_weights(source: Vector, target: Vector, left: Indices) -> tuple[Indices, Matrix]:
    """Lagrange weights on the four points around each target. Both have shape (4, targets)."""
    count = min(4, len(source))
    columns = np.clip(left - 1, 0, len(source) - count) + np.arange(count)[:, None]
    nodes = source[columns]
    weights = np.ones(nodes.shape)
    for node, other in np.argwhere(~np.eye(count, dtype=bool)):
        weights[node] *= (target - nodes[other]) / (nodes[node] - nodes[other])
    # Beside a detector join the nodes crowd and a cubic amplifies noise: use a straight line there.
    share = (target - source[left]) / (source[left + 1] - source[left])
    linear = (columns == left) * (1 - share) + (columns == left + 1) * share
    return columns, np.where(np.abs(weights).sum(axis=0) > 2, linear, weights)
