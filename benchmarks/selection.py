"""Variable selection beside the figures of Wen et al., and PLS beside the published gasoline table."""

import csv
import time
from collections.abc import Sequence

import numpy as np

import nird
from benchmarks import data
from benchmarks.printing import table

SEEDS = range(5)
METHODS = (None, "uve", "mcuve", "cars", "boss", "vpsai")
# The folder, the property, the number of test samples, and the paper's RMSEP.
TASKS = (
    ("cgl", "casein", 78, {"uve": "0.6961", "cars": "0.7765", "boss": "0.8495", "vpsai": "0.6678"}),
    ("milk", "protein", 24, {"uve": "0.1109", "cars": "0.0687", "boss": "0.0838", "vpsai": "0.0628"}),
)


def run() -> None:
    _gasoline()
    for folder, name, tested, printed in TASKS:
        calibration, test = nird.split(data.spectra(folder, "spectra"), tested)
        rows = []
        for method in METHODS:
            runs = np.array([_trial(folder, name, calibration, test, method, seed) for seed in SEEDS])
            rmsep, variables, factors, seconds = np.median(runs, axis=0)
            label, paper = f"`{method}`" if method else "Full spectrum", printed.get(method, "")
            spread = f"{runs[:, 0].min():.3f}-{runs[:, 0].max():.3f}"
            rows.append([label, rmsep, spread, paper, int(variables), int(factors), seconds])
        header = ["Method", "RMSEP", "Range", "Paper", "Variables", "Factors", "Seconds"]
        table(f"{folder}, {name}, {len(calibration)}/{len(test)}", header, rows)


def _trial(
    folder: str, name: str, calibration: nird.Spectra, test: nird.Spectra, method: str | None, seed: int
) -> Sequence[float]:
    references, start = data.references(folder), time.process_time()
    model = nird.calibrate(calibration, references, properties=[name], select=method, seed=seed)
    seconds, summary = time.process_time() - start, model.properties[0].summary()
    rmsep = nird.validate(model, test, references, transfer=None).properties[name]["rmsep"]
    return rmsep, summary["n_variables"], summary["components"], seconds


def _gasoline() -> None:
    spectra, references, rows = data.spectra("gasoline", "spectra"), data.references("gasoline"), []
    for printed in list(csv.DictReader((data.DATA / "gasoline" / "published_rmsep.csv").read_text().splitlines()))[1:]:
        model = nird.calibrate(spectra.take(range(50)), references, components=int(printed["n_components"]), cv="loo")
        ours = nird.validate(model, spectra.take(range(50, 60)), references, transfer=None).properties["octane"]
        rows.append(
            [printed["n_components"], ours["rmsecv"], printed["loo_rmsep"], ours["rmsep"], printed["test_rmsep"]]
        )
    table("gasoline, octane, 50/10", ["Factors", "Leave-one-out", "Published", "Test", "Published"], rows, digits=4)
