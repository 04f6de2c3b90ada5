"""Where a chart's parts go, in per cent of its area, so that one SVG fits any screen and its text keeps its size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from nird.data.spectra import Vector

MOST_VERTICES = 1200


class Tick(NamedTuple):
    at: float
    label: str


@dataclass(frozen=True)
class Scale:
    start: float  # at the left, or at the top
    end: float

    def __call__(self, value: float) -> float:
        return round(100 * (value - self.start) / (self.end - self.start), 2)

    def ticks(self, most: int = 6) -> list[Tick]:
        low, high = sorted((self.start, self.end))
        power = 10.0 ** math.floor(math.log10((high - low) / most))
        step = next(each * power for each in (1, 2, 5, 10) if each * power * most >= (high - low) * 0.999)
        values = (number * step for number in range(math.ceil(low / step), math.floor(high / step) + 1))
        return [Tick(self(value), f"{value:.6g}".replace("-", "−")) for value in values]


def upward(values: Sequence[float]) -> Scale:
    low, high = min(values), max(values)
    margin = (high - low) * 0.1 or abs(high) * 0.1 or 1
    return Scale(high + margin, low - margin)


class Curve(NamedTuple):
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    vertices: str


def curve(x: Vector, y: Vector) -> Curve | None:
    """A spectrum's line. A long one keeps the highest and lowest point of each stretch, so that spikes show."""
    usable = np.abs(y) < 1e150
    x, y = x[usable], y[usable]
    if len(x) < 2:
        return None
    if len(x) > MOST_VERTICES:
        stretches = np.array_split(np.arange(len(x)), MOST_VERTICES // 2)
        kept = np.unique([each[[y[each].argmin(), y[each].argmax()]] for each in stretches])
        x, y = x[kept], y[kept]
    across, up = Scale(float(x.min()), float(x.max())), upward(y.tolist())
    vertices = " ".join(f"{across(one)},{up(other)}" for one, other in zip(x.tolist(), y.tolist(), strict=True))
    return Curve(across.ticks(8), up.ticks(), vertices)
