"""Timing a call."""

import time
from collections.abc import Callable
from timeit import Timer

FEWEST_RUNS = 3


def seconds(
    work: Callable[[], object],
    budget: float = 1.0,
    clock: Callable[[], float] = time.perf_counter,
    fewest_runs: int = FEWEST_RUNS,
) -> float:
    """The quickest of the runs that fit in `budget` seconds. The others include imports and other processes."""
    timer, end = Timer(work, timer=clock), time.perf_counter() + budget
    runs: list[float] = []
    while len(runs) < fewest_runs or time.perf_counter() < end:
        runs.append(timer.timeit(1))
    return min(runs)


def processor_seconds(work: Callable[[], object]) -> float:
    """For work on one thread of this process. A busy machine would slow long calls more than short ones."""
    return seconds(work, clock=time.process_time)
