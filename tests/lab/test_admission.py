from concurrent.futures import Future
from types import SimpleNamespace

import pytest

from nird import COLUMNS, DataError, ReadSettings, Result
from nird.lab.flow import process_files
from nird.lab.outcomes import Outcome, Predicted, Snapshot
from nird.lab.plans import Plan, Route
from nird.prediction.pipeline import Prediction
from nird.store import Store
from nird.store.files import file_signatures
from nird.store.result_search import result_page
from nird.store.sources import source_bytes

ROUTE = Route(product="", model="", transfer=None, setup=1)
UNWATCHED = SimpleNamespace(pipeline=lambda *_: SimpleNamespace(watch=None))


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path) as opened:
        yield opened


def record(store, path, data, *spectra, instrument="a", measured_at="2026-03-01T12:00:00+02:00"):
    """Store a file. Each spectrum is a sample ID and the bytes that stand for its values."""
    blank = Result(*[""] * len(COLUMNS))._replace(
        instrument=instrument, measured_at=measured_at, status="ok", lower=None
    )
    predicted = []
    for row, (name, values) in enumerate(spectra):
        prediction = Prediction([blank._replace(sample_id=name, value=1.5)], [()])
        predicted.append(Predicted(f"{instrument}{name}".encode() + values, values, row, ROUTE, prediction))
    job = Future()
    job.set_result([Outcome("done", "", predicted)])
    plan = Plan(instrument, "", ReadSettings(), None, 1, (ROUTE,), None, (), None, None)
    _, entries = process_files(
        plan, [(Snapshot(path, b"s", 0, data), None)], lambda *_: job, store, UNWATCHED
    ).complete()
    return [entry.result for entry in entries]


def test_a_measurement_outlives_its_results(store):
    assert record(store, b"\xff.csv", b"x", ("007", b"v"))
    _, position = result_page(store)
    store.query("DELETE FROM results")
    assert not record(store, b"copy.csv", b"x", ("007", b"v"))
    record(store, b"next.csv", b"y", ("008", b"w"))
    assert [result.sample_id for result in result_page(store, after=position)[0]] == ["008"]
    assert file_signatures(store, "a", [b"\xff.csv", b"other"]) == {b"\xff.csv": b"s"}


def test_repeated_values_are_invalid_on_the_same_instrument_only(store):
    first, second = record(store, b"a", b"x", ("one", b"v"), ("two", b"v"))
    [third] = record(store, b"b", b"y", ("three", b"v"))
    [elsewhere] = record(store, b"b", b"y", ("three", b"v"), instrument="b")
    assert (first.status, elsewhere.status) == ("ok", "ok")
    for repeat in (second, third):
        assert (repeat.status, repeat.value, repeat.codes) == ("invalid", None, "repeated_values")
        assert '"one"' in repeat.reasons


def test_a_growing_file_is_stored_once_over(store):
    contents = [b"head\n" + b"row\n" * count for count in (1, 2, 3)] + [b"rewritten\n"]
    for count, content in enumerate(contents, 1):
        assert len(record(store, b"day.csv", content, *[(str(row), bytes([row])) for row in range(count)])) == 1
    sources = store.query("SELECT source FROM measurements ORDER BY id")
    assert [source_bytes(store, source) for (source,) in sources] == contents
    assert store.query("SELECT sum(length(data)) FROM sources") == [(len(contents[2] + contents[3]),)]


def test_the_first_row_of_a_table_without_ids_is_not_new_when_it_gets_a_number(store):
    record(store, b"day.csv", b"1\n", ("day", b"v"))
    assert [each.sample_id for each in record(store, b"day.csv", b"1\n2\n", ("1", b"v"), ("2", b"w"))] == ["2"]


def test_a_full_store_keeps_nothing_of_a_batch_and_takes_it_later(store):
    store.query("PRAGMA max_page_count = 1")
    with pytest.raises(DataError, match="full"):
        record(store, b"a", bytes(100_000), ("one", b"v"))
    assert file_signatures(store, "a", [b"a"]) == {}
    store.query("PRAGMA max_page_count = 10000")
    assert record(store, b"a", bytes(100_000), ("one", b"v"))
