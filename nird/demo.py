"""The demo: a simulated lab taken through the real commands' code and the real daemon."""

import csv
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import numpy as np

import nird
from nird.chemometrics.validation import rms
from nird.simulation import SimulatedLab, simulate

CALIBRATION, STANDARDS, SCANNED, SPARE = range(70), range(12), range(70, 95), range(95, 100)
PATIENCE_SECONDS = 60

_CONFIG = """\
# A simulated lab, made by `nird demo`.
state_dir: state
instruments:
{instruments}\
outputs:
  - type: csv
    path: results/results.csv
"""
_INSTRUMENT = """\
  {name}:
    watch: inbox/{name}
    settle_seconds: 1
    model: models/grain.nird
    transfer: transfers/{name}.nird
"""


def run_demo(folder: Path, plugin_dirs: Iterable[Path], tell: Callable[[str], None]) -> tuple[Path, list[list[object]]]:
    """Build and run the lab. Returns its folder, and the errors by instrument and property."""
    folder = _unused(folder)
    tell("Simulating a master and two slave spectrometers; none of these spectra was measured.")
    lab = simulate()
    model = _calibrate(folder, lab)
    tell(f"Calibrated {' and '.join(model.names)} on {len(CALIBRATION)} master spectra.")
    registry = nird.Registry(plugin_dirs)
    for name, slave in lab.slaves.items():
        standards = slave.take(STANDARDS)
        nird.write_spectra(standards, folder / f"standards/{name}.csv")
        transfer = nird.fit_transfer(model, master=lab.master, slave=standards, registry=registry)
        nird.save(transfer, folder / f"transfers/{name}.nird")
        tell(f"Fitted the transfer of {name} from {len(standards)} standards, by {transfer.method}.")
        _export(folder / "spare" / name, slave.take(SPARE))
        (folder / "inbox" / name).mkdir(parents=True)
    instruments = "".join(_INSTRUMENT.format(name=name) for name in lab.slaves)
    (folder / "nird.yaml").write_text(_CONFIG.format(instruments=instruments))

    with _daemon(folder) as daemon:
        tell(f"Started the daemon; dropping {len(SCANNED)} scans into each slave's folder.")
        for name, slave in lab.slaves.items():
            _export(folder / "inbox" / name, slave.take(SCANNED))
        results = _await_results(folder, daemon, len(SCANNED) * len(lab.slaves) * len(model.names))
    return folder, list(_errors(lab, model, results))


def _unused(folder: Path) -> Path:
    """The folder if it is new or empty; beside an earlier demo, the next free name. Nothing is overwritten."""
    if not folder.exists() or not any(folder.iterdir()):
        return folder
    config = folder / "nird.yaml"
    if not (config.exists() and config.read_text().startswith(_CONFIG.partition("\n")[0])):
        raise nird.DataError(f"{folder} is not empty; name a new folder for the demo")
    return next(each for number in count(2) if not (each := Path(f"{folder.resolve()}-{number}")).exists())


def _calibrate(folder: Path, lab: SimulatedLab) -> nird.Model:
    spectra = lab.master.take(CALIBRATION)
    nird.write_spectra(spectra, folder / "calibration/master.csv")
    with (folder / "calibration/reference.csv").open("w", newline="") as file:
        header = ["sample_id", *(f"{name} ({unit})" for name, unit in lab.references.units.items())]
        csv.writer(file).writerows([header, *zip(lab.references.ids, *lab.references.values.values(), strict=True)])
    model = nird.calibrate(spectra, lab.references)
    nird.save(model, folder / "models/grain.nird")
    return model


def _export(folder: Path, spectra: nird.Spectra) -> None:
    """A two-column file for each scan, as an instrument would write it."""
    folder.mkdir(parents=True, exist_ok=True)
    for sample_id, y in zip(spectra.ids, spectra.y, strict=True):
        pairs = np.column_stack([spectra.x, y])
        np.savetxt(folder / f"{sample_id}.csv", pairs, "%.7g", ",", header="Wavelength (nm),Absorbance", comments="")


@contextmanager
def _daemon(folder: Path) -> Iterator[subprocess.Popen[bytes]]:
    with (folder / "daemon.log").open("wb") as log:
        command = [sys.executable, "-P", "-m", "nird", "run", "--config", str(folder / "nird.yaml")]
        with subprocess.Popen(command, stderr=log) as daemon:
            try:
                yield daemon
            finally:
                daemon.terminate()


def _await_results(folder: Path, daemon: subprocess.Popen[bytes], expected: int) -> list[dict[str, str]]:
    path, deadline = folder / "results/results.csv", time.monotonic() + PATIENCE_SECONDS
    while daemon.poll() is None and time.monotonic() < deadline:
        text = path.read_text("utf-8-sig") if path.exists() else ""
        if text.count("\n") > expected:
            return list(csv.DictReader(text.splitlines()))
        time.sleep(0.05)
    raise nird.DataError(f"the daemon did not deliver its results; see {folder / 'daemon.log'}")


def _errors(lab: SimulatedLab, model: nird.Model, results: Sequence[dict[str, str]]) -> Iterator[list[object]]:
    def untransferred(spectra: nird.Spectra) -> dict[str, dict[str, float]]:
        return nird.validate(model, spectra.take(SCANNED), lab.references, transfer=None).properties

    on_master = untransferred(lab.master)
    for instrument, slave in lab.slaves.items():
        before = untransferred(slave)
        for name in model.names:
            truth = dict(zip(lab.references.ids, lab.references.values[name], strict=True))
            rows = [row for row in results if (row["instrument"], row["property"]) == (instrument, name)]
            after = rms(np.array([truth[row["sample_id"]] - float(row["estimate"]) for row in rows]))
            yield [instrument, name, before[name]["rmsep"], float(after), on_master[name]["rmsep"]]
