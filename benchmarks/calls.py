"""Every public Python call that does work, at the usual size and at ten times that."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

from sklearn.cross_decomposition import PLSRegression

import nird
from benchmarks.sizes import Lab, print_by_size
from benchmarks.timing import seconds


def run() -> None:
    print_by_size("Python calls", _measure)


def _measure(lab: Lab) -> dict[str, float]:
    master, slave, references = lab
    model, registry = nird.calibrate(master, references), nird.Registry()
    pair = {"master": master, "slave": slave.select(nird.choose_standards(model, 10))}
    transfer = nird.fit_transfer(model, **pair)
    results = nird.predict(model, slave, transfer=transfer)
    pls = PLSRegression(5).fit(master.y, references.values["protein"])
    with TemporaryDirectory() as name:
        folder = Path(name)
        calls: dict[str, Callable[[], object]] = {
            "write_spectra": lambda: nird.write_spectra(master, folder / "a.csv"),
            "read_spectra": lambda: nird.read_spectra(folder / "a.csv", registry=registry),
            "save": lambda: (nird.save(model, folder / "model"), nird.save(transfer, folder / "transfer")),
            "load_model": lambda: nird.load_model(folder / "model"),
            "load_transfer": lambda: nird.load_transfer(folder / "transfer", model, registry),
            "split": lambda: nird.split(master),
            "calibrate": lambda: nird.calibrate(master, references),
            "calibrate_classes": lambda: nird.calibrate_classes(master, references, properties=["grade"]),
            "import_model": lambda: nird.import_model(
                pls, x=master.x, properties=["protein"], calibration=master, references=references
            ),
            "choose_standards": lambda: nird.choose_standards(model, 10),
            "fit_transfer": lambda: nird.fit_transfer(model, **pair, registry=registry),
            "transfer_performance": lambda: nird.transfer_performance(model, transfer, **pair),
            "predict": lambda: nird.predict(model, slave, transfer=transfer),
            "validate": lambda: nird.validate(model, slave, references, transfer=transfer),
            "csv_lines": lambda: nird.csv_lines(results),
            "json_lines": lambda: nird.json_lines(results),
            "model_report": lambda: nird.model_report(model),
            "transfer_report": lambda: nird.transfer_report(model, transfer, **pair),
            "validation_report": lambda: nird.validation_report(model, slave, references, transfer=transfer),
        }
        return {
            f"`{name}`": seconds(call, budget=0.3, clock=process_time, fewest_runs=1) for name, call in calls.items()
        }
