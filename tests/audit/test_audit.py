"""Corrections, replay and trace."""

import json
import os
import time
from datetime import datetime
from pathlib import Path

import pytest

import nird
from nird.audit.replay import Replay
from nird.audit.replay_routes import Overrides
from nird.data.findings import REPLACES_RESULT
from nird.errors import UsageError
from nird.lab.loader import prepare
from nird.store import Ledger, StoreReader
from nird.store.result_search import EVERY_RESULT
from tests.bench import until
from tests.support import rows


def another_model(simulated, model_file, path):
    names = nird.load_model(model_file).names
    nird.save(nird.calibrate(simulated.master, simulated.references, properties=names, components=6), path)
    return path


def test_a_correction_a_replay_and_a_trace_beside_a_running_daemon(bench, simulated, tmp_path):
    bench.start()
    bench.drop("0.csv", bench.table(0))
    first = bench.wait_for("s0")
    with Ledger(bench.folder / "state") as ledger:
        sql = """INSERT INTO corrections (instrument, product, property, model, transfer, slope, bias,
            accepted_at, note) VALUES ('a', '', ?, ?, 'none', 1.1, -0.5, '2026-03-01T00:00:00+00:00', '')"""
        ledger.query(sql, first.property, first.model)
    bench.drop("1.csv", bench.table(1))
    corrected = bench.wait_for("s1")
    [plain] = nird.predict(nird.load_model(bench.model), simulated.master.take([1]), transfer=None)
    assert (first.correction, corrected.correction) == ("", "1")
    assert corrected[6:10] == pytest.approx([1.1 * each - 0.5 for each in plain[6:10]], abs=1e-3)
    bench.drop("stuck.csv", bench.table(1, name="stuck"))
    assert bench.wait_for("stuck").status == "invalid"

    assert not rows(bench.run("replay").stdout)
    assert [row["sample_id"] for row in rows(bench.run("replay", "--latest-correction").stdout)] == ["s0"]

    before, model = bench.results(), another_model(simulated, bench.model, tmp_path / "new.nird")
    shown = rows(bench.run("replay", "--model", model).stdout)
    assert [row["old_result_id"] for row in shown] == [each.result_id for each in before]
    assert bench.results() == before
    assert rows(bench.run("replay", "--model", model, "--commit").stdout) == shown
    assert "0 results revised, 3 unchanged" in bench.run("replay", "--model", model, "--commit").stderr
    revised = bench.results(current=True)
    assert bench.results() == before + revised
    assert [(each.revision, each.correction) for each in revised] == [(1, "")] * 3
    assert [each.codes for each in revised] == ["", "correction_lost", "repeated_values correction_lost"]
    assert revised[2].reasons.startswith(before[2].reasons)
    until(lambda: len({row["result_id"] for row in bench.delivered()}) == 6)
    assert [row["revision"] for row in rows(bench.run("results").stdout)] == ["1"] * 3
    bench.stop()

    traced = json.loads(bench.run("trace", corrected.result_id, "--json", "--save", tmp_path / "saved").stdout)
    assert traced["current"] == revised[1].result_id
    assert traced["scans"][0]["correction"]["bias"] == -0.5
    assert (tmp_path / "saved/scan-1/1.csv").read_bytes() == bench.table(1)
    assert nird.load_model(tmp_path / f"saved/model-{first.model}.nird").fingerprint == first.model
    with Ledger(bench.folder / "state") as ledger:
        ledger.query("UPDATE results SET value = value + 0.0123 WHERE result_id = ?", first.result_id)
    assert "DIFFERENT" in bench.run("trace", first.result_id, status=1).stdout


