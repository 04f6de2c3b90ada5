"""Preprocessing steps, written as text such as `snv` or `savgol:15:2:1`, in NumPy alone."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from nird.data.spectra import Indices, Matrix, Vector
from nird.errors import UsageError, unknown


@dataclass(frozen=True, eq=False)
class Step:
    """One step, with all that it needs to be applied again."""

    name: str
    parameters: tuple[int, ...] = ()
    learned: Matrix | None = None  # what the step took from the calibration set
    origin: str = ""  # an imported step's name where it came from; such a step is never fitted again
    arrays: tuple[NDArray[Any], ...] = ()  # an imported step's constants

    @property
    def learns(self) -> bool:
        """Whether it takes something from the calibration set."""
        return bool(_KINDS[self.name].learn) and not self.origin

    def __str__(self) -> str:
        return self.origin or ":".join(map(str, (self.name, *self.parameters)))


def _snv(y: Matrix, x: Vector, step: Step) -> Matrix:
    """Standard normal variate: each spectrum gets mean 0 and standard deviation 1."""
    centred: Matrix = y - y.mean(axis=1, keepdims=True)
    sd = np.sqrt(np.vecdot(centred, centred) / (y.shape[1] - 1))
    return np.asarray(centred / sd[:, None])


def _normalize(y: Matrix, x: Vector, step: Step) -> Matrix:
    lengths = np.sqrt(np.vecdot(y, y))
    return np.asarray(y / lengths[:, None])


def _msc(y: Matrix, x: Vector, step: Step) -> Matrix:
    """Multiplicative scatter correction: fit y = a + b m to the mean spectrum m, and give (y - a) / b."""
    assert step.learned is not None
    mean_spectrum = step.learned[0]
    level = mean_spectrum.mean()
    shape = mean_spectrum - level
    centred = y - y.mean(axis=1, keepdims=True)
    b = centred @ shape / (shape @ shape)
    return np.asarray(centred / b[:, None] + level)


def _mean_spectrum(y: Matrix) -> Matrix:
    return np.asarray(y.mean(axis=0, keepdims=True))


def _detrend(y: Matrix, x: Vector, step: Step) -> Matrix:
    """Subtract each spectrum's least-squares polynomial."""
    basis = _polynomials(x.tobytes(), *step.parameters)
    return y - y @ basis @ basis.T


def _savgol(y: Matrix, x: Vector, step: Step) -> Matrix:
    """Savitzky-Golay. The ends take their values from the polynomials of the first and the last window."""
    window = step.parameters[0]
    half = window // 2
    weights = _savgol_weights(*step.parameters)
    start = y[:, :window] @ weights[:half].T
    middle = np.einsum("npw,w->np", sliding_window_view(y, window, axis=1), weights[half])
    end = y[:, -window:] @ weights[half + 1 :].T
    return np.hstack([start, middle, end])


def _sparse(y: Matrix, x: Vector, step: Step) -> Matrix:
    """Each new point is a weighted sum of a few old ones."""
    sources, weights, offset = step.arrays
    terms = (y.take(columns, axis=1) * weight for columns, weight in zip(sources, weights, strict=True))
    return np.asarray(sum(terms, start=offset))


def _low_rank(y: Matrix, x: Vector, step: Step) -> Matrix:
    left, right, offset = step.arrays
    return np.asarray(y + y @ left @ right + offset)


def _dense(y: Matrix, x: Vector, step: Step) -> Matrix:
    matrix, offset = step.arrays
    return np.asarray(y @ matrix + offset)


def _ratio(y: Matrix, x: Vector, step: Step) -> Matrix:
    """Subtract one weighted sum of the spectrum, and divide by another."""
    level_weights, size_weights = step.arrays
    levels = y @ level_weights
    sizes = y @ size_weights
    return np.asarray((y - levels[:, None]) / sizes[:, None])


def _norm(y: Matrix, x: Vector, step: Step) -> Matrix:
    order = float(step.arrays[0][0])
    return np.asarray(y / np.linalg.norm(y, order, axis=1, keepdims=True))


def _peak(y: Matrix, x: Vector, step: Step) -> Matrix:
    """Scale the highest point to 1, after moving the lowest to 0 if the step's constant is 1."""
    lowered = y - step.arrays[0] * y.min(axis=1, keepdims=True)
    return np.asarray(lowered / lowered.max(axis=1, keepdims=True))


@lru_cache(maxsize=64)
def _polynomials(axis: bytes, order: int) -> Matrix:
    """Orthonormal columns that span the polynomials. The axis comes as bytes, which a cache can hash."""
    x = np.frombuffer(axis)
    powers = np.vander((x - x.mean()) / np.ptp(x), order + 1)
    return np.asarray(np.linalg.qr(powers).Q)


@lru_cache(maxsize=64)
def _savgol_weights(window: int, order: int, derivative: int) -> Matrix:
    """Row i gives the derivative, per point, at position i of the window. The outer rows serve the ends."""
    half = window // 2
    powers = np.vander(np.linspace(-1, 1, window), order + 1, increasing=True)
    polynomials = np.polynomial.polynomial.polyder(np.linalg.pinv(powers), derivative, scl=1 / half)
    return np.asarray(powers[:, : len(polynomials)] @ polynomials)


class _Kind(NamedTuple):
    apply: Callable[[Matrix, Vector, Step], Matrix]
    defaults: tuple[int, ...] = ()
    learn: Callable[[Matrix], Matrix] | None = None
    by_segment: bool = False  # it looks at neighbours, so it must not reach across a gap between ranges


