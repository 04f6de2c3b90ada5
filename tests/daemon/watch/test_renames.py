from concurrent.futures import ThreadPoolExecutor, wait
from types import SimpleNamespace

import pytest
from watchdog.observers.inotify_move_event_grouper import InotifyMoveEventGrouper, PathedInotifyEvent

from nird.daemon.watch.renames import pair_renames_promptly

OLD = PathedInotifyEvent(SimpleNamespace(is_moved_from=True, is_moved_to=False, cookie=1), b"scan.tmp")
NEW = PathedInotifyEvent(SimpleNamespace(is_moved_from=False, is_moved_to=True, cookie=1), b"scan.csv")


@pytest.fixture(autouse=True)
def prompt():
    pair_renames_promptly()


def test_a_waiting_reader_gets_a_rename_when_its_second_half_arrives(monkeypatch):
    monkeypatch.setattr(InotifyMoveEventGrouper, "delay", 30)
    grouper = InotifyMoveEventGrouper()
    with ThreadPoolExecutor(1) as pool:
        grouper.put_event(OLD)
        reading = pool.submit(grouper.read_event)
        assert not wait([reading], 0.2).done
        grouper.put_event(NEW)
        assert reading.result(20) == (OLD, NEW)


def test_a_file_moved_out_comes_alone_after_the_hold(monkeypatch):
    monkeypatch.setattr(InotifyMoveEventGrouper, "delay", 0.05)
    grouper = InotifyMoveEventGrouper()
    grouper.put_event(OLD)
    assert grouper.read_event() == OLD
    grouper.close()
    assert grouper.read_event() is None