def test_a_slave_is_never_replayed_without_its_transfer(bench, simulated, tmp_path):
    slave = next(iter(simulated.slaves.values()))
    transfer = nird.fit_transfer(nird.load_model(bench.model), master=simulated.master, slave=slave, method="pds")
    nird.save(transfer, tmp_path / "transfer.nird")
    bench.configure(a={"transfer": "transfer.nird", "serial": "1"})
    nird.write_spectra(slave.take([0, 1]), bench.inbox / "scans.csv")
    header, *lines = (bench.inbox / "scans.csv").read_text("utf-8-sig").splitlines()
    (bench.inbox / "scans.csv").write_text(f"serial,{header}\n1,{lines[0]}\n2,{lines[1]}\n")
    bench.run("run", "--once")
    assert "serial number" in bench.results()[1].reasons
    bench.configure(a={"transfer": "transfer.nird"})  # the verdict must outlast the setting
    lab, model = prepare(bench.config), another_model(simulated, bench.model, tmp_path / "new.nird")
    with StoreReader(bench.folder / "state") as store:
        replay = Replay(lab, store, EVERY_RESULT, Overrides())
        assert (list(replay.preview()), replay.unchanged) == ([[]], 2)
        with pytest.raises(UsageError, match="fitted for another model"):
            Replay(lab, store, EVERY_RESULT, Overrides(model))
        with pytest.raises(UsageError, match="not predicted without a transfer"):
            Replay(lab, store, EVERY_RESULT, Overrides(model, Path("none")))


def test_a_replay_keeps_the_warning_of_a_file_that_was_written_further(bench):
    points = zip(bench.spectra.x, bench.spectra.y[0], strict=True)
    cut = "".join(f"{x},{y:.7f}\n" for x, y in points)[:-3].encode() + b"00"
    for content in (cut, cut + b"9\n"):
        (bench.inbox / "scan.csv").write_bytes(content)
        os.utime(bench.inbox / "scan.csv", (0, time.time() - 3600))
        bench.run("run", "--once")
    stored = bench.results()
    assert [(result.status, result.codes) for result in stored] == [("ok", ""), ("warning", "replaces_result")]
    assert "0 results revised, 2 unchanged" in bench.run("replay", "--commit").stderr

    bench.configure(a={"properties": {stored[0].property: {"decimals": 1}}})
    bench.run("replay", "--commit")
    revised = bench.results(current=True)
    assert [(result.revision, result.codes) for result in revised] == [(1, ""), (1, "replaces_result")]
    traced = bench.run("trace", revised[1].result_id).stdout
    assert REPLACES_RESULT.advice in traced


def test_new_wording_or_codes_alone_make_no_revision(bench):
    bench.drop("0.csv", bench.table(0))
    bench.drop("1.csv", bench.table(0, name="stuck") + b"flat" + b",1" * len(bench.spectra.x) + b"\n")
    bench.run("run", "--once")
    with Ledger(bench.folder / "state") as ledger:
        ledger.query("UPDATE results SET reasons = 'an older wording', codes = 'older' WHERE status != 'ok'")
    assert [result.codes for result in bench.results()] == ["", "older", "older"]
    assert "0 results revised, 3 unchanged" in bench.run("replay", "--commit").stderr


def test_products_that_share_a_model_keep_their_own_limits(bench):
    name = nird.load_model(bench.model).names[0]
    products = [
        {
            "pattern": f"{lower}.csv",
            "model": str(bench.model),
            "transfer": "none",
            "properties": {name: {"lower": lower}},
        }
        for lower in (1, 99)
    ]
    bench.configure(a={"products": products})
    bench.drop("1.csv", bench.table(0))
    bench.drop("99.csv", bench.table(1))
    bench.run("run", "--once")
    verdicts = {result.sample_id: (result.spec_lower, result.in_spec) for result in bench.results()}
    assert verdicts == {"s0": (1, "yes"), "s1": (99, "no")}
    assert "0 results would change, 2 unchanged" in bench.run("replay").stderr


def test_a_prune_splits_no_measurement(bench, simulated, tmp_path):
    nird.save(nird.calibrate(simulated.master, simulated.references), tmp_path / "two.nird")
    bench.configure(a={"model": "two.nird"})
    bench.drop("0.csv", bench.table(0))
    bench.run("run", "--once")
    between = datetime.now().astimezone().isoformat()
    bench.configure(a={"model": "two.nird", "properties": {"protein": {"decimals": 1}}})
    bench.run("replay", "--commit")
    bench.run("run", "--once")
    bench.run("prune", "--before", between, "--yes")
    assert "0 results revised, 2 unchanged" in bench.run("replay", "--commit").stderr
    with Ledger(bench.folder / "state") as ledger:
        ledger.query("DELETE FROM results WHERE revision = 0")  # as release 0.1.0 pruned
    assert "0 results revised, 1 unchanged" in bench.run("replay", "--commit").stderr
