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

# The simulated samples, by what they serve for.
CALIBRATION_ROWS = range(70)
STANDARD_ROWS = range(12)
UNSEEN_ROWS = range(70, 95)
SPARE_ROWS = range(95, 100)  # left for the user to drop into an inbox

PATIENCE_SECONDS = 60
DAY_SECONDS = 86400
DAYS = 21
SAMPLES_A_DAY = 3
DAYS_IN_THE_LAB = 2
RECENT_SAMPLES = DAYS_IN_THE_LAB * SAMPLES_A_DAY  # those that have no laboratory value yet

# Damp gets into one slave's optics. It looks like moisture in the grain, so no single spectrum gives it away.
DRIFTING_SLAVE = "intake"
DRIFT_DAYS = (11, 14)  # when it begins, and when it is full
DRIFT_PERCENT = 0.5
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
    """Where the demo left its lab, and what it found."""

    folder: Path
    errors: list[list[object]]  # by instrument and property, before the drift
    alarms: list[Series]


def run_demo(folder: Path, plugin_dirs: Iterable[Path], tell: Callable[[str], None]) -> Demo:
    """Build the lab and run it through some weeks."""
    folder = _unused_folder(folder)
    tell("Simulating a master and two slave spectrometers; none of these spectra was measured.")
    lab = simulate()
    first_day = datetime.now().astimezone() - timedelta(days=DAYS)

    model = _calibrate(folder, lab)
    tell(f"Calibrated {' and '.join(model.names)} on {len(CALIBRATION_ROWS)} master spectra.")

    registry = nird.Registry(plugin_dirs)
    for name, slave in lab.slaves.items():
        standards = slave.take(STANDARD_ROWS)
        nird.write_spectra(standards, folder / f"standards/{name}.csv")
        transfer = nird.fit_transfer(model, master=lab.master, slave=standards, registry=registry)
        nird.save(replace(transfer, created_at=first_day), folder / f"transfers/{name}.nird")
        tell(f"Fitted the transfer of {name} from {len(standards)} standards, by {transfer.method}.")

    _write_config(folder, lab)
    _write_spare_scans(folder, lab)
    scans = _fill_inboxes(folder, lab, first_day.timestamp())
    # A backlog is stored in no fixed order, so the last days' scans arrive after it and top the dashboard.
    held_back = _hide_latest_scans(folder, RECENT_SAMPLES * len(lab.slaves))
    with _daemon(folder) as daemon:
        tell(
            f"Started the daemon on {scans} scans of {DAYS} simulated days, in which {DRIFTING_SLAVE} begins to drift."
        )
        _await_results(folder, daemon, (scans - len(held_back)) * len(model.names))
        for path, hidden in held_back.items():
            hidden.rename(path)
        results = _await_results(folder, daemon, scans * len(model.names))

    _import_references(folder)
    tell(f"Imported the laboratory's values for all but the last {DAYS_IN_THE_LAB} days.")
    with StoreReader(folder / "state") as store:
        alarms = [chart for chart in series(store) if chart.state == "alarm"]
    return Demo(folder=folder, errors=list(_errors(lab, model, results)), alarms=alarms)


def _write_config(folder: Path, lab: SimulatedLab) -> None:
    instruments = "".join(_INSTRUMENT.format(name=name) for name in lab.slaves)
    (folder / "nird.yaml").write_text(_CONFIG.format(instruments=instruments))


def _write_spare_scans(folder: Path, lab: SimulatedLab) -> None:
    last_day = [DAYS] * len(SPARE_ROWS)
    for name, slave in lab.slaves.items():
        _write_scans(folder / "spare" / name, _as_on_day(name, slave.take(SPARE_ROWS), last_day))


def _hide_latest_scans(folder: Path, scans: int) -> dict[Path, Path]:
    """Give the latest scans names that the daemon ignores. Returns each one's hidden path, by its own."""
    routine = sorted(folder.glob("inbox/*/lot*"), key=lambda path: path.name)
    hidden = {}
    for path in routine[-scans:]:
        hidden[path] = path.rename(path.with_name(f".{path.name}.part"))
    return hidden


def _fill_inboxes(folder: Path, lab: SimulatedLab, start: float) -> int:
    """The unseen samples on the day of the transfer, then routine ones. Returns the number of scans."""
    routine = simulate(seed=1, samples=DAYS * SAMPLES_A_DAY)
    days = [(number + 0.99) / SAMPLES_A_DAY for number in range(len(routine.master))]
    ids = [f"lot{number:04}" for number in range(1, len(days) + 1)]
    unseen_times = [start + 60 * row for row in UNSEEN_ROWS]
    routine_times = [start + DAY_SECONDS * day for day in days]
    for name, slave in lab.slaves.items():
        inbox = folder / "inbox" / name
        _write_scans(inbox, slave.take(UNSEEN_ROWS), unseen_times)
        lots = replace(routine.slaves[name], ids=ids)
        _write_scans(inbox, _as_on_day(name, lots, days), routine_times)
    _write_references(folder / "laboratory.csv", routine.references, ids[:-RECENT_SAMPLES])
    return (len(UNSEEN_ROWS) + len(ids)) * len(lab.slaves)


