"""A lab of one instrument whose true state is known. It runs the daemon's own steps, in this process."""

import os
import time
from concurrent.futures import Future
from dataclasses import replace
from datetime import datetime
from functools import cache
from itertools import count, cycle, islice
from typing import NamedTuple

import numpy as np
import yaml
from scipy.interpolate import CubicSpline

import nird
from nird.audit.replay import Replay
from nird.audit.replay_routes import Overrides
from nird.lab.flow import process_files
from nird.lab.loader import prepare
from nird.lab.outcomes import Snapshot
from nird.lab.planner import make_plan
from nird.lab.plans import uses_of_routes
from nird.lab.replicate_sets import average_overdue_sets
from nird.lab.workbench import workbench_for
from nird.monitoring.archive import Archive
from nird.monitoring.reference_import import import_references
from nird.store import Store
from nird.store.replicates import open_sets
from nird.store.result_search import ResultFilter
from nird.store.series import series_setups
from nird.trust.decisions import Decisions
from nird.trust.handover import hand_over
from nird.trust.state import trust_in
from tests.support import run, shared

RANGE_NM = (734, 1096)  # so that a shifted scan still covers it
SCAN_NOISE = 1e-5


class Wheat(NamedTuple):
    master: nird.Spectra
    slave: nird.Spectra
    references: nird.References
    protein: dict
    calibration: list
    routine: list


@cache
def wheat(slave="A3"):
    master, slave = (nird.read_spectra(shared(f"data/wheat/{name}.csv")) for name in ("A1", slave))
    references = nird.read_references(shared("data/wheat/reference.csv"))
    ids = np.random.default_rng(0).permutation(references.ids).tolist()
    protein = dict(zip(references.ids, references.values["protein"].tolist(), strict=True))
    return Wheat(master, slave, references, protein, ids[:150], ids[150:])


@cache
def wheat_model(components=12):
    data = wheat()
    return nird.calibrate(
        data.master.select(data.calibration), data.references, components=components, ranges=[RANGE_NM]
    )


@cache
def protein_spectrum():
    """What one per cent more protein adds to a spectrum."""
    data = wheat()
    protein = np.array([data.protein[sample] for sample in data.master.ids])
    return np.polyfit(protein, data.master.y, 1)[0]


def shifted(spectra, nm):
    """As if every band lay this much further along the axis."""
    return replace(spectra, y=CubicSpline(spectra.x, spectra.y, axis=1)(spectra.x - nm)) if nm else spectra


