import json
from datetime import datetime, timedelta

import numpy as np
import pytest
from scipy import stats

import nird
from nird.data.results import COLUMNS, Result
from nird.data.simulation import simulate
from nird.files.artifacts import dumps
from nird.monitoring import statistics
from nird.monitoring.drift import judge
from nird.monitoring.joins import join
from nird.monitoring.reference_import import import_references
from nird.monitoring.series import series
from nird.store import Store
from nird.store.references import all_references
from nird.store.setups import add_artifact
from nird.trust.corrections import correction_fates
from nird.trust.decisions import Decisions
from tests.support import run

NOW = datetime.now().astimezone()


def judged(errors, predicted=None):
    predicted = np.arange(len(errors)) * 7.0 % 11 if predicted is None else predicted
    return judge(predicted + errors, predicted, 1, 10**6, statistics.run_rules(errors, 1))


def test_the_worked_examples():
    reference = np.array([10.1, 11.3, 12.0, 12.8, 13.9, 14.6, 15.2, 16.4, 17.1, 18.0])
    predicted = np.array([10.4, 11.4, 12.4, 13.0, 14.2, 14.7, 15.7, 16.6, 17.5, 18.2])
    found = judged(reference - predicted, predicted)
    figures = (found.bias.value, found.bias.limit, found.rmsep, found.slope.value, found.slope.statistic)
    assert figures == pytest.approx((-0.27, 0.095679, 0.298329, 0.992654, 0.410896), abs=1e-6)
    assert (found.state, found.sep, found.proposal.kind) == ("alarm", None, "bias")
    assert (found.proposal.slope, found.proposal.bias) == pytest.approx((1, -0.27))
    errors = stats.zscore(np.arange(20.0), ddof=1)
    assert statistics.bias_test(errors).limit == pytest.approx(0.46801, abs=1e-5)
    assert statistics.sep_test(errors, 1, 100).limit == pytest.approx(1.30058, abs=1e-5)
    assert judged(np.ones(3)).state == judged(np.ones(0)).state == "too few"


def test_a_stable_instrument_raises_no_more_false_alarms_than_predicted():
    rng, trials = np.random.default_rng(1), 2000
    found = [judged(rng.normal(size=60)) for _ in range(trials)]

    def at_most(count, chance, among=trials):
        assert count <= stats.binom.ppf(0.999, among, chance)

    for test in ("bias", "sep", "slope"):
        failed = sum(any(one.test == test for one in each.findings) for each in found)
        assert failed == pytest.approx(0.05 * trials, rel=0.3)
    beyond_2, beyond_3 = stats.norm.sf(2), 2 * stats.norm.sf(3)
    at_most(sum(each.state == "alarm" for each in found), 4 * statistics.ALARM_CHANCE + stats.binom.sf(1, 20, beyond_3))
    broken = statistics.run_rules(rng.normal(size=400_000), 1)
    for rule, chance in (
        (statistics.BEYOND_ACTION, beyond_3),
        (statistics.TWO_OF_THREE, 2 * beyond_2 * (1 - (1 - beyond_2) ** 2)),
        (statistics.NINE_IN_A_ROW, 2 * 0.5**9),
    ):
        assert sum(rule in each for each in broken) == pytest.approx(chance * len(broken), rel=0.15)


def test_a_drift_is_not_diluted_nor_a_typing_error_proposed():
    noise = np.random.default_rng(2).normal(size=60) / 2
    assert judged(noise + 2 * (np.arange(60) >= 48)).proposal.bias == pytest.approx(2, abs=0.3)
    fresh = judged(noise + 2 * (np.arange(60) >= 55))
    assert (fresh.state, fresh.proposal) == ("alarm", None)
    noise[-5] = 9
    assert judged(noise + 2).proposal.bias == pytest.approx(2, abs=0.3)


def test_a_slope_correction_includes_the_one_that_it_replaces():
    raw = np.linspace(8, 16, 20)[np.arange(20) * 7 % 20]
    reference = 1.3 * raw - 2 + np.random.default_rng(3).normal(size=20) / 100
    proposal = judge(reference, 1.1 * raw + 0.5, 0.2, 50, [], (1.1, 0.5)).proposal
    assert (proposal.slope, proposal.bias) == pytest.approx(np.polyfit(raw, reference, 1))


@pytest.fixture(scope="module")
def model():
    simulated = simulate()
    return nird.calibrate(simulated.master, simulated.references)


class Lab:
    def __init__(self, folder, store, model):
        self.folder, self.store, self.model, self.count = folder, store, model, 0
        add_artifact(store, model.fingerprint, dumps(model))

    def scan(self, sample_id, estimate=10.0, days_ago=1, measurement=None, **fields):
        self.count += 1
        time = (NOW - timedelta(days=days_ago)).isoformat(timespec="milliseconds")
        named = (
            str(self.count),
            "a",
            "",
            sample_id,
            "protein",
            "%",
            estimate,
            estimate,
            None,
            None,
            "ok",
            "",
            time,
            time,
        )
        result = Result(*named, "", self.model.fingerprint, "none", *[None] * 5)._replace(**fields)
        sql = f"INSERT INTO results (measurement, setup, {', '.join(COLUMNS)}) VALUES (?, 1{', ?' * len(COLUMNS)})"
        self.store.query(sql, measurement or self.count, *result)

    def report(self, text):
        (path := self.folder / "lab.csv").write_text(text)
        return import_references(self.store, nird.read_references(path), path.name, {"protein": {"%"}})

    def points(self):
        return [(p.sample_id, p.reference, p.predicted) for s in series(self.store) for p in s.points]


