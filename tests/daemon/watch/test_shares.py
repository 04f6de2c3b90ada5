"""Shares that hang, fail or send no events, and many instruments side by side."""

import fcntl
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from tests.bench import until

# Mounting needs privileges, and root is denied nothing. So these faults are raised inside the real daemon,
# where the system call would raise them, for as long as a file such as `a.EIO` stands beside the folder.
FAULTS = """
import errno, os, sys, time

def raise_faults(event, arguments):
    if event in ("open", "os.scandir") and isinstance(arguments[0], bytes):
        folder = os.path.dirname(os.fsdecode(arguments[0]))
        while os.path.exists(folder + ".hung"):
            os.close(os.open(folder + ".waiting", os.O_CREAT))
            time.sleep(0.05)
        for name in ("EIO", "EACCES", "EBUSY"):
            if event == "open" and os.path.exists(f"{folder}.{name}"):
                raise OSError(getattr(errno, name), os.strerror(getattr(errno, name)))

sys.addaudithook(raise_faults)
"""

NO_EVENTS = """
from watchdog.observers.api import EventEmitter

EventEmitter.queue_event = lambda *_: None
"""


def plugin_dir_with(bench, code):
    """A folder of plugins that makes the daemon run this code at its start."""
    plugins = bench.folder / "plugins"
    plugins.mkdir()
    (plugins / "faults.py").write_text(code)
    return str(plugins)


def test_troubled_shares_delay_no_other_and_recover(bench):
    errors = ("EIO", "EACCES", "EBUSY")
    troubled = ("hung", "leased", *(error.lower() for error in errors))
    bench.configure(a={}, **{name: {} for name in troubled})
    plugins = plugin_dir_with(bench, FAULTS)
    bench.drop("0.csv", bench.table(0), "leased")
    previous_handler = signal.signal(signal.SIGIO, signal.SIG_IGN)
    with (bench.folder / "leased/0.csv").open("rb") as lease:  # as Samba holds one for its client
        fcntl.fcntl(lease, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        bench.start(NIRD_PLUGIN_DIRS=plugins)
        switches = [bench.folder / f"{fault.lower()}.{fault}" for fault in ("hung", *errors)]
        for switch in switches:
            switch.touch()
            bench.drop("0.csv", bench.table(0), switch.stem)
        until(lambda: (bench.folder / "hung.waiting").exists() and len(bench.events("not read")) == 4)
        bench.drop("1.csv", bench.table(1))
        until(bench.delivered)
        assert bench.samples() == ["s1"]
    signal.signal(signal.SIGIO, previous_handler)
    for switch in switches:
        switch.unlink()
    for name in troubled:
        bench.wait_for("s0", instrument=name)
    bench.stop()
    assert not bench.events("rejected")


@pytest.fixture
def other_disk():
    """A folder on another file system than the bench."""
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        yield Path(folder)


def test_moves_across_file_systems_and_a_share_that_is_unmounted(bench, other_disk):
    def point_share_at(target):
        (bench.folder / "next").symlink_to(target)
        (bench.folder / "next").replace(bench.folder / "share")

    point_share_at(other_disk)
    bench.configure(a={"watch": "share"})
    bench.start()
    outside = bench.folder / "old.csv"
    outside.write_bytes(bench.table(0))
    os.utime(outside, (1e9, 1e9))
    shutil.move(outside, other_disk)
    bench.wait_for("s0")
    point_share_at(bench.inbox)  # what an unmount leaves: an empty folder on another device
    assert "no longer mounted" in until(lambda: bench.events("degraded"))[0]["reason"]
    (other_disk / "new.csv").write_bytes(bench.table(1))
    point_share_at(other_disk)
    bench.wait_for("s1")
    bench.stop()
    assert bench.events("recovered")
    assert bench.samples() == ["s0", "s1"]


def test_a_share_that_sends_no_events_is_scanned(bench):
    plugins = plugin_dir_with(bench, NO_EVENTS)
    bench.start(NIRD_PLUGIN_DIRS=plugins)
    bench.drop("0.csv", bench.table(0))
    bench.wait_for("s0")
    bench.drop("2026/03/1.csv", bench.table(1))
    bench.drop("0.csv", bench.table(0, 2))
    until(lambda: sorted(bench.samples()) == ["s0", "s1", "s2"])


def test_fifty_instruments_route_their_products_and_pass_a_backlog(bench):
    applied = {"model": str(bench.model), "transfer": "none"}
    backlog = 4000
    conditions = {"corn": {"pattern": "corn*"}, "wheat": {"subfolder": "w"}, "soy": {"metadata": {"sample_id": "s2"}}}
    products = [{"name": name, **keys, **applied} for name, keys in conditions.items()]
    names = [f"i{number}" for number in range(50)]
    bench.configure(a={}, **{name: {"products": products} for name in names})
    dump = bench.folder / "dump"
    dump.mkdir()
    template = bench.table(0, name="NAME")
    tables = [bench.table(number) for number in range(3)]
    for number in range(backlog):
        (dump / f"{number}.csv").write_bytes(template.replace(b"NAME", b"%d" % number))
    bench.start()
    for name in names:
        for file, table in zip(("corn.csv", "w/x.csv", "x.csv"), tables, strict=True):
            bench.drop(file, table, name)
    until(lambda: len(bench.samples()) == 150)
    routed = {(result.instrument, result.sample_id, result.product) for result in bench.results()}
    assert routed == {(name, f"s{index}", product) for name in names for index, product in enumerate(conditions)}

    dump.rename(bench.inbox / "dump")
    until(lambda: any(event["instrument"] == "a" for event in bench.events("stored")))
    bench.drop("corn2.csv", bench.table(3), "i0")
    bench.wait_for(str(backlog - 1))
    bench.wait_for("s3")
    bench.stop()
    assert bench.samples()[-1] != "s3"


def test_a_share_that_hangs_from_the_start_is_degraded_and_holds_nothing_up(bench):
    bench.configure(a={}, hung={})
    plugins = plugin_dir_with(bench, FAULTS)
    bench.drop("0.csv", bench.table(0), "hung")
    switch = bench.folder / "hung.hung"
    switch.touch()
    bench.start(NIRD_PLUGIN_DIRS=plugins)
    assert "has not answered" in bench.run("status", status=1).stdout
    switch.unlink()
    bench.wait_for("s0")
    bench.stop()
