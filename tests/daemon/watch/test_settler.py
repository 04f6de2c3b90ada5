"""When a file counts as complete."""

import time

import pytest

from nird.daemon.watch.completeness import may_be_cut
from nird.daemon.watch.folder import Folder
from nird.daemon.watch.listener import Listener
from nird.daemon.watch.settler import Settler
from tests.bench import until


@pytest.mark.parametrize(
    ("data", "cut"),
    [
        (b"", True),
        (b"1,2\n3,0.4", True),
        (b"1,2\n3, ", True),
        (b"1,2\r\n", False),
        (b"1,2\r\n\x1a", False),
        (b"1,2\n\0\0\0", True),
        ("1,2\n3,0.4".encode("utf-16"), True),
        ("1,2\n3,0.4".encode("utf-16-be"), True),
        ("1,2\n3,0.4\n".encode("utf-16"), False),
        (b"##TITLE=x\n1 2\n##END=", False),
        (b'{"y": [1, 2]}', False),
        (b'{"y": [1, 2]', True),
        (b"\x00\x4b\x80\x04\x00\x00\x01", False),
    ],
)
def test_what_may_be_cut(data, cut):
    assert may_be_cut(data) == cut


@pytest.fixture
def folder(tmp_path):
    """The test's folder as the daemon reads it."""
    folder = Folder(tmp_path, max_file_mb=1)
    folder.was_replaced()
    return folder


def new_settler(folder, settle_seconds):
    """A settler that reports to nobody."""
    return Settler(folder, settle_seconds, report=lambda *_: None, once=False)


def hand_over(listener, settler, kind):
    """Wait for a change of this kind, then give the settler all that the listener has heard."""
    until(lambda: any(change.kind == kind for change in list(listener.changes)))
    while listener.changes:
        settler.changed(listener.changes.popleft())


def contents_read(settler, monkeypatch, after_seconds):
    """The contents that are ready when so much time has passed."""
    later = time.monotonic() + after_seconds
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: later)
        settler.settle(most_files=100, most_bytes=2**20)
    return [snapshot.data for snapshot, _ in settler.ready]


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ([b"1,2\n", b"1,2\n3,4\n"], [1]),
        ([b"1,2\n", b"1,3\n", b"1,4\n"], [0, 1, 2]),
        ([b"1,2\n", b"", b"1,", b"1,3\n"], [0, 3]),
        ([b"1,2\n3,4\n", b"1,2\n", b"1,2\n3,4\n5,6\n"], [2]),
        ([b"1,2\n3,0.4", b"1,5\n3,0.66\n"], [1]),
        ([b"1,2\n3,0.44", b"1,5", b"1,5\n3,0.66"], [0, 2]),
        ([b"1,2\n\0\0\0\0", b"1,2\n3,4\n"], [1]),
        ([b"\0\0head\0\0\0\0end", b"\1\0head\1\2\3\4end"], [1]),
    ],
)
def test_which_contents_of_one_name_are_complete(folder, tmp_path, monkeypatch, written, read):
    settler = new_settler(folder, settle_seconds=5)
    listener = Listener(folder, wake=lambda: None)
    listener.start()
    for data in written:
        (tmp_path / "same.csv").write_bytes(data)
        hand_over(listener, settler, "closed")
    listener.stop()
    assert contents_read(settler, monkeypatch, after_seconds=60) == [written[index] for index in read]


@pytest.mark.parametrize(("data", "settle", "wait"), [(b"1,2\n", 5, 5), (b"1,2", 1, 30), (b"1,2", 10, 100)])
def test_how_long_a_found_file_waits(folder, tmp_path, monkeypatch, data, settle, wait):
    (tmp_path / "a.csv").write_bytes(data)
    settler = new_settler(folder, settle_seconds=settle)
    settler.found(folder.walk(pytest.fail))
    assert contents_read(settler, monkeypatch, after_seconds=wait - 2) == []
    assert contents_read(settler, monkeypatch, after_seconds=wait + 1) == [data]


@pytest.mark.parametrize(
    ("data", "wait"), [(b"1," * 200 + b"2\n", 5), (b"1,2\n" * 200, 30), (b"1," * 200 + b"0.4", None)], ids=range(3)
)
def test_how_long_a_file_waits_while_its_writer_has_it_open(folder, tmp_path, monkeypatch, data, wait):
    settler = new_settler(folder, settle_seconds=0)
    listener = Listener(folder, wake=lambda: None)
    listener.start()
    with (tmp_path / "a.csv").open("wb", buffering=0) as file:
        file.write(data)
        hand_over(listener, settler, "written")
        monkeypatch.setattr(folder, "quiet_seconds", lambda _: 5)
        assert contents_read(settler, monkeypatch, after_seconds=(wait or 9999) - 2) == []
        if not wait:
            file.close()
            hand_over(listener, settler, "closed")
        assert contents_read(settler, monkeypatch, after_seconds=(wait or 30) + 1) == [data]
    listener.stop()


def test_a_read_error_is_retried_and_not_a_rejection(folder, tmp_path, monkeypatch):
    def busy(*_):
        raise OSError(16, "Device or resource busy")

    (tmp_path / "a.csv").write_bytes(b"1,2\n")
    settler = new_settler(folder, settle_seconds=0)
    settler.found(folder.walk(pytest.fail))
    with monkeypatch.context() as patch:
        patch.setattr("os.open", busy)
        assert contents_read(settler, monkeypatch, after_seconds=1) == []
    assert contents_read(settler, monkeypatch, after_seconds=3) == [b"1,2\n"]