class Site:
    def __init__(self, folder, *, is_master=False, seed=0, **settings):
        self.folder = folder
        self.config = folder / "nird.yaml"
        self.data = wheat()
        self.settings = settings
        self.is_master = is_master
        self.shift_nm = 0.0
        self.offset = 0.0  # of the true values: a bias that no spectrum shows
        self.damp = 0.0  # reads as this much more protein, and looks just like it
        self.truth = {}  # by sample ID
        self.store = None
        self._random = np.random.default_rng(seed)
        self._samples = cycle(self._random.permutation(self.data.routine).tolist())
        self._numbers = count(1)
        (folder / "a").mkdir(parents=True)
        self.model = wheat_model()
        self.scan_standards()

    def _spectra(self, ids):
        instrument = self.data.master if self.is_master else self.data.slave
        spectra = shifted(
            nird.Spectra(instrument.x, [instrument.y[instrument.ids.index(each)] for each in ids]), self.shift_nm
        )
        return spectra.y + self.damp * protein_spectrum() + self._random.normal(0, SCAN_NOISE, spectra.y.shape)

    def scan_standards(self):
        """Scan the standards on the instrument as it now is, and load a transfer from them."""
        ids = nird.choose_standards(wheat_model(), 10)
        self.standards = nird.Spectra(self.data.slave.x, self._spectra(ids), ids)
        self.standards_shift_nm = self.shift_nm
        self.load(self.model)

    def load(self, model):
        """Load a model, with a transfer from the standards as they were last scanned."""
        self.model = model
        nird.save(model, self.folder / "model.nird")
        self.transfer = None
        if not self.is_master:
            self.transfer = nird.fit_transfer(model, master=self.data.master, slave=self.standards, method="wiener")
            nird.save(self.transfer, self.folder / "transfer.nird")
        applied = {"model": "model.nird", "transfer": "transfer.nird" if self.transfer else "none"}
        instrument = {"watch": "a", "settle_seconds": 0, "checks": {"pattern": "CHECK*"}, **applied, **self.settings}
        outputs = [{"type": "csv", "path": "results.csv"}]
        self.config.write_text(
            yaml.safe_dump({"state_dir": "state", "instruments": {"a": instrument}, "outputs": outputs})
        )
        if self.store:
            self.start()

    def start(self):
        """Or restart."""
        self.stop()
        self.lab = prepare(self.config)
        self.store = Store(self.lab.config.state_dir)
        self.store.query("PRAGMA synchronous = OFF")
        self.plan = make_plan(self.lab, "a", self.store)
        self.archive = Archive(self.store, self.lab.registry)
        uses = uses_of_routes("a", self.plan.folder, self.plan.every_route)
        hand_over(self.store, self.archive, "a", uses, self.plan.check_rules())
        self.decisions = Decisions(self.store, self.lab.registry, "a", self.plan.check_rules())
        return self

    def stop(self):
        if self.store:
            self.store.close()
        self.store = None

    def files(self, scans, *, sample=None, name=None):
        """A file for each of the next routine samples, or for scans of one `sample`, under a new ID or `name`."""
        samples = [sample] * scans if sample else list(islice(self._samples, scans))
        header = ",".join(["sample_id", *map(str, self.data.slave.x)])
        files = {}
        for source, y in zip(samples, self._spectra(samples), strict=True):
            number = next(self._numbers)
            sample_id = name or f"lot{number}"
            self.truth[sample_id] = self.data.protein[source] + self.offset
            files[f"{number:05}.csv"] = f"{header}\n{sample_id},{','.join(map(repr, y.round(7).tolist()))}\n".encode()
        return files

    def scan(self, scans, *, at_once=1, hours_ago=0, **options):
        """Store results for so many scans, `at_once` in a batch, and return those."""
        files = list(self.files(scans, **options).items())
        results = []
        for first in range(0, len(files), at_once):
            time.sleep(0.002)  # results state milliseconds
            modified = time.time() - 3600 * hours_ago
            batch = [(Snapshot(name.encode(), b"", modified, data), None) for name, data in files[first:][:at_once]]
            _, entries = process_files(self.plan, batch, self._do, self.store, self.archive).complete()
            results += [entry.result for entry in entries]
        time.sleep(0.002)
        return results

    def _do(self, job, plan, files):
        future = Future()
        future.set_result(job(plan, files, workbench_for(plan, self.archive)))
        return future

    def close_sets(self):
        sets = [each._replace(last_stored=0) for each in open_sets(self.store, "a")]
        return [entry.result for entry in average_overdue_sets(self.store, self.plan, sets, last_chance=False)]

    def check(self, scans=1):
        """Scan the check sample, a sealed cell."""
        return self.scan(scans, sample=self.data.routine[0], name="CHECK")

    def report(self, results, **changed):
        """Import the laboratory's values for these results' samples."""
        values = {result.sample_id: self.truth[result.sample_id] for result in results} | changed
        table = nird.References({"protein": np.array(list(values.values()))}, list(values))
        started = datetime.now().astimezone()
        import_references(self.store, table, "laboratory.csv", {"protein": {""}})
        self.decisions.reassess(started)

    def trust(self):
        [state] = trust_in(self.store, "a", list(series_setups(self.store)))
        return state

    def replay(self, *, commit=False, latest_correction=False, **filters):
        """The revisions, by sample ID."""
        replay = Replay(self.lab, self.store, ResultFilter(**filters), Overrides(), latest_correction)
        chunks = replay.commit(self.store) if commit else replay.preview()
        revisions = {change.new.result.sample_id: change.new.result for chunk in chunks for change in chunk}
        assert replay.skipped == []
        self.decisions.reassess()
        return revisions

    def drop(self, scans, **options):
        """Put files in the folder, for a real daemon."""
        for name, data in self.files(scans, **options).items():
            time.sleep(0.005)
            (self.folder / "a" / f".{name}").write_bytes(data)
            os.utime(self.folder / "a" / f".{name}", (time.time(),) * 2)
            (self.folder / "a" / f".{name}").rename(self.folder / "a" / name)

    def command(self, *words, status=0):
        return run(*words, "--config", self.config, status=status)
