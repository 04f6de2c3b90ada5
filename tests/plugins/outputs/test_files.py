import json
import resource
import signal
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import pytest

from nird import COLUMNS, DataError, Result
from nird.plugins.outputs.csv import CsvOutput
from nird.plugins.outputs.jsonl import JsonLinesOutput
from tests.support import rows

both = pytest.mark.parametrize("kind", [CsvOutput, JsonLinesOutput])


def results(*numbers, **changes):
    blank = Result(*[""] * len(COLUMNS))._replace(processed_at="2026-03-01T10:00:00+00:00", sample_id="é\n1")
    return [blank._replace(result_id=f"r{number}", value=number / 4, **changes) for number in numbers]


def ids(path):
    text = path.read_text("utf-8")
    parsed = map(json.loads, text.splitlines()) if text.startswith("{") else rows(text)
    return [row["result_id"] for row in parsed]


@both
@pytest.mark.parametrize("delivered", [0, 1])
def test_a_crash_at_any_byte_loses_and_repeats_nothing(tmp_path, monkeypatch, kind, delivered):
    monkeypatch.setattr("os.fsync", lambda _: None)
    output = kind(path := tmp_path / "out")
    path.touch()
    output.write(results(*range(delivered)))
    start = path.stat().st_size
    output.write(results(*range(delivered, 3)))
    at_crash = path.read_bytes()
    output.write(results(3))
    whole = path.read_bytes()
    assert ids(path) == ["r0", "r1", "r2", "r3"]
    for size in range(start, len(at_crash) + 1):
        path.write_bytes(at_crash[:size])
        output.write(results(*range(delivered, 4)))
        assert path.read_bytes() == whole, size


def write_under_a_size_limit(output, size):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    output.write(results(1, 2, 3))


@both
def test_a_failed_write_leaves_no_torn_line(tmp_path, kind):
    output = kind(path := tmp_path / "out")
    output.write(results(0))
    before = path.read_bytes()
    with ProcessPoolExecutor(1, get_context("fork")) as child, pytest.raises(OSError, match="too large"):
        child.submit(write_under_a_size_limit, output, len(before) + 20).result()
    assert path.read_bytes() == before
    output.write(results(1, 2, 3))
    assert ids(path) == ["r0", "r1", "r2", "r3"]


def test_a_deleted_file_comes_back_with_its_header_for_excel(tmp_path):
    output = CsvOutput(path := tmp_path / "new" / "out.csv")
    output.write(results(0))
    path.unlink()
    output.write(results(1, sample_id="=1+1"))
    assert path.read_bytes().startswith(b"\xef\xbb\xbfresult_id,")
    assert [row["sample_id"] for row in rows(path.read_text("utf-8"))] == ["'=1+1"]


def test_what_a_user_saved_is_kept_and_its_columns_are_followed(tmp_path):
    (path := tmp_path / "out.csv").write_bytes(b'"value",result_id\r\n7,checked by lab')
    for _ in range(2):
        CsvOutput(path).write(results(1))
    assert path.read_bytes() == b'"value",result_id\r\n7,checked by lab\r\n0.25,r1\r\n'


@pytest.mark.parametrize(
    ("kind", "content"),
    [
        (CsvOutput, b"result_id,price\n1,2\n"),
        (CsvOutput, b"result_id;value\n"),
        (CsvOutput, b"sample_id,value\n"),
        (JsonLinesOutput, b"result_id,value\n"),
    ],
)
def test_a_foreign_file_is_left_alone(tmp_path, kind, content):
    (path := tmp_path / "out").write_bytes(content)
    with pytest.raises(DataError, match="move it away"):
        kind(path).write(results(1))
    assert path.read_bytes() == content


@both
def test_files_roll_by_the_day_of_the_result(tmp_path, kind):
    output = kind(tmp_path / "{date}.txt")
    output.write(results(0))
    output.write(results(0) + results(1, processed_at="2026-03-02T00:00:01+00:00"))
    assert {path.stem: ids(path) for path in tmp_path.iterdir()} == {"2026-03-01": ["r0"], "2026-03-02": ["r1"]}