_WRITTEN = {
    "snv": _Kind(_snv),
    "msc": _Kind(_msc, learn=_mean_spectrum),
    "normalize": _Kind(_normalize),
    "detrend": _Kind(_detrend, (2,)),
    "savgol": _Kind(_savgol, (15, 2, 0), by_segment=True),
}
_IMPORTED = {"sparse": _sparse, "low_rank": _low_rank, "dense": _dense, "ratio": _ratio, "norm": _norm, "peak": _peak}
_KINDS = _WRITTEN | {name: _Kind(apply) for name, apply in _IMPORTED.items()}
_SAVGOL_SHORTHANDS = {"smooth": 0, "d1": 1, "d2": 2}
_SPELLINGS = {"normalise": "normalize", "norm": "normalize", "sg": "savgol"}


def parse_step(text: str) -> Step:
    """The step that a user wrote, with defaults for the parameters left out. Raises `UsageError` if it is none."""
    name, *words = re.split(r"[:,]", text.lower().replace(" ", ""))
    name = _SPELLINGS.get(name, name)
    if name in _WRITTEN:
        defaults = _WRITTEN[name].defaults
    elif name in _SAVGOL_SHORTHANDS:
        defaults = _WRITTEN["savgol"].defaults[:2]  # the name gives the derivative
    else:
        raise UsageError(unknown("preprocessing step", name, [*_WRITTEN, *_SAVGOL_SHORTHANDS]))
    if len(words) > len(defaults) or not all(word.isdecimal() for word in words):
        raise UsageError(f'cannot read the step "{text}"; write it like {Step(name, defaults)}')
    parameters = (*map(int, words), *defaults[len(words) :])
    if name in _SAVGOL_SHORTHANDS:
        step = Step("savgol", (*parameters, _SAVGOL_SHORTHANDS[name]))
    else:
        step = Step(name, parameters)
    if step.name == "savgol":
        _check_savgol(step)
    return step


def _check_savgol(step: Step) -> None:
    window, order, derivative = step.parameters
    if window % 2 == 0 or window < 3 or not derivative <= order < window:
        raise UsageError(
            f"savgol:WINDOW:ORDER:DERIVATIVE needs an odd window of 3 or more, and derivative <= order"
            f" < window; got {step}"
        )


@dataclass(frozen=True, eq=False)
class Preprocessing:
    """Keeps the columns inside the ranges, then applies the steps in order."""

    x: Vector  # the positions kept; imported steps may drop some of the columns later
    columns: Indices  # where they are on the model's axis
    breaks: tuple[int, ...] = ()  # the kept columns at which a new range starts
    steps: tuple[Step, ...] = ()

    def __post_init__(self) -> None:
        shortest = np.diff([0, *self.breaks, len(self.x)]).min()
        for step in self.steps:
            # The first parameter is a window's width, or a polynomial's order.
            needed = step.parameters[0] if step.parameters else 1
            available = shortest if _KINDS[step.name].by_segment else len(self.x) - 2
            if needed > available:
                raise UsageError(f"the step {step} needs more than the {shortest} points of the shortest range")

    @property
    def learns(self) -> bool:
        """Whether it depends on the calibration set, and so must be fitted inside each fold."""
        return any(step.learns for step in self.steps)

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for two that do the same."""
        steps = [(str(step), step.learned is None or step.learned.tobytes()) for step in self.steps]
        constants = [array.tobytes() for step in self.steps for array in step.arrays]
        return self.columns.tobytes(), self.breaks, *steps, *constants

    @property
    def ranges(self) -> list[tuple[float, float]]:
        """The first and the last position of each range."""
        return [(float(part[0]), float(part[-1])) for part in np.split(self.x, self.breaks)]

    def fit(self, spectra: Matrix) -> Self:
        """With what its steps learn from these spectra, each after the steps before it."""
        if not self.learns:
            return self
        y = self._crop(spectra)
        steps = []
        for step in self.steps:
            learn = _KINDS[step.name].learn
            fitted = replace(step, learned=learn(y)) if learn and step.learns else step
            steps.append(fitted)
            y = self._apply(fitted, y)
        return replace(self, steps=tuple(steps))

    def apply(self, spectra: Matrix) -> Matrix:
        """Shape (spectra, kept points). A spectrum that a step cannot scale, such as a flat one, gives NaN."""
        y = self._crop(spectra)
        for step in self.steps:
            y = self._apply(step, y)
        return y

    def _crop(self, spectra: Matrix) -> Matrix:
        return spectra if len(self.columns) == spectra.shape[1] else spectra.take(self.columns, axis=1)

    def _apply(self, step: Step, y: Matrix) -> Matrix:
        kind = _KINDS[step.name]
        with np.errstate(divide="ignore", invalid="ignore"):
            if kind.by_segment and self.breaks:
                parts = zip(np.split(y, self.breaks, axis=1), np.split(self.x, self.breaks), strict=True)
                return np.hstack([kind.apply(part, x, step) for part, x in parts])
            return kind.apply(y, self.x, step)


def columns_in(x: Vector, ranges: Sequence[tuple[float, float]]) -> Indices:
    """The columns of `x` inside any of the ranges, ends included; all of them without ranges."""
    if not len(ranges):
        return np.arange(len(x))
    inside = np.zeros(len(x), dtype=bool)
    for low, high in map(sorted, ranges):
        here = (x >= low) & (x <= high)
        if here.sum() < 2:
            raise UsageError(f"the range {low:g}:{high:g} holds {here.sum()} points of the axis {x[0]:g}-{x[-1]:g}")
        inside |= here
    return np.flatnonzero(inside)


def breaks_in(columns: Indices) -> tuple[int, ...]:
    """The places among ascending `columns` at which a new range starts, after a gap."""
    before_gaps = np.flatnonzero(np.diff(columns) > 1)
    return tuple((before_gaps + 1).tolist())
