"""The state of trust through real commands, a real daemon and the dashboard."""

import json

import pytest
import yaml

import nird
from nird.store.doubts import all_doubts
from nird.trust.checks import judge_all_checks
from tests.bench import until
from tests.forking import Forked
from tests.support import rows
from tests.trust.site import Site, wheat_model
from tests.trust.test_changes import LARGE_NM, mean_error, shift_and_correct, trusted
from tests.web.test_dashboard import serving


@pytest.fixture
def running(tmp_path):
    """A site that is run by a real daemon."""
    site = Site(tmp_path)
    daemon = Forked(["run", "--config", site.config], stderr=tmp_path / "log")
    yield site
    daemon.terminate()
    assert daemon.wait(30) == 0


def scan(site, scans):
    def delivered():
        path = site.folder / "results.csv"
        return rows(path.read_text()) if path.exists() else []

    before = len(delivered())
    site.drop(scans)
    until(lambda: len(delivered()) == before + scans)
    return delivered()[before:]


def test_every_interface_shows_the_one_state_and_the_way_out(running):
    site = running
    scan(site, 12)
    site.command("status")
    site.shift_nm = LARGE_NM
    moved = scan(site, 15)
    assert moved[-1]["status"] == "invalid"

    [trust] = json.loads(site.command("status", "--json", status=1).stdout)["instruments"][0]["trust"]
    assert (trust["state"], trust["codes"]) == ("invalid", ["instrument_changed"])
    [sentence] = trust["reasons"]
    assert sentence in moved[-1]["reasons"]
    assert sentence in site.command("monitor", status=1).stdout
    with serving(site.config) as server:
        server.get("/healthz?lab", 503)
        metrics = server.metrics()
        assert (metrics["nird_healthy",], metrics["nird_trusted", "a", "", "protein"]) == (0, 0)
        assert metrics["nird_estimated_bias", "a", "", "protein"] == trust["bias"]
        assert "<code>nird baseline accept</code>" in server.get("/").text
    recalled = rows(site.command("recall").stdout)
    assert [row["result_id"] for row in recalled] == [row["result_id"] for row in moved if row["value"]]

    lines = [f"{row['sample_id']},{site.truth[row['sample_id']]}" for row in moved]
    (site.folder / "laboratory.csv").write_text("\n".join(["sample_id,protein", *lines, ""]))
    assert (
        "laboratory values are in alarm" in site.command("reference", "import", site.folder / "laboratory.csv").stdout
    )
    assert "in doubt" not in site.command("correction", "accept", "--instrument", "a", "--property", "protein").stdout
    site.command("status")
    assert "correction 1 of protein stays in force" in site.command("check").stdout

    site.load(wheat_model(10))
    announced = "correction 1 of protein is worked out again from 15 samples"
    assert announced in site.command("check").stdout
    assert announced in site.command("reload").stdout
    later = scan(site, 12)
    assert {row["correction"] for row in later} == {"2"}
    assert [row["status"] for row in later].count("ok") >= 10

    assert "unverified" in site.command("event", "add", "lamp changed", "--instrument", "a").stdout
    site.command("status", status=1)
    assert "overruled" in site.command("baseline", "accept", "--instrument", "A", "--note", "serviced").stdout
    site.command("status")
    [accepted] = json.loads(site.command("baseline", "list", "--json").stdout)
    assert accepted["note"].endswith(": serviced")


@pytest.mark.parametrize("is_corrected", [False, True])
def test_a_store_without_a_state_of_trust_gets_one_from_its_history(site, is_corrected):
    if is_corrected:
        shift_and_correct(site)
    else:
        site.scan(12)
        site.shift_nm = LARGE_NM
    moved = site.scan(30)
    # What release 0.1.0 did not record.
    for table in ("doubts", "baselines", "setups_in_use", "watched_scans", "correction_scans"):
        site.store.query(f"DELETE FROM {table}")
    stored = site.store.query("SELECT * FROM results")
    site.start()
    assert site.store.query("SELECT * FROM results") == stored
    assert site.trust().since == (None if is_corrected else moved[0].measured_at)
    if is_corrected:
        site.load(wheat_model(10))
        results = site.scan(20)
        assert trusted(results) == 20
        assert abs(mean_error(site, results)) < 0.2


def test_a_correction_follows_a_product_that_a_new_model_renames(site):
    def configure(name):
        nird.save(site.model, site.folder / f"{name}.nird")
        product = {"pattern": "*.csv", "model": f"{name}.nird", "transfer": "transfer.nird"}
        site.config.write_text(
            yaml.safe_dump({"state_dir": "state", "instruments": {"a": {"watch": "a", "products": [product]}}})
        )
        site.start()

    configure("wheat-2026")
    shift_and_correct(site)
    site.stop()
    site.load(wheat_model(10))
    configure("wheat-2027")
    results = site.scan(20)
    assert ({result.product for result in results}, trusted(results)) == ({"wheat-2027"}, 20)
    assert abs(mean_error(site, results)) < 0.2


def test_judging_check_scans_one_by_one_gives_the_verdicts_of_the_whole_history(site):
    def failures():
        return sorted(doubt[:-1] for doubt in all_doubts(site.store, "a") if doubt.code == "check_failed")

    for step, shift_nm in enumerate([0, 0, 0, 0.5, 0.5, 0, 0, 1, 0.7, 0, 0, 0.7]):
        site.shift_nm = shift_nm
        site.scan(1, sample=site.data.routine[step % 2], name=f"CHECK{step % 2}", hours_ago=step == 8)
        if step == 7:
            site.decisions.accept_baseline()
    one_by_one = failures()
    with site.store.transaction():
        judge_all_checks(site.store, "a", site.plan.check_rules())
    assert failures() == one_by_one
    assert {doubt.ending for doubt in all_doubts(site.store, "a")} >= {"gone", "accepted"}
