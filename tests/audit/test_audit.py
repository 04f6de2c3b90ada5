"""Corrections, replay and trace."""

import json
from pathlib import Path

import pytest

import nird
from nird.audit.replay import Filters, Replay
from nird.audit.replay_routes import Overrides
from nird.errors import UsageError
from nird.lab.loader import prepare
from nird.store import Ledger, StoreReader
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
    assert (revised[2].value, revised[2].reasons) == (None, before[2].reasons)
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
        replay = Replay(lab, store, Filters(), Overrides())
        assert (list(replay.changes()), replay.unchanged) == ([[]], 2)
        with pytest.raises(UsageError, match="fitted for another model"):
            Replay(lab, store, Filters(), Overrides(model))
        with pytest.raises(UsageError, match="not predicted without a transfer"):
            Replay(lab, store, Filters(), Overrides(model, Path("none")))
