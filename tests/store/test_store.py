import sqlite3
from datetime import UTC, datetime

import pytest

from nird import ConfigError, DataError
from nird.store import Store, StoreReader
from nird.store.mounts import require_local
from nird.store.result_search import ResultFilter, result_pages
from tests.lab.test_admission import record


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path) as opened:
        yield opened


def test_a_reader_filters_while_the_writer_is_open(store, tmp_path):
    record(store, b"a", b"x", ("007", b"v"), ("7", b"w"))
    record(store, b"a", b"x", ("007", b"v"), instrument="b", measured_at="2026-03-01T11:00:00.000+00:00")
    with StoreReader(tmp_path) as reader:

        def found(**filters):
            pages = result_pages(reader, ResultFilter(**filters), limit=1)
            return [result.instrument + result.sample_id for page in pages for result in page]

        assert found(sample="007") == ["a007", "b007"]
        assert found(instrument="a") == ["a007", "a7"]
        assert found(since=datetime(2026, 3, 1, 10, 30, tzinfo=UTC)) == ["b007"]
        with pytest.raises(DataError, match="readonly"):
            reader.query("DELETE FROM results")


def test_a_second_writer_is_refused(store, tmp_path):
    with pytest.raises(DataError, match="already running"):
        Store(tmp_path)


@pytest.mark.parametrize("kind", [Store, StoreReader])
def test_a_newer_schema_is_refused(tmp_path, kind):
    sqlite3.connect(tmp_path / "nird.sqlite").execute("PRAGMA user_version = 99").connection.close()
    with pytest.raises(DataError, match="newer nird"):
        kind(tmp_path)


def test_a_network_file_system_is_refused(tmp_path):
    (mounts := tmp_path / "mounts").write_text(f"/dev/a / ext4 rw\n//pc/x {tmp_path}/lab\\040pc cifs rw\n")
    require_local(tmp_path / "lab", mounts)
    with pytest.raises(ConfigError, match="cifs"):
        require_local(tmp_path / "lab pc" / "state", mounts)
