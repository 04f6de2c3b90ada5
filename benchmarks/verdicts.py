"""How often results are ok, and how often their intervals hold the reference value."""

from collections.abc import Sequence

import numpy as np

import nird
from benchmarks.printing import percent, table
from benchmarks.protocol import Case

STATUSES = ("ok", "warning", "invalid")


class Verdicts:
    def __init__(self) -> None:
        self._statuses: dict[str, list[str]] = {}
        self._inside: dict[str, list[bool]] = {}

    def add(self, row: str, case: Case, results: Sequence[nird.Result]) -> None:
        lower, upper = case.column(results, "lower"), case.column(results, "upper")
        inside = (lower <= case.truth) & (case.truth <= upper)
        self._statuses.setdefault(row, []).extend(each.status for each in results)
        self._inside.setdefault(row, []).extend(inside[np.isfinite(lower + case.truth)].tolist())

    def print(self, title: str) -> None:
        rows = [
            [
                row,
                str(len(statuses)),
                *(percent(statuses.count(each) / len(statuses)) for each in STATUSES),
                percent(float(np.mean(self._inside[row]))),
            ]
            for row, statuses in self._statuses.items()
        ]
        table(title, ["Task", "Results", *STATUSES, "Inside the 95 % interval"], rows)
