"""backup, restore and prune."""

import json
import shutil

from nird.store import Store, StoreReader
from nird.store.sources import source_bytes
from tests.bench import until

CSV = {"type": "csv", "path": "out/results.csv"}


def test_a_restore_neither_repeats_nor_loses_rows(bench):
    daily = {"type": "jsonl", "path": "out/{date}.jsonl"}
    backup, state = bench.folder / "backup.sqlite", bench.folder / "state"
    bench.run("backup", backup, status=1)
    bench.configure([CSV, daily], a={})
    bench.start()
    bench.drop("before.csv", bench.table(0, 1))
    until(bench.delivered)
    bench.run("backup", backup)
    kept = backup.read_bytes()
    bench.drop("after.csv", bench.table(2, 3))
    until(lambda: len(bench.delivered()) == 4)
    assert "exists" in bench.run("backup", backup, status=2).stderr
    bench.run("backup", state / "nird.sqlite", "--overwrite", status=2)
    assert backup.read_bytes() == kept
    bench.kill()

    shutil.rmtree(state)
    state.mkdir()
    shutil.copy(backup, state / "nird.sqlite")
    assert bench.samples() == ["s0", "s1"]
    bench.drop("meanwhile.csv", bench.table(4))
    bench.run("run", "--once")
    expected = [f"s{number}" for number in range(5)]
    assert bench.samples() == [row["sample_id"] for row in bench.delivered()] == expected
    lines = [line for path in sorted(bench.csv.parent.glob("*.jsonl")) for line in path.read_text().splitlines()]
    assert [json.loads(line)["sample_id"] for line in lines] == expected


def test_a_damaged_store_gives_no_backup(bench):
    bench.drop("one.csv", bench.table(0))
    bench.run("run", "--once")
    with StoreReader(bench.folder / "state") as store:
        [(page,)] = store.query("SELECT rootpage FROM sqlite_schema WHERE name = 'results'")
        [(size,)] = store.query("PRAGMA page_size")
    with store.path.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    (folder := bench.folder / "backups").mkdir()
    assert "no backup was made" in bench.run("backup", folder, status=1).stderr
    assert not list(folder.iterdir())


def test_prune_drops_only_what_is_old_delivered_and_unneeded(bench):
    state = bench.folder / "state"
    bench.start()
    bench.drop("old.csv", bench.table(*range(2, 30)))
    bench.wait_for("s2")
    bench.drop("growing.csv", bench.table(0))
    bench.wait_for("s0")
    bench.drop("growing.csv", bench.table(0, 1))
    bench.wait_for("s1")
    assert "stop it" in bench.run("prune", "--before", "2100-01-01", "--yes", status=1).stderr
    bench.stop()
    with Store(state) as store:
        store.query("UPDATE results SET processed_at = '2001-01-01T00:00:00+00:00' WHERE sample_id != 's1'")
    size = store.path.stat().st_size

    assert "Would drop 29 results and 1 stored" in bench.run("prune", "--before", "2002-01-01").stdout
    bench.configure([CSV, {"type": "jsonl", "path": "new.jsonl"}], a={})
    assert "Kept: 29" in bench.run("prune", "--before", "2002-01-01", "--yes").stdout
    assert len(bench.samples()) == 30
    bench.configure(a={})
    bench.run("prune", "--before", "2002-01-01", "--yes")
    assert store.path.stat().st_size < size - (bench.inbox / "old.csv").stat().st_size / 2
    with StoreReader(state) as reader:
        assert source_bytes(reader, 3) == bench.table(0, 1)

    bench.drop("copy.csv", bench.table(*range(2, 31)))
    bench.run("run", "--once")
    assert bench.samples() == ["s1", "s30"]
    assert len(bench.delivered()) == 31
