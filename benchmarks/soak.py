"""Kill the daemon at random moments while instruments write, then check that each measurement came out once."""

import csv
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from threading import Event

import numpy as np
import yaml

import nird
from benchmarks.printing import table
from nird.data.simulation import simulate
from nird.store import StoreReader
from nird.store.result_search import result_pages

WRITERS = ("renaming", "slow", "appending")
# What the log must show before the time to the kill starts, so that kills meet work on a slow machine too.
AWAITED = ('"stored"', "", '"ready"', '"ready"', '"stored"')
ROWS_A_TABLE = 4
SETTLE_SECONDS = 0.2


def run() -> None:
    kills = int(os.environ.get("NIRD_SOAK_KILLS", 1000))
    with tempfile.TemporaryDirectory() as folder:
        counts, faults = Soak(Path(folder), seed=0).run(kills)
    table("Soak", ("", "Count"), [*counts.items(), *faults.items()])
    if any(faults.values()):
        raise nird.DataError("the soak found faults")


class Soak:
    def __init__(self, folder: Path, seed: int) -> None:
        self._folder, self._seed, simulated = folder, seed, simulate(0)
        self._spectra, self._done = simulated.master, Event()
        self._header = ",".join(map(str, ["sample_id", *self._spectra.x.tolist()])) + "\n"
        self._written: list[str] = []
        nird.save(nird.calibrate(simulated.master, simulated.references, components=5), folder / "model.nird")
        self._lab, self._calm = self._configure("lab", WRITERS), self._configure("calm", ("whole",))

    def run(self, kills: int) -> tuple[Counter[str], dict[str, int]]:
        """What was done, and how often each kind of fault was found."""
        counts, chance = Counter({"Kills": kills}), random.Random(self._seed)
        with ThreadPoolExecutor(len(WRITERS)) as threads:
            writers = [threads.submit(self._write, style) for style in WRITERS]
            try:
                for life in range(kills):
                    counts.update(self._live_and_die(chance, AWAITED[life % 5], full=life % 5 == 2))
            finally:
                self._done.set()
        for writer in writers:
            writer.result()
        # The same measurements, whole and undisturbed, say what the results must be.
        (self._calm / "whole/all.csv").write_text(self._header + "".join(self._written))
        counts.update({"Measurements": len(self._written), "Results before the last start": len(_stored(self._lab))})
        for lab in (self._lab, self._calm):
            subprocess.run([*_command(lab), "--once"], check=True, capture_output=True)
        counts["Results"] = len(_stored(self._lab))
        return counts, self._faults()

    def _configure(self, name: str, instruments: tuple[str, ...]) -> Path:
        lab, keys = self._folder / name, {"model": "../model.nird", "transfer": "none"}
        for instrument in instruments:
            (lab / instrument).mkdir(parents=True)
        content = {
            "state_dir": "state",
            "instruments": {each: {"watch": each, "settle_seconds": SETTLE_SECONDS, **keys} for each in instruments},
            "outputs": [{"type": kind, "path": f"results.{kind}"} for kind in ("csv", "jsonl")],
        }
        (lab / "nird.yaml").write_text(yaml.safe_dump(content))
        return lab

    def _write(self, style: str) -> None:
        chance = np.random.default_rng([self._seed, WRITERS.index(style)])
        for number in count():
            if self._done.wait(chance.uniform(0, 3 * SETTLE_SECONDS)):
                return
            y = self._spectra.y[number % len(self._spectra)] + chance.normal(0, 1e-5, len(self._spectra.x))
            row = ",".join([f"{style}-{number}", *(f"{each:.7f}" for each in y)]) + "\n"
            path = self._lab / style / f"{number // ROWS_A_TABLE if style == 'appending' else number}.csv"
            text = row if path.exists() else self._header + row
            if style == "renaming":
                path.with_suffix(".tmp").write_text(text)
                path.with_suffix(".tmp").rename(path)
            else:
                # The second cut is inside the last number, where what is there still parses.
                anywhere, late = chance.integers(len(text) - 8), chance.integers(-8, -1)
                for part in (text[:anywhere], text[anywhere:late], text[late:]):
                    time.sleep(chance.uniform(0, 2 * SETTLE_SECONDS))
                    with path.open("a") as file:
                        file.write(part)
            self._written.append(row)

    def _live_and_die(self, chance: random.Random, awaited: str, *, full: bool) -> dict[str, int]:
        seconds, room, log = chance.uniform(0, 0.8), chance.randrange(50_000), self._lab / "log"
        with log.open("w") as stream:
            daemon = subprocess.Popen(_command(self._lab), stderr=stream)
        try:
            deadline = time.monotonic() + 120
            while awaited not in log.read_text() and daemon.poll() is None:
                if time.monotonic() > deadline:
                    raise nird.DataError(f"the daemon did not log {awaited}")
                time.sleep(0.01)
            if full:  # no file can grow past this, which falls within the next few writes to the JSON Lines
                most = _size(self._lab / "results.jsonl") + 5000 + room
                resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (most, most))
            time.sleep(seconds)
            if daemon.poll() is not None:
                raise nird.DataError(f"the daemon ended by itself: {log.read_text()[-500:]}")
        finally:
            daemon.kill()
            daemon.wait()
        logged = log.read_text()
        starting, degraded = '"ready"' not in logged, '"degraded"' in logged
        return {"Kills while starting": int(starting), "Lives that met a full disk": int(degraded)}

    def _faults(self) -> dict[str, int]:
        stored = _stored(self._lab)
        right = {(each.sample_id, each.property): each for each in _stored(self._calm)}
        found = Counter((each.sample_id, each.property) for each in stored)
        samples = {row.partition(",")[0] for row in self._written}
        faults = {
            "Missing from the store": len(right.keys() - found.keys() | samples - {sample for sample, _ in found}),
            "Repeated in the store": found.total() - len(found),
            "Wrong results": sum(not _agree(each, right.get((each.sample_id, each.property))) for each in stored),
        }
        ids = [each.result_id for each in stored]
        for kind in ("csv", "jsonl"):
            text = (self._lab / f"results.{kind}").read_text("utf-8-sig")
            delivered = _csv_ids(text) if kind == "csv" else list(map(_json_id, text.splitlines()))
            faults[f"Torn lines in the {kind}"] = delivered.count(None) + (not text.endswith("\n"))
            misplaced = sum(one != other for one, other in zip(ids, delivered, strict=False))
            faults[f"Missing, repeated or out of order in the {kind}"] = misplaced + abs(len(ids) - len(delivered))
        return faults


def _command(lab: Path) -> list[str]:
    return [sys.executable, "-m", "nird", "run", "--config", str(lab / "nird.yaml")]


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _stored(lab: Path) -> list[nird.Result]:
    with StoreReader(lab / "state") as store:
        return [result for page in result_pages(store) for result in page]


def _agree(result: nird.Result, right: nird.Result | None) -> bool:
    if right is None or result.status != right.status:
        return False
    return result.value == right.value or bool(np.isclose(result.value or 0, right.value or 0, rtol=1e-9, atol=0))


def _csv_ids(text: str) -> list[str | None]:
    header, *rows = csv.reader(text.splitlines())
    return [row[header.index("result_id")] if len(row) == len(header) else None for row in rows]


def _json_id(line: str) -> str | None:
    try:
        return str(json.loads(line)["result_id"])
    except ValueError:
        return None
