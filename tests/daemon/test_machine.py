import os
import random
import resource
import shutil
import signal
import socket
import time
from pathlib import Path
from threading import Event, Thread

from tests.bench import until
from tests.support import write_spectra

PLUGINS = """
import os, signal, time
import nird, numpy

class Faulty(nird.Reader):
    name = "faulty"
    def recognises(self, source):
        return source.data.startswith(b"faulty")
    def read(self, source):
        if b"hang" in source.data:
            time.sleep(600)
        if b"deaf" in source.data:
            signal.signal(signal.SIGALRM, signal.SIG_IGN)
            time.sleep(600)
        if b"greedy" in source.data:
            numpy.empty(5 * 2**30, "u1")
        if b"crash" in source.data:
            os._exit(1)
        raise KeyError("oops")

class Fragile(nird.TransferMethod):
    name = "fragile"
    def fit(self, standards, model):
        return {}
    def transform(self, fitted, spectra):
        if (spectra == 0.25).any():
            os._exit(1)
        return spectra * (float("nan") if (spectra == 0.5).any() else 1)

@nird.hookimpl
def nird_readers():
    return [Faulty]

@nird.hookimpl
def nird_transfer_methods():
    return [Fragile]
"""


def test_a_daemon_killed_in_a_burst_leaves_no_worker_and_loses_nothing(bench):
    moments, count = random.Random(0), 0
    for _ in range(2):
        bench.start()
        for _ in range(25):
            bench.drop(f"{count}.csv", bench.table(count))
            count += 1
            time.sleep(moments.uniform(0, 0.006))
        children = Path(f"/proc/{bench.process.pid}/task").glob("*/children")
        workers = [Path(f"/proc/{pid}/cwd") for each in children for pid in each.read_text().split()]
        bench.kill()
        assert workers
        until(lambda workers=workers: not any(worker.exists() for worker in workers))
    bench.run("run", "--once")
    assert sorted(bench.samples()) == sorted(f"s{number}" for number in range(count))
    assert [row["sample_id"] for row in bench.delivered()] == bench.samples()


def test_a_folder_that_is_lost_or_replaced_recovers_alone(bench):
    bench.configure(a={"settle_seconds": 0.1})
    bench.drop("old.csv", bench.table(0))
    bench.start()
    bench.wait_for("s0")
    bench.inbox.rename(away := bench.folder / "away")
    until(lambda: bench.events("degraded"))
    shutil.copytree(away, bench.inbox)
    bench.drop("new.csv", bench.table(1))
    bench.wait_for("s1")
    shutil.rmtree(bench.inbox)
    bench.drop("newer.csv", bench.table(2))
    bench.wait_for("s2")
    bench.stop()
    assert bench.events("recovered")
    assert bench.samples() == ["s0", "s1", "s2"]


