"""Where the parts of a control chart go."""

import math
from bisect import bisect_left
from datetime import datetime
from typing import NamedTuple

from nird.monitoring.joins import seconds
from nird.web.charts import Chart, Dot, Mark
from nird.web.geometry import Scale, Tick, vertical_scale

MOST_DATES = 4  # along the axis


class Layout(NamedTuple):
    """A chart's parts, with their places in per cent of its area."""

    x_ticks: list[Tick]
    y_ticks: list[Tick]
    lines: list[tuple[str, float]]  # CSS class and y
    dots: list[tuple[Dot, float, float]]  # with x and y
    marks: list[tuple[Mark, float]]  # with x
    vertices: str  # the `points` of an SVG polyline


def lay_out(chart: Chart) -> Layout:
    """Place a chart's parts. Points are evenly spaced in their order, since laboratory values come in bursts."""
    lines = _level_lines(chart)
    count = max(len(chart.points), 1)
    x_scale = Scale(-0.5, count - 0.5)
    y_scale = vertical_scale([level for _, level in lines] + [dot.error or 0 for dot in chart.points])

    dots = []
    for position, dot in enumerate(chart.points):
        y = 0 if dot.error is None else y_scale(dot.error)  # an invalid scan sits on the top edge
        dots.append((dot, x_scale(position), y))

    first_dated = count // (2 * MOST_DATES)
    dated = dots[first_dated :: math.ceil(count / MOST_DATES)]

    times = [seconds(dot.time) for dot in chart.points]
    marks = []
    for mark in chart.marks:
        next_position = bisect_left(times, seconds(mark.time))
        marks.append((mark, x_scale(next_position - 0.5)))

    return Layout(
        x_ticks=[Tick(x, _day_label(dot.time)) for dot, x, _ in dated],
        y_ticks=y_scale.ticks(),
        lines=[(kind, y_scale(level)) for kind, level in lines],
        dots=dots,
        marks=marks,
        vertices=" ".join(f"{x},{y}" for dot, x, y in dots if dot.error is not None),
    )


def _level_lines(chart: Chart) -> list[tuple[str, float]]:
    lines = [("centre", 0.0)]
    for kind, limit in (("warn", chart.warning_limit), ("action", chart.action_limit)):
        if limit:
            lines += [(kind, limit), (kind, -limit)]
    return lines


def _day_label(time: str) -> str:
    moment = datetime.fromisoformat(time)
    return f"{moment.day} {moment:%b}"
