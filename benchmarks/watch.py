"""The instrument watch: its false alarms on unchanged instruments, and how soon it sees a change."""

import csv
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import brentq

import nird
from benchmarks import data
from benchmarks.printing import percent, table
from benchmarks.protocol import TASKS, Task
from nird.data.alignment import align
from nird.prediction.changes import follow
from nird.prediction.pipeline import Pipeline

STANDARDS = 10
RECIPES = ((), ("snv", "d1"))
CORN_UNCHANGED = 60  # the rest were measured after a real change
PUBLISHED = ("nirsoil", "tecator", "kernels", "cassava")
SMALL = {"cgl": ["spectra"], "milk": ["spectra"], "gasoline": ["spectra"]}
HANDHELDS = ["micronir1700rep1", "micronir2200", "nirscan_nano", "nirone22", "tellspec", "scio", "f750"]
SCANS_BEFORE = 12
SCANS_AFTER = 30
SIZES = (0.15, 0.55, 1, 2)  # of the bias, in half-widths
MOST_OK = 10

Change = Callable[[nird.Vector, nird.Matrix, float], nird.Matrix]  # from the axis, the spectra and a size up to 1


class Case(NamedTuple):
    name: str
    folder: str
    pipeline: Pipeline
    test: nird.Spectra  # in file order

    def results(self, spectra: nird.Spectra) -> list[nird.Result]:
        return nird.predict(self.pipeline.model, spectra, transfer=self.pipeline.transfer)

    def predict(self, spectra: nird.Matrix) -> nird.Matrix:
        model, transfer = self.pipeline.model, self.pipeline.transfer
        return transfer.apply(model, spectra).predictions if transfer else model.predict(spectra)


def _shift(x: nird.Vector, y: nird.Matrix, size: float) -> nird.Matrix:
    return CubicSpline(x, y, axis=1)(np.clip(x - 5 * size * np.median(np.diff(x)), x[0], x[-1]))


def _bandwidth(x: nird.Vector, y: nird.Matrix, size: float) -> nird.Matrix:
    return y + min(1, 100 * size) * (gaussian_filter1d(y, max(1, 10 * np.sqrt(size)), axis=1, mode="nearest") - y)


def _stray_light(x: nird.Vector, y: nird.Matrix, size: float) -> nird.Matrix:
    share = 0.3 * size * 10 ** -y.mean()
    return -np.log10((10**-y + share) / (1 + share)) if np.abs(y).max() < 8 else y


def _band(x: nird.Vector, y: nird.Matrix, size: float) -> nird.Matrix:
    return y + 0.1 * size * np.abs(y).mean() * np.exp(-0.5 * ((np.linspace(0, 1, len(x)) - 0.37) / 0.03) ** 2)


CHANGES: dict[str, Change] = {
    "Wavelength shift": _shift,
    "Bandwidth": _bandwidth,
    "Gain": lambda x, y, size: y * (1 + 0.3 * size),
    "Stray light": _stray_light,
    "Tilted baseline": lambda x, y, size: y + 0.2 * size * np.abs(y).mean() * np.linspace(-1, 1, len(x)),
    "A foreign band": _band,
}


def run() -> None:
    cases = list(_cases())
    rows = []
    for name in dict.fromkeys(case.name for case in cases):
        flags = [_flags(case) for case in cases if case.name == name]
        in_file_order, by_value = (np.concatenate(each) for each in zip(*flags, strict=True))
        rows.append([name, str(len(in_file_order)), percent(in_file_order.mean()), percent(by_value.mean())])
    table("Results flagged on unchanged instruments", ["Set", "Results", "In file order", "Sorted by value"], rows)

    rows = []
    for name, change in CHANGES.items():
        counts = {size: [_count_ok(case, change, size) for case in cases[::3]] for size in SIZES}
        rows.append([name, *(_summary([each for each in counts[size] if each], size) for size in SIZES)])
    header = [f"{SIZES[0]}: flagged", *(f"{size}: median ok, at most {MOST_OK}" for size in SIZES[1:])]
    table(f"The {SCANS_AFTER} scans after a change, by its bias in half-widths", ["Change", *header], rows)


