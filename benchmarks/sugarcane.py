"""Transfers between handheld spectrometers of different makes, each on its own grid."""

import numpy as np

import nird
from benchmarks import data, peers
from benchmarks.printing import number, table
from benchmarks.protocol import Scores, Task
from benchmarks.verdicts import Verdicts

FOLDER = "sugarcane"
PROPERTIES = ("TS", "CP", "ADF", "IVOMD")
SEEDS = range(5)
COUNT = 10
PAIRS = (
    ("micronir1700rep1", "nirscan_nano"),
    ("micronir1700rep1", "tellspec"),
    ("micronir1700rep1", "micronir2200"),
    ("nirscan_nano", "micronir1700rep1"),
    ("nirscan_nano", "tellspec"),
    ("micronir2200", "nirone22"),
    ("f750", "scio"),
    ("scio", "f750"),
)


def run() -> None:
    errors, verdicts = Scores(), Verdicts()
    known = data.references(FOLDER)
    spread = np.array([np.nanstd(known.values[name]) for name in PROPERTIES])
    for master, slave in PAIRS:
        axes = [data.spectra(FOLDER, each).x for each in (master, slave)]
        low, high = max(x[0] for x in axes), min(x[-1] for x in axes)
        name = f"{master} to {slave}, {low:.0f}-{high:.0f} nm"
        task = Task(name, FOLDER, master, (slave,), PROPERTIES, None, ((low, high),))
        for case in task.cases(data.seeded_splits(known.ids, SEEDS)):
            standards = nird.choose_standards(case.model, COUNT)
            auto = case.fit(standards)
            figures = {
                "Master": case.rmsep(case.untransferred(master)),
                "None": case.rmsep(case.untransferred(slave)),
                "`auto`": case.rmsep(case.predicted(auto)),
                "Recalibration": case.rmsep(case.recalibrated()),
                **dict(peers.errors(case, standards, peers.GRID)),
            }
            for row, error in figures.items():
                errors.add(row, name, error / spread)
            errors.add("refused", name, auto.forced)
            verdicts.add(f"{master} to {slave}", case, case.results(auto))
    shown, rows = ["Master", "None", "chemotools SST", "`auto`", "Recalibration"], []
    for pair in errors.cells["refused"]:
        best = errors.best(list(peers.GRID), pair)
        means = [number(errors.mean(row, pair)) for row in (*shown, best)]
        rows.append([pair, *means, best, errors.count("refused", pair)])
    header = ["Master to slave", *shown, "Best peer", "Its setting", "Refused"]
    table(f"RMSEP over the standard deviation, {COUNT} standards", header, rows)
    verdicts.print("Verdicts of `auto`")
