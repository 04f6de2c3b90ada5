import sqlite3
from datetime import UTC, datetime

import pytest

from nird import COLUMNS, ConfigError, DataError, Result
from nird.store import Computed, Outcome, Snapshot, Store, StoreReader
from nird.store.mounts import require_local


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path) as opened:
        yield opened


def record(store, path, data, *spectra, instrument="a", measured_at="2026-03-01T12:00:00+02:00"):
    """Each spectrum is a sample ID and the bytes that stand for its values."""
    blank = Result(*[""] * len(COLUMNS))._replace(instrument=instrument, measured_at=measured_at, status="ok")
    measurements = [
        Computed(f"{instrument}{name}".encode() + values, values, row, 1, [blank._replace(sample_id=name, value=1.5)])
        for row, (name, values) in enumerate(spectra)
    ]
    return store.record(instrument, [(Snapshot(path, b"s", 0, data), Outcome("done", "", measurements))])


def test_a_measurement_outlives_its_results(store):
    assert record(store, b"\xff.csv", b"x", ("007", b"v"))
    _, position = store.results()
    store.query("DELETE FROM results")
    assert not record(store, b"copy.csv", b"x", ("007", b"v"))
    record(store, b"next.csv", b"y", ("008", b"w"))
    assert [result.sample_id for result in store.results(after=position)[0]] == ["008"]
    assert store.signatures("a", [b"\xff.csv", b"other"]) == {b"\xff.csv": b"s"}


def test_repeated_values_are_invalid_on_the_same_instrument_only(store):
    first, second = record(store, b"a", b"x", ("one", b"v"), ("two", b"v"))
    [third] = record(store, b"b", b"y", ("three", b"v"))
    [elsewhere] = record(store, b"b", b"y", ("three", b"v"), instrument="b")
    assert (first.status, elsewhere.status) == ("ok", "ok")
    for repeat in (second, third):
        assert (repeat.status, repeat.value) == ("invalid", None)
        assert '"one"' in repeat.reasons


def test_a_growing_file_is_stored_once_over(store):
    contents = [b"head\n" + b"row\n" * count for count in (1, 2, 3)] + [b"rewritten\n"]
    for count, content in enumerate(contents, 1):
        assert len(record(store, b"day.csv", content, *[(str(row), bytes([row])) for row in range(count)])) == 1
    sources = store.query("SELECT source FROM measurements ORDER BY id")
    assert [store.source(source) for (source,) in sources] == contents
    assert store.query("SELECT sum(length(data)) FROM sources") == [(len(contents[2] + contents[3]),)]


def test_the_first_row_of_a_table_without_ids_is_not_new_when_it_gets_a_number(store):
    record(store, b"day.csv", b"1\n", ("day", b"v"))
    assert [each.sample_id for each in record(store, b"day.csv", b"1\n2\n", ("1", b"v"), ("2", b"w"))] == ["2"]


def test_a_full_store_keeps_nothing_of_a_batch_and_takes_it_later(store):
    store.query("PRAGMA max_page_count = 1")
    with pytest.raises(DataError, match="full"):
        record(store, b"a", bytes(100_000), ("one", b"v"))
    assert store.signatures("a", [b"a"]) == {}
    store.query("PRAGMA max_page_count = 10000")
    assert record(store, b"a", bytes(100_000), ("one", b"v"))


def test_a_reader_filters_while_the_writer_is_open(store, tmp_path):
    record(store, b"a", b"x", ("007", b"v"), ("7", b"w"))
    record(store, b"a", b"x", ("007", b"v"), instrument="b", measured_at="2026-03-01T11:00:00.000+00:00")
    with StoreReader(tmp_path) as reader:

        def found(**filters):
            return [each.instrument + each.sample_id for page in reader.pages(limit=1, **filters) for each in page]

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