def _as_on_day(instrument: str, spectra: nird.Spectra, days: Sequence[float]) -> nird.Spectra:
    """The spectra with the instrument's drift on each one's day."""
    if instrument != DRIFTING_SLAVE:
        return spectra
    water = sum(height * np.exp(-0.5 * ((spectra.x - centre) / width) ** 2) for centre, width, height in WATER_BANDS)
    drift_percent = np.interp(days, DRIFT_DAYS, (0, DRIFT_PERCENT))
    return replace(spectra, y=spectra.y + np.outer(drift_percent, water))


def _import_references(folder: Path) -> None:
    command = _nird_command(folder, "reference", "import", str((folder / "laboratory.csv").absolute()))
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise nird.DataError(f"the laboratory's values were not imported: {done.stderr.strip()}")


def _nird_command(folder: Path, *arguments: str) -> list[str]:
    return [sys.executable, "-P", "-m", "nird", *arguments, "--config", str(folder / "nird.yaml")]


def _unused_folder(folder: Path) -> Path:
    """The folder if it is new or empty; beside an earlier demo, the next free name. Nothing is overwritten."""
    if not folder.exists() or not any(folder.iterdir()):
        return folder
    config = folder / "nird.yaml"
    first_line = _CONFIG.splitlines()[0]
    is_earlier_demo = config.exists() and config.read_text().startswith(first_line)
    if not is_earlier_demo:
        raise nird.DataError(f"{folder} is not empty; name a new folder for the demo")
    candidates = (Path(f"{folder.resolve()}-{number}") for number in count(2))
    return next(candidate for candidate in candidates if not candidate.exists())


def _calibrate(folder: Path, lab: SimulatedLab) -> nird.Model:
    spectra = lab.master.take(CALIBRATION_ROWS)
    nird.write_spectra(spectra, folder / "calibration/master.csv")
    _write_references(folder / "calibration/reference.csv", lab.references, lab.references.ids)
    model = nird.calibrate(spectra, lab.references)
    nird.save(model, folder / "models/grain.nird")
    return model


def _write_references(path: Path, references: nird.References, ids: Sequence[str]) -> None:
    """The first values, as many as there are IDs."""
    with path.open("w", newline="") as file:
        header = ["sample_id", *(f"{name} ({unit})" for name, unit in references.units.items())]
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(zip(ids, *references.values.values(), strict=False))


def _write_scans(folder: Path, spectra: nird.Spectra, times: Sequence[float] = ()) -> None:
    """A two-column file for each scan, as an instrument would write it."""
    folder.mkdir(parents=True, exist_ok=True)
    for sample_id, y in zip(spectra.ids, spectra.y, strict=True):
        pairs = np.column_stack([spectra.x, y])
        path = folder / f"{sample_id}.csv"
        np.savetxt(path, pairs, fmt="%.7g", delimiter=",", header="Wavelength (nm),Absorbance", comments="")
    for sample_id, moment in zip(spectra.ids, times, strict=False):
        os.utime(folder / f"{sample_id}.csv", (moment, moment))


@contextmanager
def _daemon(folder: Path) -> Iterator[subprocess.Popen[bytes]]:
    with (
        (folder / "daemon.log").open("wb") as log,
        subprocess.Popen(_nird_command(folder, "run"), stderr=log) as daemon,
    ):
        try:
            yield daemon
        finally:
            daemon.terminate()


def _await_results(folder: Path, daemon: subprocess.Popen[bytes], expected: int) -> list[dict[str, str]]:
    path = folder / "results/results.csv"
    deadline = time.monotonic() + PATIENCE_SECONDS
    while daemon.poll() is None and time.monotonic() < deadline:
        text = path.read_text("utf-8-sig") if path.exists() else ""
        if text.count("\n") > expected:
            return list(csv.DictReader(text.splitlines()))
        time.sleep(0.05)
    raise nird.DataError(f"the daemon did not deliver its results; see {folder / 'daemon.log'}")


def _errors(lab: SimulatedLab, model: nird.Model, results: Sequence[dict[str, str]]) -> Iterator[list[object]]:
    """For each slave and property, the RMSEP before the transfer, after it, and on the master."""

    def untransferred(spectra: nird.Spectra) -> dict[str, dict[str, float]]:
        return nird.validate(model, spectra.take(UNSEEN_ROWS), lab.references, transfer=None).properties

    on_master = untransferred(lab.master)
    for instrument, slave in lab.slaves.items():
        before = untransferred(slave)
        for name in model.names:
            rows = [row for row in results if row["instrument"] == instrument and row["property"] == name]
            after = _rmsep(rows, lab.references, name)
            yield [instrument, name, before[name]["rmsep"], after, on_master[name]["rmsep"]]


def _rmsep(rows: Iterable[dict[str, str]], references: nird.References, name: str) -> float:
    """Over the results whose samples are among the references, which leaves out the routine lots."""
    truth = dict(zip(references.ids, references.values[name], strict=True))
    errors = [truth[row["sample_id"]] - float(row["estimate"]) for row in rows if row["sample_id"] in truth]
    return float(rms(np.array(errors)))
