"""The transfer tasks, and how a transfer is scored on one split of one of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

import nird
from benchmarks import data


class Task(NamedTuple):
    name: str
    folder: str
    master: str
    slaves: tuple[str, ...]
    properties: tuple[str, ...]
    factors: int | None  # None leaves them to cross-validation
    ranges: tuple[tuple[float, float], ...] = ()

    def calibrate(self, instrument: str, split: data.Split) -> nird.Model:
        return nird.calibrate(
            data.spectra(self.folder, instrument).select(split.calibration),
            data.references(self.folder),
            properties=self.properties,
            components=self.factors,
            ranges=self.ranges,
        )

    def cases(self, splits: Sequence[data.Split]) -> Iterator["Case"]:
        for split in splits:
            model = self.calibrate(self.master, split)
            yield from (Case(self, split, model, slave) for slave in self.slaves)


CORN = Task("corn", "corn", "m5", ("mp5", "mp6"), ("moisture", "oil", "protein", "starch"), 9)
TABLETS = Task("tablets", "tablets", "instrument1", ("instrument2",), ("assay",), 11, ((600, 1658),))
TASKS = (
    CORN,
    TABLETS,
    Task("wheat A3", "wheat", "A1", ("A3",), ("protein",), 12),
    Task("wheat B1", "wheat", "A1", ("B1",), ("protein",), 12, ((730, 1100),)),
)


@dataclass(frozen=True)
class Case:
    """One slave on one split, with the master's model."""

    task: Task
    split: data.Split
    model: nird.Model
    slave: str

    @cached_property
    def truth(self) -> nird.Matrix:
        return data.reference_values(self.task.folder, self.split.test, self.model.names)

    def scans(self, instrument: str, ids: Sequence[str]) -> nird.Spectra:
        return data.spectra(self.task.folder, instrument).select(ids)

    def on_model_axis(self, instrument: str, ids: Sequence[str]) -> nird.Matrix:
        """Linearly interpolated, for the peers, which need one grid. nird is given the scans as they are."""
        scans = self.scans(instrument, ids)
        return np.array([np.interp(self.model.x, scans.x, each) for each in scans.y])

    def fit(
        self, standards: Sequence[str], method: str = "auto", options: Mapping[str, Any] | None = None
    ) -> nird.Transfer:
        """Forced, so that every transfer is scored. `.forced` says that nird would have refused it."""
        master, slave = (self.scans(each, standards) for each in (self.task.master, self.slave))
        return nird.fit_transfer(self.model, master=master, slave=slave, method=method, options=options, force=True)

    def results(self, transfer: nird.Transfer) -> list[nird.Result]:
        return nird.predict(self.model, self.scans(self.slave, self.split.test), transfer=transfer)

    def column(self, results: Sequence[nird.Result], field: str) -> nird.Matrix:
        """A field of the results in the shape of `truth`, with NaN where it is empty."""
        return np.array([getattr(each, field) for each in results], dtype=float).reshape(self.truth.shape)

    def predicted(self, transfer: nird.Transfer) -> nird.Matrix:
        """For every test sample, invalid ones too, since the peers leave none out."""
        return self.column(self.results(transfer), "estimate")

    def untransferred(self, instrument: str) -> nird.Matrix:
        return self.model.predict(self.on_model_axis(instrument, self.split.test))

    def recalibrated(self) -> nird.Matrix:
        model = self.task.calibrate(self.slave, self.split)
        return self.column(nird.predict(model, self.scans(self.slave, self.split.test), transfer=None), "estimate")

    def rmsep(self, predicted: nird.Matrix) -> nird.Vector:
        """For each property. A missing reference value is skipped; a missing prediction gives NaN."""
        return np.asarray(np.sqrt(np.mean((predicted - self.truth) ** 2, axis=0, where=np.isfinite(self.truth))))


class Scores:
    """Figures by row and column of a table, each a mean over the cases."""

    def __init__(self) -> None:
        self.cells: dict[str, dict[str, list[float]]] = {}

    def add(self, row: str, column: str, figures: nird.Vector | float) -> None:
        self.cells.setdefault(row, {}).setdefault(column, []).append(float(np.mean(figures)))

    def mean(self, row: str, column: str) -> float:
        return float(np.mean(self.cells[row][column]))

    def count(self, row: str, column: str) -> str:
        """How many of the cases were true."""
        return f"{sum(self.cells[row][column]):.0f}/{len(self.cells[row][column])}"

    def best(self, rows: Sequence[str], column: str) -> str:
        """The row with the least mean, of those that ran on this column."""
        return min((row for row in rows if column in self.cells.get(row, {})), key=lambda row: self.mean(row, column))

    def wins(self, row: str, other: str, column: str) -> str:
        won = np.less(self.cells[row][column], self.cells[other][column])
        return f"{won.sum()}/{len(won)}"
