"""Check samples, specifications and replicates."""

import os
import time
from datetime import datetime
from statistics import fmean

import numpy as np
import pytest

import nird
from nird.audit.replay import Replay
from nird.audit.replay_routes import Overrides
from nird.audit.trace import trace
from nird.config import load_config
from nird.daemon.status import read_status
from nird.errors import ConfigError
from nird.lab.finish import reported
from nird.lab.loader import prepare
from nird.lab.plans import Rules
from nird.monitoring.check_samples import check_series
from nird.plugin_api.registry import Registry
from nird.store import Ledger, StoreReader
from nird.store.result_rows import Entry
from nird.store.result_search import ResultFilter
from nird.store.retention import prune
from tests.audit.test_audit import another_model
from tests.bench import until
from tests.support import run


@pytest.fixture
def predicted(simulated, model_file):
    return nird.predict(nird.load_model(model_file), simulated.master, transfer=None)


@pytest.fixture
def scan(bench, predicted):
    """Scan the lowest or the highest of the good samples anew, so many hours ago."""
    good = sorted((each.value, row) for row, each in enumerate(predicted) if each.status == "ok")
    random, numbers = np.random.default_rng(0), iter(range(1000))

    def drop(name, hours=0, *, high=False, broken=False):
        y = bench.spectra.y[good[-3 if high else 2][1]]
        y = y + random.normal(0, 0.05 if broken else 2e-6, len(y))
        draft = bench.folder / "draft"
        draft.write_text(f"sample_id,{','.join(map(str, bench.spectra.x))}\n{name},{','.join(map(str, y))}\n")
        os.utime(draft, (time.time() - 3600 * hours,) * 2)
        draft.rename(bench.inbox / f"{next(numbers):03}.csv")

    return drop


def test_check_samples_warn_of_later_results_and_stay_out_of_production(bench, scan, simulated, tmp_path):
    bench.configure(a={"checks": {"pattern": "chk*", "every_hours": 10}})
    for name, hours, how in [
        ("never", 50, {}),
        ("CHK", 49, {}),
        ("CHK", 48, {}),
        ("good", 47, {}),
        ("late", 30, {}),
        ("chk", 29, {"high": True}),
        ("drifted", 28, {}),
        ("CHK", 27, {}),
        ("mended", 26, {}),
        ("CHK", 2, {"broken": True}),
    ]:
        scan(name, hours, **how)
    bench.start()
    until(lambda: len(bench.results()) == 10)
    scan("blind")
    until(lambda: len(bench.delivered()) == 6)
    reasons = {row["sample_id"]: row["reasons"] for row in bench.delivered()}
    assert reasons["good"] == reasons["mended"] == ""
    assert all("overdue" in reasons[name] for name in ("never", "late"))
    assert all("failed" in reasons[name] for name in ("drifted", "blind"))
    config = load_config(bench.config)
    assert "is invalid" in read_status(config).instruments[0].problems[0]
    bench.stop()
    assert "is invalid" in read_status(config).instruments[0].problems[0]

    with Ledger(config.state_dir) as store:
        overrides = Overrides(another_model(simulated, bench.model, tmp_path / "new.nird"))
        [[change]] = Replay(prepare(bench.config), store, ResultFilter(sample="drifted"), overrides).preview()
        assert reasons["drifted"] in change.new.result.reasons
    assert prune(config.state_dir, datetime(2200, 1, 1).astimezone(), [], confirmed=True).results == 6
    with StoreReader(config.state_dir) as store:
        [series] = check_series(store, config)
        assert [point.failed for point in series.points] == [False, False, True, False, True]
        assert trace(store, Registry(), series.points[0].result_id).matches

    def failures():
        return [point.failed for point in check_series(store, load_config(bench.config))[0].points]

    with Ledger(config.state_dir) as store:
        between = datetime.fromtimestamp(time.time() - 3600 * 40).astimezone().isoformat()
        store.query("INSERT INTO events (instrument, at, text) VALUES ('a', ?, 'new lamp')", between)
        assert failures() == [False, False, True, False, True]
        (bench.folder / "lab.csv").write_text(f"sample_id,{series.property}\nchk,{series.points[2].value}\n")
        run("reference", "import", bench.folder / "lab.csv", "--config", bench.config)
        assert failures() == [True, True, False, True, True]
        bench.configure(a={"checks": {"pattern": "chk*"}, "properties": {series.property: {"check_tolerance": 50}}})
        assert failures() == [False, False, False, False, True]