@pytest.fixture
def lab(tmp_path, model):
    with Store(tmp_path / "state") as store:
        store.query("PRAGMA synchronous = OFF")
        yield Lab(tmp_path, store, model)


def test_import_is_repeatable_and_keeps_history(lab):
    for each in ("007", "Ä1", "8"):
        lab.scan(each)
    text = "Sample ID;Protein [%]\n7;10,5\nä1;11,0\n8;<LOQ\nlate;9,5\n"
    first, second = lab.report(text), lab.report(text)
    assert (first.added, first.joined, list(first.unmatched)) == (4, 3, ["late"])
    assert (second.added, second.changed, second.unchanged) == (0, [], 4)
    assert lab.report("id,protein\n007,10.6\n8,pending\n").changed == ["007 protein: 10,5 -> 10.6"]
    lab.scan("late", days_ago=0)
    assert lab.points() == [("007", 10.6, 10), ("Ä1", 11, 10), ("late", 9.5, 10)]
    (config := lab.folder / "nird.yaml").write_text(
        "state_dir: state\ninstruments: {a: {watch: a, model: m, transfer: none}}"
    )
    listed = [
        (each["text"], each["state"]) for each in json.loads(run("reference", "list", "-c", config, "--json").stdout)
    ]
    assert {("10,5", "superseded"), ("10.6", "joined"), ("<LOQ", "joined")} < set(listed)
    assert "reference minus predicted" in run("monitor", "-c", config, status=1).stdout


def test_a_reused_id_joins_only_with_its_product_or_date(lab):
    lab.scan("1", 9.0, product="barley")
    lab.scan("1", 12.0, product="wheat")
    lab.scan("2", 8.0, days_ago=40)
    lab.scan("2", 11.0)
    lab.scan("03")
    lab.scan("003")
    assert set(lab.report("id,protein\n1,12.1\n2,11.1\n3,10.1\n").ambiguous) == {"1", "2", "3"}
    assert lab.points() == []
    lab.report(f"id,product,date,protein\n1,Wheat,,12.1\n2,,{NOW:%d.%m.%Y},11.1\n")
    assert sorted(lab.points()) == [("1", 12.1, 12), ("2", 11.1, 11)]
    joins = join(lab.store, all_references(lab.store, only_current=True))
    states = sorted((joined.reference.sample_id, joined.state) for joined in joins)
    assert states == [("1", "joined"), ("2", "joined"), ("3", "ambiguous")]


def test_an_id_on_two_days_is_one_sample_only_if_its_scans_agree(lab):
    for sample_id, estimate, days_ago in (("same", 10.0, 3), ("same", 10.5, 1), ("other", 10.0, 3), ("other", 12.0, 1)):
        lab.scan(sample_id, estimate, days_ago, lower=estimate - 0.4, upper=estimate + 0.4)
    assert list(lab.report("id,protein\nsame,10.2\nother,12.1\n").ambiguous) == ["other"]
    assert lab.points() == [("same", 10.2, 10.25)]


def test_what_does_not_match_is_said(lab):
    lab.scan("1")
    report = lab.report("id,protein (g/kg),protien\n1,101.5,10.1\n")
    assert "g/kg" in report.refused[0]
    assert 'did you mean "protein"' in report.notes[0]
    assert "more than one" in lab.report("id,protein\n1,10.1\n1,10.9\n").refused[0]
    assert lab.points() == []


def test_a_sample_counts_once(lab):
    lab.scan("1", 9.0)
    lab.scan("1", 20.0, measurement=1, revision=1)
    lab.scan("1", 10.0)
    for fields in ({"status": "invalid"}, {"kind": "replicate"}, {"kind": "check"}):
        lab.scan("1", 99.0, **fields)
    lab.report("id,protein\n1,10.5\n")
    assert lab.points() == [("1", 10.5, 15)]


def test_scope_corrections_and_events(lab, monkeypatch):
    monkeypatch.setattr("nird.monitoring.series.NEWEST_VALUES", 0)  # as if many values of other products had come since
    for number in range(12):
        for instrument in "ab":
            lab.scan(f"s{number}", 10 + number + (-1) ** number / 10, days_ago=2, instrument=instrument)
    lab.report("id,protein\n" + "".join(f"s{number},{11.0 + number}\n" for number in range(12)))
    assert [each.offset_on for each in series(lab.store)] == ["all instruments"] * 2
    on_a, on_b = (Decisions(lab.store, nird.Registry(), name, None) for name in "ab")
    monkeypatch.setattr("nird.trust.stored_scans._scans_by_value", lambda *_: {})  # these results have no spectra
    assert on_a.accept_correction(None, "Protein").bias == pytest.approx(1)
    with pytest.raises(nird.DataError, match="no correction is proposed"):
        on_a.accept_correction(None, "protein")
    on_a.withdraw_correction(None, "protein")
    assert list(correction_fates(lab.store).values()) == ["replaced", "withdrawal"]
    on_b.add_event("lamp changed", NOW - timedelta(days=1))
    assert [(each.n, each.state) for each in series(lab.store)] == [(12, "alarm"), (0, "too few")]


def test_an_undated_value_for_a_scan_of_last_week_is_named(lab):
    lab.scan("1", days_ago=9)
    lab.scan("2", days_ago=5)
    [note] = lab.report("id,protein\n1,10.1\n2,10.1\n").notes
    assert "more than 7 days old" in note
    assert "2 (" not in note
