"""The demo: a simulated lab taken through the real commands' code and the real daemon."""

import csv
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path
from typing import NamedTuple

import numpy as np

import nird
from nird.chemometrics.validation import rms
from nird.data.simulation import SimulatedLab, simulate
from nird.monitoring.series import Series, series
from nird.store import StoreReader

CALIBRATION, STANDARDS, SCANNED, SPARE = range(70), range(12), range(70, 95), range(95, 100)
PATIENCE_SECONDS = 60
DAY = 86400
DAYS, SAMPLES_A_DAY, DAYS_IN_THE_LAB = 21, 3, 2
RECENT = DAYS_IN_THE_LAB * SAMPLES_A_DAY  # samples that have no laboratory value yet
# Damp gets into one slave's optics. It looks like moisture in the grain, so no single spectrum gives it away.
DRIFTING, DRIFT_DAYS, DRIFT_PERCENT = "intake", (11, 14), 0.5
WATER_BANDS = [(1450, 45, 0.011), (1940, 50, 0.024)]  # centre and width in nm, and height for one per cent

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
    properties:
      moisture: {{decimals: 2}}
      protein: {{decimals: 2}}
"""


class Demo(NamedTuple):
    folder: Path
    errors: list[list[object]]  # by instrument and property, before the drift
    alarms: list[Series]


def run_demo(folder: Path, plugin_dirs: Iterable[Path], tell: Callable[[str], None]) -> Demo:
    """Build the lab and run it through some weeks."""
    folder = _unused(folder)
    tell("Simulating a master and two slave spectrometers; none of these spectra was measured.")
    lab, first_day = simulate(), datetime.now().astimezone() - timedelta(DAYS)
    model = _calibrate(folder, lab)
    tell(f"Calibrated {' and '.join(model.names)} on {len(CALIBRATION)} master spectra.")
    registry = nird.Registry(plugin_dirs)
    for name, slave in lab.slaves.items():
        standards = slave.take(STANDARDS)
        nird.write_spectra(standards, folder / f"standards/{name}.csv")
        transfer = nird.fit_transfer(model, master=lab.master, slave=standards, registry=registry)
        nird.save(replace(transfer, created_at=first_day), folder / f"transfers/{name}.nird")
        tell(f"Fitted the transfer of {name} from {len(standards)} standards, by {transfer.method}.")
        _export(folder / "spare" / name, _as_on_day(name, slave.take(SPARE), [DAYS] * len(SPARE)))
        (folder / "inbox" / name).mkdir(parents=True)
    instruments = "".join(_INSTRUMENT.format(name=name) for name in lab.slaves)
    (folder / "nird.yaml").write_text(_CONFIG.format(instruments=instruments))

    scans = _fill_inboxes(folder, lab, first_day.timestamp())
    # A backlog is stored in no fixed order, so the last days' scans arrive after it and top the dashboard.
    recent = sorted(folder.glob("inbox/*/lot*"), key=lambda path: path.name)[-RECENT * len(lab.slaves) :]
    held = {path: path.rename(path.with_name(f".{path.name}.part")) for path in recent}
    with _daemon(folder) as daemon:
        tell(f"Started the daemon on {scans} scans of {DAYS} simulated days, in which {DRIFTING} begins to drift.")
        _await_results(folder, daemon, (scans - len(held)) * len(model.names))
        for path, hidden in held.items():
            hidden.rename(path)
        results = _await_results(folder, daemon, scans * len(model.names))
    _import_references(folder)
    tell(f"Imported the laboratory's values for all but the last {DAYS_IN_THE_LAB} days.")
    with StoreReader(folder / "state") as store:
        alarms = [each for each in series(store) if each.state == "alarm"]
    return Demo(folder, list(_errors(lab, model, results)), alarms)


def _fill_inboxes(folder: Path, lab: SimulatedLab, start: float) -> int:
    """The unseen samples on the day of the transfer, then routine ones. Returns the number of scans."""
    routine = simulate(seed=1, samples=DAYS * SAMPLES_A_DAY)
    days = [(number + 0.99) / SAMPLES_A_DAY for number in range(len(routine.master))]
    ids = [f"lot{number:04}" for number in range(1, len(days) + 1)]
    for name, slave in lab.slaves.items():
        _export(folder / "inbox" / name, slave.take(SCANNED), [start + 60 * number for number in SCANNED])
        spectra = _as_on_day(name, replace(routine.slaves[name], ids=ids), days)
        _export(folder / "inbox" / name, spectra, [start + DAY * day for day in days])
    _write_references(folder / "laboratory.csv", routine.references, ids[:-RECENT])
    return (len(SCANNED) + len(ids)) * len(lab.slaves)


def _as_on_day(instrument: str, spectra: nird.Spectra, days: Sequence[float]) -> nird.Spectra:
    if instrument != DRIFTING:
        return spectra
    water = sum(height * np.exp(-0.5 * ((spectra.x - centre) / width) ** 2) for centre, width, height in WATER_BANDS)
    return replace(spectra, y=spectra.y + np.outer(np.interp(days, DRIFT_DAYS, (0, DRIFT_PERCENT)), water))


def _import_references(folder: Path) -> None:
    command = _nird(folder, "reference", "import", str((folder / "laboratory.csv").absolute()))
    if (done := subprocess.run(command, capture_output=True, text=True)).returncode:
        raise nird.DataError(f"the laboratory's values were not imported: {done.stderr.strip()}")


def _nird(folder: Path, *arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", "nird", *arguments, "--config", str(folder / "nird.yaml")]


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
    _write_references(folder / "calibration/reference.csv", lab.references, lab.references.ids)
    model = nird.calibrate(spectra, lab.references)
    nird.save(model, folder / "models/grain.nird")
    return model


def _write_references(path: Path, references: nird.References, ids: Sequence[str]) -> None:
    """The first values, as many as there are IDs."""
    with path.open("w", newline="") as file:
        header = ["sample_id", *(f"{name} ({unit})" for name, unit in references.units.items())]
        csv.writer(file).writerows([header, *zip(ids, *references.values.values(), strict=False)])


def _export(folder: Path, spectra: nird.Spectra, times: Sequence[float] = ()) -> None:
    """A two-column file for each scan, as an instrument would write it."""
    folder.mkdir(parents=True, exist_ok=True)
    for sample_id, y in zip(spectra.ids, spectra.y, strict=True):
        pairs = np.column_stack([spectra.x, y])
        np.savetxt(folder / f"{sample_id}.csv", pairs, "%.7g", ",", header="Wavelength (nm),Absorbance", comments="")
    for sample_id, moment in zip(spectra.ids, times, strict=False):
        os.utime(folder / f"{sample_id}.csv", (moment, moment))


@contextmanager
def _daemon(folder: Path) -> Iterator[subprocess.Popen[bytes]]:
    with (folder / "daemon.log").open("wb") as log, subprocess.Popen(_nird(folder, "run"), stderr=log) as daemon:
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
            rows = [row for row in rows if row["sample_id"] in truth]
            after = rms(np.array([truth[row["sample_id"]] - float(row["estimate"]) for row in rows]))
            yield [instrument, name, before[name]["rmsep"], float(after), on_master[name]["rmsep"]]
