"""Files past the limits, and outputs that are full, damaged or deleted."""

import json
import resource
import threading

import pytest

import nird
from nird.daemon.workers.pool import Pool
from nird.data.source import MAX_POINTS
from nird.lab.flow import predict_files
from nird.lab.loader import prepare
from nird.lab.outcomes import Snapshot
from nird.lab.planner import make_plan
from nird.store import Store
from tests.bench import until


def test_files_past_the_limits_are_refused_by_name(bench):
    bench.configure(a={"max_spectra": 2})
    bench.drop("spectra.csv", bench.table(0, 1, 2))
    bench.drop("points.csv", b"".join(b"%.2f,0.5\n" % (1000 + at / 50) for at in range(MAX_POINTS + 1)))
    with (bench.inbox / "size.csv").open("wb") as sparse:
        sparse.truncate(2**36)
    bench.run("run", "--once")
    reasons = bench.reasons()
    assert "more than 2 spectra" in reasons["spectra.csv"]
    assert "more than 100,000 points" in reasons["points.csv"]
    assert "larger than max_file_mb, 256 MB" in reasons["size.csv"]
    assert bench.samples() == []


def test_an_output_survives_a_full_disk_a_power_cut_and_deletion(bench):
    def samples():
        return [json.loads(line)["sample_id"] for line in path.read_bytes().removeprefix(old).splitlines()]

    # Larger than the store, so that the limit on file size stops only the output, in the middle of a line.
    (path := bench.folder / "r.jsonl").write_bytes(old := b"{}\n" * 2_000_000)
    bench.configure([{"type": "jsonl", "path": "r.jsonl"}], a={})
    bench.start()
    unlimited = resource.prlimit(bench.process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(bench.process.pid, resource.RLIMIT_FSIZE, (len(old) + 50, unlimited[1]))
    bench.drop("0.csv", bench.table(0, 1))
    until(lambda: bench.events("degraded"))
    until(lambda: path.stat().st_size == len(old))
    resource.prlimit(bench.process.pid, resource.RLIMIT_FSIZE, unlimited)
    until(lambda: bench.events("recovered"))

    with path.open("ab") as file:
        file.write(bytes(5000))
    bench.drop("2.csv", bench.table(2))
    until(lambda: path.read_bytes().endswith(b"\n"))
    assert samples() == ["s0", "s1", "s2"]

    bench.stop()
    path.unlink()
    bench.drop("3.csv", bench.table(3))
    bench.run("run", "--once")
    assert samples() == ["s3"]


def test_a_closed_pool_finishes_late_jobs_and_leaves_no_thread(bench):
    lab, before = prepare(bench.config), set(threading.enumerate())
    with Store(lab.config.state_dir) as store:
        plan, pool = make_plan(lab, "a", store), Pool(lab.config.state_dir, [])
        assert pool.warm.wait(30)
        pool.close()
        [outcome] = pool.submit(predict_files, plan, [Snapshot(b"0.csv", b"", 0, bench.table(0))]).result(30)
    assert outcome.state == "done"
    until(lambda: set(threading.enumerate()) <= before, 8)


def test_a_last_number_that_is_cut_short_is_refused_in_a_row_too(bench, tmp_path):
    def read(data):
        (tmp_path / "scan.csv").write_bytes(data)
        return nird.read_spectra(tmp_path / "scan.csv")

    whole = bench.table(0).rstrip()
    assert read(whole).y[0] == pytest.approx(bench.spectra.y[0], abs=1e-7)
    assert len(read(whole.replace(b"\n", b",protein\n") + b",8.5")) == 1
    with pytest.raises(nird.DataError, match="cut short"):
        read(whole[: whole.rindex(b".") + 2])


@pytest.mark.parametrize(
    ("output", "same", "other"),
    [
        (
            {"type": "webhook", "url": "http://localhost/a"},
            {"url": "https://localhost/a"},
            {"url": "http://localhost/b"},
        ),
        ({"type": "mqtt", "host": "localhost"}, {"tls": True, "port": 8883, "user": "u"}, {"topic": "other"}),
        ({"type": "postgresql", "site": "s", "database": "d"}, {"user": "u", "port": 5432}, {"table": "other"}),
    ],
)
def test_an_unnamed_output_is_known_by_its_destination(bench, output, same, other):
    def name(**options):
        bench.configure([output | options], a={})
        return list(prepare(bench.config).outputs)

    assert name() == name(timeout_seconds=3, site="north", **same) != name(**other)
