"""Simulated labs of the usual size and of ten times that. nird's defaults were not developed on them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

import nird
from benchmarks.printing import number, table
from nird.data.alignment import align
from nird.data.simulation import simulate

SIZES = {"Usual": (200, 700), "10 x samples": (2000, 700), "10 x points": (200, 7000)}


class Lab(NamedTuple):
    master: nird.Spectra
    slave: nird.Spectra
    references: nird.References  # with `grade`, a class, among its texts


def labs() -> Iterator[Lab]:
    for samples, points in SIZES.values():
        simulated, random = simulate(9001, samples), np.random.default_rng(9002)
        x = np.linspace(1100, 2496, points).round(4)
        master, slave = (
            replace(
                each, x=x, y=(align(each, x, "nm", "absorbance") + random.normal(0, 5e-5, (samples, points))).round(6)
            )
            for each in (simulated.master, simulated.slaves["intake"])
        )
        grades = np.where(simulated.references.values["protein"] > 11, "high", "low").tolist()
        yield Lab(master, slave, replace(simulated.references, texts={"grade": grades}))


def print_by_size(title: str, measure: Callable[[Lab], Mapping[str, float]]) -> None:
    """Seconds for each piece of work at each size, the slowest first."""
    columns = [measure(lab) for lab in labs()]
    rows = [[name, *(number(1e3 * each[name]) for each in columns)] for name in columns[0]]
    rows.sort(key=lambda row: -max(map(float, row[1:])))
    table(title, ["ms", *SIZES], rows)
