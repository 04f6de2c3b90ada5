"""The work of each page, of `status` and of a search, with a million stored results."""

import json
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.request import ProxyHandler, build_opener

import numpy as np
import psutil

from benchmarks.printing import table
from nird.config import load_config
from nird.daemon.status import read_status
from nird.data.results import COLUMNS
from nird.demo import run_demo
from nird.errors import DataError
from nird.monitoring.check_samples import check_rules
from nird.store import Ledger
from nird.trust.checks import judge_all_checks

NIRD = [sys.executable, "-m", "nird"]
RESULTS, DAYS, REJECTED = 1_000_000, 1000, 5000
INSTRUMENTS, PRODUCTS, PROPERTIES = ("intake", "dispatch", "mill", "silo"), ("wheat", "barley", "maize"), 2
SCANS = RESULTS // PROPERTIES
REFERENCE_EVERY = 49  # scans
CHECK_EVERY = SCANS // DAYS // len(INSTRUMENTS)  # scans of an instrument, so once a day
RUNS, BAR_MS = 7, 300


def run() -> None:
    with TemporaryDirectory() as folder:
        lab = run_demo(Path(folder), (), lambda _: None).folder
        config, result_id = lab / "nird.yaml", _fill(lab)
        _import_references(lab)
        _save_check_states(lab)
        with _daemon(config) as daemon, _server(config) as (url, process):
            loaded = load_config(config)
            rows = [_row("`status`", lambda: read_status(loaded), psutil.Process())]
            for path in (
                "/",
                "/results",
                "/results?instrument=silo&before=500000",
                "/results?sample=S0250101",
                "/results?sample=CHECK",
                "/results?sample=50101",
                f"/results/{result_id}",
                "/charts",
                "/files",
                "/results.csv?sample=S0250101",
                "/api/status",
                "/api/charts",
                "/metrics",
                "/healthz",
            ):
                rows.append(_row(f"`{path.replace(result_id, 'ID')}`", partial(_get, url + path), process))
            rows.append(_row("`/`, after a check scan", partial(_get, url), process, partial(_add_check, lab)))
            if daemon.poll() is not None:
                raise DataError("the daemon stopped during the benchmark")
    table(f"{RESULTS:,} results", ["Request", "Work, ms", "Most work, ms", "Wall, ms", f"Within {BAR_MS} ms"], rows)


def _row(name: str, request: Callable[[], object], worker: psutil.Process, before: Callable[[], object] = int) -> list:
    works, walls = [], []
    for _ in range(RUNS):
        before()
        work, wall = sum(worker.cpu_times()[:2]), time.perf_counter()
        request()
        works.append(round(1000 * (sum(worker.cpu_times()[:2]) - work)))
        walls.append(round(1000 * (time.perf_counter() - wall)))
    return [name, median(works), max(works), median(walls), "yes" if max(works) <= BAR_MS else "NO"]


def _add_check(lab: Path) -> None:
    columns = ", ".join(COLUMNS)
    with Ledger(lab / "state") as store:
        store.query(
            f"""INSERT INTO results (measurement, setup, {columns}) SELECT measurement + 1, setup, {columns}
            FROM results WHERE kind = 'check' ORDER BY sequence DESC LIMIT 1"""
        )
    _save_check_states(lab)


def _save_check_states(lab: Path) -> None:
    """As the daemon does when it stores a result."""
    with Ledger(lab / "state") as store:
        for name, instrument in load_config(lab / "nird.yaml").instruments.items():
            rules = check_rules(instrument)
            if rules:
                with store.transaction():
                    judge_all_checks(store, name, rules)


def _fill(lab: Path) -> str:
    """Copies of one of the demo's scans under other names and times. Returns a result's ID."""
    instruments = {
        name: {"watch": name, "model": "models/grain.nird", "transfer": "none", "checks": {"pattern": "CHECK"}}
        for name in INSTRUMENTS
    }
    (lab / "nird.yaml").write_text(json.dumps({"state_dir": "state", "instruments": instruments}))
    for name in INSTRUMENTS:
        (lab / name).mkdir()
    check = f"n / {len(INSTRUMENTS)} % {CHECK_EVERY} = 0"
    moment = f"strftime('%Y-%m-%dT%H:%M:%S+00:00', 'now', (({SCANS} - n) * -{DAYS / SCANS}) || ' days')"
    instrument = _choice("n", INSTRUMENTS)
    changed = {
        "result_id": "lower(hex(randomblob(12)))",
        "instrument": instrument,
        "product": f"iif({check}, 'wheat', {_choice('n', PRODUCTS)})",
        "sample_id": f"iif({check}, 'CHECK', printf('S%07d', n))",
        "kind": f"iif({check}, 'check', 'sample')",
        "measured_at": moment,
        "processed_at": moment,
    }
    numbers = "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)"
    with Ledger(lab / "state") as store, store.transaction():
        store.query("PRAGMA cache_size = -400000")
        [(result_id,)] = store.query("SELECT result_id FROM results WHERE sequence = 1")
        store.query("CREATE TEMP TABLE scan AS SELECT * FROM results WHERE sequence <= ?", PROPERTIES)
        store.query(
            f"""{numbers} INSERT INTO results (measurement, setup, {", ".join(COLUMNS)})
            SELECT 1000 + n, setup, {", ".join(changed.get(each, each) for each in COLUMNS)}
            FROM numbers CROSS JOIN scan""",
            SCANS,
        )
        store.query(
            f"""{numbers} INSERT INTO files (instrument, path, signature, state, reason, handled)
            SELECT {instrument}, CAST(n || '.csv' AS BLOB), x'', iif(n % ?, 'done', 'rejected'), 'it is cut short', n
            FROM numbers""",
            SCANS,
            SCANS // REJECTED,
        )
    return result_id


def _choice(number: str, names: tuple[str, ...]) -> str:
    cases = " ".join(f"WHEN {index} THEN '{name}'" for index, name in enumerate(names))
    return f"CASE {number} % {len(names)} {cases} END"


def _import_references(lab: Path) -> None:
    with Ledger(lab / "state") as store:
        first = dict(store.query("SELECT property, estimate FROM results WHERE sequence <= ?", PROPERTIES))
    numbers = range(1, SCANS, REFERENCE_EVERY)
    values = np.random.default_rng(0).normal(list(first.values()), 0.1, (len(numbers), PROPERTIES))
    lines = [f"S{number:07},{one:.2f},{other:.2f}" for number, (one, other) in zip(numbers, values, strict=True)]
    (path := lab / "years.csv").write_text("\n".join([f"sample_id,{','.join(first)}", *lines]))
    subprocess.run([*NIRD, "reference", "import", path, "--config", lab / "nird.yaml"], check=True, capture_output=True)


@contextmanager
def _server(config: Path) -> Iterator[tuple[str, psutil.Process]]:
    command = [*NIRD, "web", "--config", config, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield re.findall(r"(http://\S+)/", server.stderr.readline())[0], psutil.Process(server.pid)
        finally:
            server.terminate()


@contextmanager
def _daemon(config: Path) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen([*NIRD, "run", "--config", config], stderr=subprocess.DEVNULL) as daemon:
        try:
            while daemon.poll() is None and read_status(load_config(config)).daemon != "running":
                time.sleep(0.2)
            yield daemon
        finally:
            daemon.terminate()


def _get(url: str) -> None:
    with build_opener(ProxyHandler({})).open(url) as response:
        response.read()
