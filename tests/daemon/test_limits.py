"""Files past the limits, and outputs that are full, damaged or deleted."""

import json
import resource

from nird.source import MAX_POINTS

from .bench import until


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
