"""Timing a call."""

import time
from collections.abc import Callable
from timeit import Timer

FEWEST_RUNS = 3


def seconds(work: Callable[[], object], budget: float = 1.0) -> float:
    """The quickest of the runs that fit in `budget` seconds. The others include imports and other processes."""
    timer, end = Timer(work), time.perf_counter() + budget
    runs: list[float] = []
    while len(runs) < FEWEST_RUNS or time.perf_counter() < end:
        runs.append(timer.timeit(1))
    return min(runs)
