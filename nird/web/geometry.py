"""Where a chart's parts go, in per cent of its area, so that one SVG fits any screen and its text keeps its size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nird.data.spectra import Vector

MOST_VERTICES = 1200
LARGEST_DRAWN = 1e150  # far below where a scale's arithmetic overflows


class Tick(NamedTuple):
    """A label on an axis, and its place in per cent."""

    at: float
    label: str


@dataclass(frozen=True)
class Scale:
    """The values at the two ends of an axis."""

    start: float  # at the left, or at the top
    end: float

    def __call__(self, value: float) -> float:
        """The place of a value, in per cent from the start."""
        return round(100 * (value - self.start) / (self.end - self.start), 2)

    def ticks(self, most: int = 6) -> list[Tick]:
        """Ticks at round values, which cut the axis into at most `most` steps."""
        low, high = sorted((self.start, self.end))
        width = high - low
        power = 10.0 ** math.floor(math.log10(width / most))
        round_steps = [factor * power for factor in (1, 2, 5, 10)]
        # Rounding must not rule out a step that fits exactly.
        step = next(step for step in round_steps if step * most >= width * 0.999)
        values = [number * step for number in range(math.ceil(low / step), math.floor(high / step) + 1)]
        return [Tick(self(value), f"{value:.6g}".replace("-", "−")) for value in values]


def vertical_scale(values: Sequence[float]) -> Scale:
    """An axis that rises upward and holds the values with a margin."""
    low = min(values)
    high = max(values)
    margin = (high - low) * 0.1 or abs(high) * 0.1 or 1
    return Scale(high + margin, low - margin)


class Curve(NamedTuple):
    """A spectrum ready to draw. `vertices` are the `points` of an SVG polyline."""

    x_ticks: list[Tick]
    y_ticks: list[Tick]
    vertices: str


def curve(x: Vector, y: Vector) -> Curve | None:
    """A spectrum's line. A long one keeps the highest and lowest point of each stretch, so that spikes show."""
    usable = np.abs(y) < LARGEST_DRAWN  # false for NaN too
    x = x[usable]
    y = y[usable]
    if len(x) < 2:
        return None
    if len(x) > MOST_VERTICES:
        kept = _extremes(y)
        x = x[kept]
        y = y[kept]
    x_scale = Scale(float(x.min()), float(x.max()))
    y_scale = vertical_scale(y.tolist())
    points = zip(x.tolist(), y.tolist(), strict=True)
    vertices = " ".join(f"{x_scale(position)},{y_scale(signal)}" for position, signal in points)
    return Curve(x_ticks=x_scale.ticks(8), y_ticks=y_scale.ticks(), vertices=vertices)


def _extremes(y: Vector) -> list[int]:
    """The indices of each stretch's lowest and highest value, in order."""
    indices = set()
    for stretch in np.array_split(np.arange(len(y)), MOST_VERTICES // 2):
        values = y[stretch]
        indices.add(int(stretch[values.argmin()]))
        indices.add(int(stretch[values.argmax()]))
    return sorted(indices)
