"""The ways in which files arrive in a running daemon's folder, and the results that they give."""

import os
import shutil
import time

import nird
from tests.bench import until


def test_a_writer_that_closes_and_reopens_gives_no_partial_result(bench):
    bench.configure(a={"settle_seconds": 1.5})
    bench.start()
    columns = zip(bench.spectra.x.tolist(), bench.spectra.y[0].tolist(), strict=True)
    lines = [f"{x},{y}\n" for x, y in columns] + [f"{bench.spectra.x[-1] + 2},0.5\n"]
    for part in (lines[:20], lines[20:-1], lines[-1:]):
        with (bench.inbox / "slow.csv").open("a") as file:
            file.writelines(part)
        os.utime(bench.inbox / "slow.csv", (0, 0))
        time.sleep(0.4)  # the writer's pace
    bench.wait_for("slow")
    bench.stop()
    assert bench.samples() == ["slow"]
    assert not bench.events("rejected")


def test_a_number_cut_short_is_not_read(bench):
    bench.start()
    whole = bench.table(0)
    (bench.inbox / "cut.csv").write_bytes(whole[:-5])
    (bench.inbox / "later.csv").write_bytes(bench.table(1))
    bench.wait_for("s1")
    assert bench.samples() == ["s1"]
    with (bench.inbox / "cut.csv").open("ab") as file:
        file.write(whole[-5:])
    bench.wait_for("s0")
    bench.stop()
    assert bench.samples() == ["s1", "s0"]


def test_renamed_moved_in_and_overwritten_files_do_not_wait(bench):
    bench.configure(a={"settle_seconds": 600})
    bench.start()
    bench.drop("renamed.csv", bench.table(0).rstrip())
    bench.wait_for("s0")
    outside = bench.folder / "moved.csv"
    outside.write_bytes(bench.table(1))
    outside.rename(bench.inbox / "moved.csv")
    bench.wait_for("s1")
    for number in (2, 3, 4):
        (bench.inbox / "same.csv").write_bytes(bench.table(number))
        bench.drop("mark.csv", bench.table(10 + number))
        bench.wait_for(f"s{10 + number}")
    assert bench.samples() == ["s0", "s1", "s12", "s2", "s13", "s3", "s14"]


def test_only_new_measurements_give_results_across_restarts(bench):
    day = bench.inbox / "day.csv"
    day.write_bytes(bench.table(0, 1))
    bench.run("run", "--once")
    bench.start()
    day.write_bytes(bench.table(0, 1, 2))
    bench.wait_for("s2")
    day.touch()
    (bench.inbox / "2026" / "03").mkdir(parents=True)
    shutil.copy2(day, bench.inbox / "2026/03/copy.csv")
    day.rename(bench.inbox / "2026/day.csv")
    day.write_bytes(bench.table(3))
    bench.wait_for("s3")
    bench.drop("stuck.csv", bench.table(1, name="other"))
    stuck = bench.wait_for("other")
    bench.stop()
    bench.run("run", "--once")
    assert (stuck.status, stuck.value) == ("invalid", None)
    assert '"s1"' in stuck.reasons
    assert [row["sample_id"] for row in bench.delivered()] == ["s0", "s1", "s2", "s3", "other"]


def test_odd_and_bad_files_are_recorded_and_the_rest_go_on(bench):
    bench.configure(a={"max_file_mb": 1, "watch": "link"})
    (bench.folder / "link").symlink_to("a")
    for name in (".hidden.csv", "~$x.xlsx", "Thumbs.db", "x.tmp", "../outside.csv"):
        (bench.inbox / name).write_bytes(bench.table(9))
    bench.drop(os.fsdecode(b"2026 03/\xe9t\xe9.csv"), bench.table(0))
    bench.drop("junk.csv", b"nothing to see\n")
    bench.drop("short.csv", b"sample_id,1100,1102,1104\nx,1,2,3\n")
    bench.drop("huge.csv", bytes(2**20 + 1))
    os.mkfifo(bench.inbox / "fifo.csv")
    (bench.inbox / "escape.csv").symlink_to("../outside.csv")
    bench.run("run", "--once")
    assert bench.samples() == ["s0"]
    reasons = bench.reasons()
    assert set(reasons) == {"junk.csv", "short.csv", "huge.csv", "fifo.csv", "escape.csv"}
    assert "max_file_mb" in reasons["huge.csv"]

    bench.drop("junk.csv", bench.table(1))
    assert "rejected" not in bench.run("run", "--once").stderr
    assert bench.samples() == ["s0", "s1"]
    assert "junk.csv" not in bench.reasons()


