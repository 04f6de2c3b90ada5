"""The demo's steps, in order."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import nird
from nird.data.results import Result
from nird.data.simulation import SimulatedLab
from nird.demo import figures, lab_files, scenario
from nird.demo.daemon_process import Daemon, running_daemon
from nird.files.paths import escaped_name
from nird.monitoring.reference_import import import_references
from nird.monitoring.series import Series, series
from nird.store import Ledger
from nird.trust.decisions import Decisions

DAY_SECONDS = 86400


class Demo(NamedTuple):
    """Where the demo left its lab, and what it found."""

    folder: Path
    errors: list[list[object]]  # by instrument and property, before the faults
    lamp_change: figures.LampChange
    alarms: list[Series]


def run_demo(folder: Path, plugin_dirs: Iterable[Path], tell: Callable[[str], None]) -> Demo:
    """Build the lab and run it through some weeks."""
    folder = lab_files.unused_folder(folder)
    tell("Simulating a master and two slave spectrometers; none of these spectra was measured.")
    lab = scenario.first_day_lab()
    routine = scenario.routine_lots()
    first_day = datetime.now().astimezone() - timedelta(days=scenario.DAYS)

    registry = nird.Registry(plugin_dirs)
    model = _calibrate(folder, lab)
    transfers = _fit_transfers(folder, lab, model, registry, first_day)
    methods = " and ".join(dict.fromkeys(transfer.method for transfer in transfers.values()))
    tell(
        f"Calibrated on {len(scenario.CALIBRATION_ROWS)} master spectra, "
        f"and fitted each slave's transfer from {len(scenario.STANDARD_ROWS)} standards, by {methods}."
    )

    lab_files.write_config(folder, lab.slaves)
    for name, spectra in scenario.spare_scans(lab).items():
        lab_files.write_scans(folder / "spare" / name, spectra)
    _write_unseen_scans(folder, lab, first_day)
    lots = _write_hidden_lots(folder, routine, first_day)
    sound_scans = routine.sound_scans[scenario.LAMP_SLAVE].take(scenario.LAMP_ROWS)
    sound_results = nird.predict(model, sound_scans, transfer=transfers[scenario.LAMP_SLAVE])

    results_a_sample = len(lab.slaves) * len(model.names)
    repair_row = scenario.LAMP_ROWS.stop
    with running_daemon(folder) as daemon:
        tell(f"Started the daemon on {scenario.DAYS} simulated days, with {scenario.LOTS_A_DAY} lots a day.")
        unseen_results = daemon.await_results(len(scenario.UNSEEN_ROWS) * results_a_sample)
        lot_results = _scan_lots(daemon, lots[:repair_row], results_a_sample)
        shift_before_repair_nm = figures.present_shift_nm(daemon.store, registry)
        lot_results += _scan_lots(daemon, lots[repair_row:], results_a_sample)
        lamp_change = figures.lamp_change(daemon.store, lot_results, sound_results, shift_before_repair_nm)

    with Ledger(folder / "state") as store:
        _import_laboratory_values(folder / "laboratory.csv", routine, store, registry)
        alarms = [chart for chart in series(store) if chart.state == "alarm"]
    errors = list(figures.transfer_errors(lab, model, unseen_results))
    return Demo(folder=folder, errors=errors, lamp_change=lamp_change, alarms=alarms)


def _calibrate(folder: Path, lab: SimulatedLab) -> nird.Model:
    spectra = lab.master.take(scenario.CALIBRATION_ROWS)
    nird.write_spectra(spectra, folder / "calibration/master.csv")
    lab_files.write_references(folder / "calibration/reference.csv", lab.references, lab.references.ids)
    model = nird.calibrate(spectra, lab.references)
    nird.save(model, folder / "models/grain.nird")
    return model


def _fit_transfers(
    folder: Path, lab: SimulatedLab, model: nird.Model, registry: nird.Registry, first_day: datetime
) -> dict[str, nird.Transfer]:
    transfers = {}
    for name, slave in lab.slaves.items():
        standards = slave.take(scenario.STANDARD_ROWS)
        nird.write_spectra(standards, folder / f"standards/{name}.csv")
        transfers[name] = nird.fit_transfer(model, master=lab.master, slave=standards, registry=registry)
        nird.save(replace(transfers[name], created_at=first_day), folder / f"transfers/{name}.nird")
    return transfers


def _write_unseen_scans(folder: Path, lab: SimulatedLab, first_day: datetime) -> None:
    times = [first_day.timestamp() + 60 * row for row in scenario.UNSEEN_ROWS]
    for name, slave in lab.slaves.items():
        lab_files.write_scans(folder / "inbox" / name, slave.take(scenario.UNSEEN_ROWS), times)


def _write_hidden_lots(folder: Path, routine: scenario.Routine, first_day: datetime) -> list[dict[Path, Path]]:
    """For each lot, the hidden path of each slave's scan by the path that it is to have."""
    times = [first_day.timestamp() + DAY_SECONDS * day for day in routine.days]
    lots: list[dict[Path, Path]] = [{} for _ in routine.ids]
    for name, spectra in routine.scans.items():
        inbox = folder / "inbox" / name
        hidden_paths = lab_files.write_scans(inbox, spectra, times, file_name=lab_files.HIDDEN_NAME)
        for lot, sample_id, hidden in zip(lots, routine.ids, hidden_paths, strict=True):
            lot[inbox / lab_files.SCAN_NAME.format(sample_id)] = hidden
    return lots


def _scan_lots(daemon: Daemon, lots: Iterable[dict[Path, Path]], results_a_lot: int) -> list[Result]:
    """A lot at a time, as in a lab. In a backlog the watch would see a change before any result went out."""
    results = []
    for lot in lots:
        for path, hidden in lot.items():
            hidden.rename(path)
        results += daemon.await_results(results_a_lot)
    return results


def _import_laboratory_values(path: Path, routine: scenario.Routine, store: Ledger, registry: nird.Registry) -> None:
    """As `nird reference import` does, without the time that another process takes to start."""
    lots_in_the_lab = scenario.DAYS_IN_THE_LAB * scenario.LOTS_A_DAY
    lab_files.write_references(path, routine.references, routine.ids[:-lots_in_the_lab])
    table = nird.read_references(path, registry=registry)
    units = {name: {unit} for name, unit in routine.references.units.items()}
    import_references(store, table, escaped_name(path.absolute()), units)
    for instrument in routine.scans:
        Decisions(store, registry, instrument, rules=None).reassess()