def _cases() -> Iterator[Case]:
    for task in (*TASKS, Task("wheat A2", "wheat", "A1", ("A2",), ("protein",), 12)):
        ids = data.spectra(task.folder, task.master).ids
        splits = (
            data.seeded_splits(ids[:CORN_UNCHANGED], range(5))
            if task.name == "corn"
            else data.random_splits(task.folder)
        )
        instruments = [task.master, *task.slaves] if task.name in ("corn", "tablets", "wheat A3") else task.slaves
        for split in splits:
            yield from _cases_of(task, instruments, split.calibration, split.test)
    for folder in PUBLISHED:
        lines = (data.DATA / folder / "sets.csv").read_text().splitlines()
        sets = {row["sample_id"]: row["set"] for row in csv.DictReader(lines)}
        calibration = [sample for sample, name in sets.items() if name == "train"]
        test = [sample for sample, name in sets.items() if name != "train"]
        yield from _cases_of(Task(folder, folder, "spectra", (), (), None), ["spectra"], calibration, test)
    for folder, instruments in (SMALL | {"sugarcane": HANDHELDS}).items():
        for instrument in instruments:
            ids = np.random.default_rng(0).permutation(sorted(set(data.spectra(folder, instrument).ids))).tolist()
            cut = 2 * len(ids) // 3
            yield from _cases_of(Task(folder, folder, instrument, (), (), None), [instrument], ids[:cut], ids[cut:])


def _cases_of(
    task: Task, instruments: Sequence[str], calibration: Sequence[str], test: Sequence[str]
) -> Iterator[Case]:
    master = data.spectra(task.folder, task.master)
    for recipe in RECIPES:
        model = nird.calibrate(
            master.select(calibration),
            data.references(task.folder),
            properties=task.properties,
            components=None if recipe else task.factors,
            ranges=task.ranges,
            preprocess=recipe,
        )
        for instrument in instruments:
            scans = data.spectra(task.folder, instrument)
            transfer = None
            if instrument != task.master:
                standards = scans.select(nird.choose_standards(model, STANDARDS))
                transfer = nird.fit_transfer(model, master=master, slave=standards, method="wiener")
            in_file_order = scans.take([row for row, sample in enumerate(scans.ids) if sample in test])
            yield Case(task.folder, task.folder, Pipeline(model, transfer), in_file_order)


def _flags(case: Case) -> tuple[list[bool], list[bool]]:
    """Whether each result is flagged: in file order, and with the scans sorted by each property in turn."""

    def flags(spectra: nird.Spectra) -> list[bool]:
        return ["instrument_changed" in result.codes for result in case.results(spectra)]

    values = data.reference_values(case.folder, case.test.ids, case.pipeline.model.names)
    by_value = [flag for column in values.T for flag in flags(case.test.take(np.argsort(column).tolist()))]
    return flags(case.test), by_value


def _count_ok(case: Case, change: Change, size: float) -> tuple[int, int] | None:
    """How many scans after the change the daemon would give as ok, and would flag, for the property that moves most."""
    model, watch = case.pipeline.model, case.pipeline.watch
    assert watch
    random = np.random.default_rng(0)
    spectra = align(case.test, model.x, model.x_unit, model.y_kind)
    spectra = spectra[[result.status != "invalid" for result in case.results(case.test)[:: len(model.names)]]]
    scans = spectra[np.resize(random.permutation(len(spectra)), SCANS_BEFORE + SCANS_AFTER)]
    after = scans[SCANS_BEFORE:]

    def biases(amount: float) -> nird.Vector:
        return (
            np.abs((case.predict(change(model.x, after, amount)) - case.predict(after)).mean(axis=0))
            / watch.half_widths
        )

    if not biases(1).max() > size > biases(1e-9).max():
        return None  # the model does not mind this change
    amount = brentq(lambda amount: biases(amount).max() - size, 1e-9, 1, rtol=0.01)
    place = int(biases(amount).argmax())
    changed = np.vstack([scans[:SCANS_BEFORE], change(model.x, after, amount)])
    is_flagged = np.zeros(len(changed), bool)
    for spell in follow(watch, changed, 0, {place: None})[place]:
        # A batch is flagged from the change's first scan. The daemon has sent those before it knows.
        found_at = (spell.first or 0) + next(iter(spell.states.values())).scans - 1
        is_flagged[[row for row in spell.states if row >= found_at]] = True
    on_axis = replace(case.test.take([0] * len(changed)), x=model.x, y=changed, x_unit=model.x_unit)
    alone = [each.results[place].status == "ok" for each in case.pipeline.predict(case.pipeline.align(on_axis))]
    return int((alone & ~is_flagged)[SCANS_BEFORE:].sum()), int(is_flagged[SCANS_BEFORE:].sum())


def _summary(counts: Sequence[tuple[int, int]], size: float) -> str:
    ok, flagged = np.array(counts).T
    if size == SIZES[0]:
        return percent(flagged.mean() / SCANS_AFTER)
    return f"{np.median(ok):.0f}, {(ok <= MOST_OK).sum()}/{len(ok)}"