def test_a_store_that_cannot_grow_loses_nothing(bench):
    bench.start()
    unlimited = resource.prlimit(bench.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(bench.process.pid, resource.RLIMIT_FSIZE, (20_000, unlimited[1]))
    bench.drop("same.csv", bench.table(0))
    until(lambda: bench.events("degraded"))
    bench.drop("same.csv", bench.table(1))
    assert bench.samples() == []
    resource.prlimit(bench.process.pid, resource.RLIMIT_FSIZE, unlimited)
    until(lambda: [row["sample_id"] for row in bench.delivered()] == ["s0", "s1"])
    bench.stop()


def test_files_whose_events_overflowed_are_found(bench):
    bench.start()
    bench.process.send_signal(signal.SIGSTOP)
    for _ in range(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()) // 2):
        with (bench.inbox / "noise.tmp").open("ab") as noise:
            noise.write(b"x")
    bench.drop("unannounced/0.csv", bench.table(0))
    bench.process.send_signal(signal.SIGCONT)
    bench.wait_for("s0")


def test_a_failing_output_delays_no_other_and_catches_up_in_order(bench):
    bench.configure([{"type": "csv", "path": "out/results.csv"}, {"type": "jsonl", "path": "r.jsonl"}], a={})
    bench.csv.mkdir(parents=True)
    bench.drop("0.csv", bench.table(0))
    assert "Is a directory" in bench.run("run", "--once", status=1).stderr.splitlines()[-1]
    bench.start()
    bench.drop("1.csv", bench.table(1))
    until(lambda: (bench.folder / "r.jsonl").read_text().count("\n") == 2)
    assert "already running" in bench.run("run", "--once", status=1).stderr
    bench.csv.rmdir()
    until(lambda: [row["sample_id"] for row in bench.delivered()] == ["s0", "s1"])


def test_a_plugin_that_fails_costs_only_its_file(bench, monkeypatch):
    (bench.folder / "plugins").mkdir()
    (bench.folder / "plugins/faults.py").write_text(PLUGINS)
    monkeypatch.setenv("NIRD_PLUGIN_DIRS", str(bench.folder / "plugins"))
    write_spectra(bench.folder / "standards.csv", bench.spectra.take(range(10)))
    recipe = {"method": "fragile", "master": "standards.csv", "slave": "standards.csv"}
    quick = {"timeout_seconds": 1}
    bench.configure(a=quick, b={"transfer": recipe}, c={"transfer": recipe}, d=quick)
    bench.drop("deaf.csv", b"faulty deaf\n", "d")
    for fault in ("hang", "crash", "raise", "greedy"):
        bench.drop(f"{fault}.csv", f"faulty {fault}\n".encode())
    header, row = bench.table(0).splitlines(keepends=True)
    for instrument, value in {"b": b"0.5", "c": b"0.25"}.items():
        bench.drop("bad.csv", header + row.rpartition(b",")[0] + b"," + value + b"\n", instrument)
    for instrument in "abc":
        bench.drop("good.csv", bench.table(1), instrument)
    bench.run("run", "--once")
    assert bench.samples() == ["s1"] * 3
    reasons = bench.reasons()
    assert 'plugin "faulty" failed: TimeoutError' in reasons["hang.csv"]
    assert 'plugin "faulty" failed: KeyError' in reasons["raise.csv"]
    assert 'plugin "faulty" failed: MemoryError' in reasons["greedy.csv"]
    assert reasons["crash.csv"] == 'plugin "faulty" crashed'
    assert bench.reasons("d") == {"deaf.csv": 'plugin "faulty" gave no answer in 3 s'}
    assert 'plugin "fragile": transform returned NaN' in bench.reasons("b")["bad.csv"]
    assert bench.reasons("c") == {"bad.csv": 'plugin "fragile" crashed'}


def test_once_names_a_file_that_is_still_being_written(bench):
    bench.configure(a={"settle_seconds": 1})
    bench.drop("whole.csv", bench.table(0))
    (growing := bench.inbox / "growing.csv").write_bytes(bench.table(1))
    done = Event()

    def write():
        with growing.open("ab", buffering=0) as file:
            while not done.wait(0.05):
                file.write(b"\n")

    Thread(target=write).start()
    try:
        assert "growing.csv: it is still being written" in bench.run("run", "--once", status=1).stderr
    finally:
        done.set()
    assert bench.samples() == ["s0"]


def test_systemd_is_notified(bench):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0nird-test-{os.getpid()}")
        systemd.settimeout(30)
        bench.start(NOTIFY_SOCKET=f"@nird-test-{os.getpid()}", WATCHDOG_USEC="4000000")
        shutil.rmtree(bench.inbox)
        heard = set()
        while not heard >= {b"READY=1", b"WATCHDOG=1", b"STATUS=Instruments: 1; degraded: a"}:
            heard.add(systemd.recv(1000))
        bench.stop()
        until(lambda: systemd.recv(1000) == b"STOPPING=1")