def test_products_are_routed_and_the_first_match_wins(bench):
    applied = {"model": str(bench.model), "transfer": "none"}
    conditions = {
        "corn": {"pattern": "corn_*"},
        "wheat": {"subfolder": "wheat"},
        "soy": {"metadata": {"sample_id": "s3"}},
    }
    bench.configure(a={"products": [{"name": name, **keys, **applied} for name, keys in conditions.items()]})
    bench.drop("wheat/CORN_1.csv", bench.table(0))
    bench.drop("2026/Wheat/x.csv", bench.table(1))
    bench.drop("mixed.csv", bench.table(2, 3))
    bench.run("run", "--once")
    products = {result.sample_id: result.product for result in bench.results()}
    assert products == {"s0": "corn", "s1": "wheat", "s3": "soy"}
    assert bench.reasons() == {"mixed.csv": '1 of 2 spectra match no product, first "s2"'}


def test_a_change_that_sends_no_event_is_found(bench):
    bench.drop("day.csv", bench.table(0))
    unwatched = bench.folder / "unwatched"
    os.link(bench.inbox / "day.csv", unwatched)
    bench.start()
    bench.wait_for("s0")
    unwatched.write_bytes(bench.table(0, 1))
    until(lambda: bench.samples() == ["s0", "s1"])


def test_another_model_repeats_nothing_and_watched_files_stay_as_they_are(bench, simulated):
    def listing():
        return {path: (path.stat().st_ctime_ns, path.read_bytes()) for path in bench.inbox.iterdir()}

    bench.drop("0.csv", bench.table(0))
    bench.drop("junk.csv", b"nothing to see\n")
    before = listing()
    bench.run("run", "--once")
    assert listing() == before
    first = bench.results()

    nird.save(nird.calibrate(simulated.master, simulated.references, components=4), bench.folder / "other.nird")
    bench.configure(a={"model": "other.nird"})
    (bench.inbox / "0.csv").touch()
    bench.run("run", "--once")
    assert bench.results() == first


def test_a_new_content_with_the_old_inode_size_and_time_is_read_and_a_vanished_one_ignored(bench):
    bench.configure(a={"settle_seconds": 0.5})
    tables = [bench.table(number) for number in range(2)]
    size = max(map(len, tables))

    def overwrite(table):
        (bench.inbox / "same.csv").write_bytes(table.ljust(size, b"\n"))
        os.utime(bench.inbox / "same.csv", (1e9, 1e9))

    overwrite(tables[0])
    bench.run("run", "--once")
    overwrite(tables[1])
    bench.start()
    (bench.inbox / "gone.csv").write_bytes(bench.table(2)[:-5])
    (bench.inbox / "gone.csv").unlink()
    (bench.inbox / "last.csv").write_bytes(bench.table(3))
    bench.wait_for("s3")
    bench.stop()
    assert bench.samples() == ["s0", "s1", "s3"]
    assert not bench.events("rejected") + bench.events("not read")


def test_one_spectrum_that_is_written_further_gives_no_second_result_unless_it_changes(bench):
    def points(row):
        return "".join(f"{x},{y:.7f}\n" for x, y in zip(bench.spectra.x, bench.spectra.y[row], strict=True))

    beyond = "".join(f"{bench.spectra.x[-1] + 2 * step},0.5{step}\n" for step in range(1, 9))
    bench.start()
    bench.drop("same.csv", points(0).encode())
    bench.drop("changed.csv", points(1)[:-3].encode() + b"00")
    until(lambda: len(bench.results()) == 2)
    for name in ("same.csv", "copy/same.csv"):
        bench.drop(name, (points(0) + beyond).encode())
    bench.drop("changed.csv", points(1)[:-3].encode() + b"009\n")
    until(lambda: len(bench.results(sample="changed")) == 2)
    bench.stop()
    assert bench.samples().count("same") == 1
    assert "replaces the result" in bench.results(sample="changed")[1].reasons