def test_replicates_are_averaged_once_across_a_crash(bench, scan, predicted, simulated, tmp_path):
    keys = {"properties": {predicted[0].property: {"decimals": 1, "lower": 0}}}
    bench.configure(a=keys | {"replicates": {"count": 3}})
    scan("A", 24)
    for name, how in [("A", {}), ("mixed", {"high": True}), ("spoilt", {"broken": True})]:
        scan(name)
        scan(name, **how)
    bench.start()
    until(lambda: len(bench.results()) == 7)
    bench.kill()
    state = bench.folder / "state"
    assert prune(state, datetime(2200, 1, 1).astimezone(), [], confirmed=True).results == 0
    for name in ("A", "mixed", "spoilt"):
        scan(name)
    bench.run("run", "--once")
    whole, mixed, spoilt, alone = averages = bench.results(kinds=["average"])
    assert [row["result_id"] for row in bench.delivered()] == [each.result_id for each in averages]
    today = sorted(bench.results(sample="A", kinds=["replicate"]), key=lambda each: each.measured_at)[1:]
    assert whole.estimate == pytest.approx(fmean(each.estimate for each in today), abs=1e-12)
    assert (whole.status, whole.value, whole.in_spec) == ("ok", round(whole.estimate, 1), "yes")
    assert (mixed.value, mixed.in_spec, "disagree" in mixed.reasons) == (None, "", True)
    assert spoilt.reasons == "invalid replicates were left out: 1 of 3"
    assert (alone.sample_id, alone.reasons) == ("A", "only 1 of 3 replicates arrived")

    lab, overrides = prepare(bench.config), Overrides(another_model(simulated, bench.model, tmp_path / "new.nird"))
    with Ledger(state) as store:
        for given, changed in [(Overrides(), 0), (overrides, 14), (overrides, 0)]:
            assert sum(map(len, Replay(lab, store, ResultFilter(), given).commit(store))) == changed
        assert all(trace(store, lab.registry, each.result_id).matches for each in bench.results(kinds=["average"]))


def test_a_running_daemon_gives_up_on_an_incomplete_set(bench, scan):
    bench.configure(a={"replicates": {"count": 2, "within_minutes": 0.002}})
    bench.start()
    scan("A")
    assert until(bench.delivered)[0]["reasons"] == "only 1 of 2 replicates arrived"


@pytest.mark.parametrize(("estimate", "value", "verdict"), [(7.96, 8, "yes"), (7.94, 7.9, "no"), (9.06, 9.1, "no")])
def test_the_reported_value_is_judged(predicted, estimate, value, verdict):
    entry = Entry(1, 1, predicted[0]._replace(value=estimate, estimate=estimate, status="ok"))
    result = reported(entry, Rules(8, 9, 1)).result
    assert (result.value, result.estimate, result.in_spec, result.status) == (value, estimate, verdict, "ok")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"properties": {"gluten": {"lower": 1}}}, 'properties: unknown property "gluten"'),
        ({"properties": {"oil": {"lower": 2, "upper": 1}}}, "lower is above upper"),
        ({"properties": {"oil": {"decimal": 2}}}, 'did you mean "decimals"'),
        ({"checks": {"pattern": "c*", "every_hour": 2}}, 'did you mean "every_hours"'),
    ],
)
def test_wrong_settings_are_named(bench, keys, message):
    bench.configure(a=keys)
    with pytest.raises(ConfigError, match=message):
        prepare(bench.config)
