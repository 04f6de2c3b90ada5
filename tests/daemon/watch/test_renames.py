"""Renames of real files and folders, as the listener hears them through the real observer."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

import pytest
from watchdog.observers.inotify_c import InotifyFD
from watchdog.observers.inotify_move_event_grouper import InotifyMoveEventGrouper

from nird.daemon.watch.folder import Folder
from nird.daemon.watch.listener import Listener
from nird.daemon.watch.settler import Settler
from tests.bench import until

WHOLE = b"1,2\n"
LONG_HOLD_SECONDS = 60  # longer than `until` waits


@pytest.fixture
def inbox(tmp_path):
    """The watched folder. Its parent is not watched."""
    path = tmp_path / "inbox"
    path.mkdir()
    return path


@pytest.fixture
def folder(inbox):
    """The inbox as the daemon reads it."""
    folder = Folder(inbox, max_file_mb=1)
    folder.was_replaced()
    return folder


@pytest.fixture
def listener(folder):
    """A listener that the test starts, and that is stopped after it."""
    listener = Listener(folder, wake=lambda: None)
    yield listener
    listener.stop()


@pytest.fixture
def long_hold(monkeypatch):
    """Let each second half come late, and make an emitter that sleeps through the hold miss the test's deadline."""
    handle_event = InotifyFD.handle_event

    def handle_second_half_late(reader, event):
        if event.is_moved_to:
            time.sleep(0.1)
        handle_event(reader, event)

    monkeypatch.setattr(InotifyFD, "handle_event", handle_second_half_late)
    monkeypatch.setattr(InotifyMoveEventGrouper, "delay", LONG_HOLD_SECONDS)


def heard(listener):
    """The kind, path and earlier path of each change so far."""
    return [(change.kind, change.path, change.moved_from) for change in listener.changes.copy()]


def wait_for(listener, kind, path, moved_from=b""):
    """Wait until the listener has heard this change."""
    until(lambda: (kind, path, moved_from) in heard(listener))


def kernel_watches():
    """How many inotify watches this process has."""
    total = 0
    for descriptor in Path("/proc/self/fdinfo").iterdir():
        with suppress(FileNotFoundError):
            total += descriptor.read_text().count("inotify wd:")
    return total


def descriptors():
    """This process's open file descriptors."""
    return {path.name for path in Path("/proc/self/fd").iterdir()}


@pytest.mark.usefixtures("long_hold")
def test_renames_and_the_events_after_them_do_not_wait_for_the_hold(listener, inbox):
    (inbox / "a.tmp").write_bytes(WHOLE)
    listener.start()
    (inbox / "a.tmp").rename(inbox / "a.csv")
    (inbox / "a.csv").rename(inbox / "b.csv")
    (inbox / "later.csv").write_bytes(WHOLE)
    wait_for(listener, "closed", b"later.csv")
    assert heard(listener)[:2] == [("moved", b"a.csv", b"a.tmp"), ("moved", b"b.csv", b"a.csv")]


@pytest.mark.usefixtures("long_hold")
def test_a_file_that_is_renamed_while_open_is_not_complete_before_it_is_closed(listener, inbox):
    listener.start()
    with (inbox / "a.tmp").open("wb", buffering=0) as file:
        file.write(WHOLE)
        (inbox / "a.tmp").rename(inbox / "a.csv")
        until(lambda: listener.changes)
        assert heard(listener) == [("written", b"a.csv", b"a.tmp")]
    wait_for(listener, "moved", b"a.csv")


@pytest.mark.usefixtures("long_hold")
def test_a_renamed_file_leaves_no_capture_under_its_old_name(listener, folder, inbox):
    listener.start()
    (inbox / "draft.csv").write_bytes(WHOLE)
    wait_for(listener, "closed", b"draft.csv")
    (inbox / "draft.csv").rename(inbox / "final.csv")
    wait_for(listener, "moved", b"final.csv", b"draft.csv")

    settler = Settler(folder, settle_seconds=600, report=pytest.fail, once=False)
    for change in listener.changes:
        settler.changed(change)
    assert settler.pending[b"draft.csv"].captures == ()
    assert [snapshot.path for snapshot, _ in settler.ready] == [b"final.csv"]


@pytest.mark.usefixtures("long_hold")
def test_a_renamed_subfolder_is_heard_under_its_new_name_without_waiting_for_the_hold(listener, inbox):
    (inbox / "old/deep").mkdir(parents=True)
    (inbox / "old/deep/before.csv").write_bytes(WHOLE)
    listener.start()
    watches = kernel_watches()
    (inbox / "old").rename(inbox / "new")
    (inbox / "new/deep/after.csv").write_bytes(WHOLE)
    wait_for(listener, "seen", b"new/deep/before.csv")
    wait_for(listener, "closed", b"new/deep/after.csv")
    assert kernel_watches() == watches


@pytest.mark.usefixtures("long_hold")
def test_a_file_that_is_moved_in_is_complete(listener, inbox, tmp_path):
    listener.start()
    (tmp_path / "a.csv").write_bytes(WHOLE)
    (tmp_path / "a.csv").rename(inbox / "a.csv")
    wait_for(listener, "moved", b"a.csv")


def test_an_open_file_that_is_moved_out_does_not_keep_its_name_open(listener, inbox, tmp_path):
    listener.start()
    with (inbox / "a.tmp").open("wb", buffering=0) as file:
        file.write(WHOLE)
        (inbox / "a.tmp").rename(tmp_path / "gone")
    os.link(tmp_path / "gone", inbox / "a.tmp")
    (inbox / "a.tmp").rename(inbox / "a.csv")
    wait_for(listener, "moved", b"a.csv", b"a.tmp")


def test_a_subfolder_that_is_moved_out_loses_its_watches(listener, inbox, tmp_path):
    (inbox / "day/deep").mkdir(parents=True)
    listener.start()
    watches = kernel_watches()
    (inbox / "day").rename(tmp_path / "archive")
    (tmp_path / "archive/deep/outside.csv").write_bytes(WHOLE)
    (inbox / "later.csv").write_bytes(WHOLE)
    wait_for(listener, "closed", b"later.csv")
    assert {change.path for change in listener.changes} == {b"later.csv"}
    assert kernel_watches() == watches - 2


def test_an_overflow_of_the_kernels_queue_is_noticed_and_renames_go_on(listener, inbox, monkeypatch):
    reading = threading.Event()
    should_keep_running = InotifyFD.should_keep_running
    monkeypatch.setattr(InotifyFD, "should_keep_running", lambda reader: reading.wait() and should_keep_running(reader))
    queue_length = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    listener.start()
    # The kernel merges equal events that follow each other, so two files take turns.
    with (inbox / "a.tmp").open("wb", buffering=0) as one, (inbox / "b.tmp").open("wb", buffering=0) as other:
        for _ in range(queue_length // 2 + 1):
            one.write(b"\n")
            other.write(b"\n")
    reading.set()
    until(lambda: listener.events_lost)
    (inbox / "a.tmp").rename(inbox / "a.csv")
    wait_for(listener, "moved", b"a.csv", b"a.tmp")


def test_a_stopped_listener_leaves_no_thread_or_descriptor(listener, inbox, tmp_path):
    threads_before = set(threading.enumerate())
    descriptors_before = descriptors()
    listener.start()
    (inbox / "a.csv").write_bytes(WHOLE)
    wait_for(listener, "closed", b"a.csv")
    (inbox / "a.csv").rename(tmp_path / "gone")  # it is stopped with half a rename outstanding
    listener.stop()
    until(lambda: set(threading.enumerate()) <= threads_before)
    assert descriptors() <= descriptors_before
