"""The daemon on a backlog and on a steady trickle, beside the plain script. Durability and verdicts are on."""

import sqlite3
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import numpy as np
import psutil

from benchmarks.corn_lab import NIRD, CornLab, corn_lab, process_seconds
from benchmarks.printing import number, table

BACKLOG = 20_000
TRICKLE, FILES_A_SECOND = 600, 20


def run() -> None:
    with corn_lab() as lab:
        lab.fill(0, BACKLOG)
        ours = process_seconds([*NIRD, "run", "--config", lab.config, "--once"])
        theirs = process_seconds(lab.plain_script(lab.inbox))
        if (count := measurements(lab)) != BACKLOG:
            raise RuntimeError(f"{count} of {BACKLOG} files were stored")
        rows = [
            [clock, 1e3 * one / BACKLOG, 1e3 * other / BACKLOG, f"{number(other / one, 2)}x"]
            for clock, one, other in zip(("Elapsed", "Processor"), ours, theirs, strict=True)
        ]
        table(f"Backlog of {BACKLOG:,} files", ["Time", "nird, ms a file", "Plain script", "Ratio"], rows)
        sizes = [sum(each.stat().st_size for each in (lab.folder / name).iterdir()) for name in ("inbox", "state")]
        table("Growth for each spectrum", ["File, kB", "Store, kB"], [[size / BACKLOG / 1e3 for size in sizes]])
        with running(lab):
            time.sleep(3)
            waits = 1e3 * np.quantile(_latencies(lab), [0.5, 0.99, 1])
        table(f"Rename to stored result, {FILES_A_SECOND} files/s", ["Median, ms", "p99", "Worst"], [waits.tolist()])


@contextmanager
def running(lab: CornLab) -> Iterator[psutil.Process]:
    with subprocess.Popen([*NIRD, "run", "--config", lab.config], stderr=subprocess.DEVNULL) as daemon:
        try:
            yield psutil.Process(daemon.pid)
        finally:
            daemon.terminate()


def open_store(lab: CornLab) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"file:{lab.folder}/state/nird.sqlite?mode=ro", uri=True))


def measurements(lab: CornLab) -> int:
    with open_store(lab) as store:
        return int(store.execute("SELECT coalesce(max(id), 0) FROM measurements").fetchone()[0])


def _latencies(lab: CornLab) -> list[float]:
    """Files arrive on schedule whether or not the last is done, and another connection watches the store."""
    for index in range(TRICKLE):
        (lab.inbox / f"live{index}.tmp").write_text(lab.export())

    def rename_all() -> list[float]:
        start, times = time.perf_counter(), []
        for index in range(TRICKLE):
            time.sleep(max(0, start + index / FILES_A_SECOND - time.perf_counter()))
            times.append(time.perf_counter())
            (lab.inbox / f"live{index}.tmp").rename(lab.inbox / f"live{index}.csv")
        return times

    stored = []
    with ThreadPoolExecutor(1) as pool, open_store(lab) as store:
        renamed = pool.submit(rename_all)
        for index in range(TRICKLE):
            while not store.execute("SELECT 1 FROM results WHERE sample_id = ?", [f"live{index}"]).fetchall():
                time.sleep(0.0005)
            stored.append(time.perf_counter())
    return [end - start for start, end in zip(renamed.result(), stored, strict=True)]
