"""The daemon's memory as files pile up, what it costs idle, and a restart among old files."""

import time

import psutil
from watchdog.events import FileOpenedEvent, FileSystemEvent, FileSystemEventHandler
from watchdog.observers import Observer

from benchmarks.corn_lab import NIRD, CornLab, corn_lab, process_seconds
from benchmarks.daemon import measurements, running
from benchmarks.printing import table

WAVE, IDLE_AT, TOTAL = 25_000, 100_000, 200_000
SETTLING_SECONDS, IDLE_SECONDS = 15, 60


def run() -> None:
    with corn_lab() as lab:
        rows = []
        with running(lab) as daemon:
            for done in range(WAVE, TOTAL + 1, WAVE):
                lab.fill(done - WAVE, WAVE)
                while measurements(lab) < done:
                    time.sleep(0.2)
                rows.append([f"{done:,}", daemon.memory_info().rss / 1e6, _megabytes(daemon)])
                if done == IDLE_AT:
                    _idle(daemon)
        table("Memory after each wave of files", ["Files", "Main process, MB", "With workers, MB"], rows)
        _restart(lab)


def _idle(daemon: psutil.Process) -> None:
    time.sleep(SETTLING_SECONDS)
    before = _processor_seconds(daemon)
    time.sleep(IDLE_SECONDS)
    share = 100 * (_processor_seconds(daemon) - before) / IDLE_SECONDS
    table(f"Idle for {IDLE_SECONDS} s among {IDLE_AT:,} files", ["% of a core", "MB"], [[share, _megabytes(daemon)]])


def _restart(lab: CornLab) -> None:
    opened: list[FileSystemEvent] = []
    handler = FileSystemEventHandler()
    handler.on_opened = opened.append  # type: ignore[method-assign,assignment]
    observer = Observer()
    observer.schedule(handler, str(lab.inbox), event_filter=[FileOpenedEvent])
    observer.start()
    elapsed, _ = process_seconds([*NIRD, "run", "--config", lab.config, "--once"])
    observer.stop()
    observer.join()
    table(f"Restart among {TOTAL:,} old files", ["Seconds to scan and exit", "Files opened"], [[elapsed, len(opened)]])


def _processes(daemon: psutil.Process) -> list[psutil.Process]:
    return [daemon, *daemon.children()]


def _megabytes(daemon: psutil.Process) -> float:
    return float(sum(each.memory_info().rss for each in _processes(daemon)) / 1e6)


def _processor_seconds(daemon: psutil.Process) -> float:
    return float(sum(sum(each.cpu_times()[:2]) for each in _processes(daemon)))
