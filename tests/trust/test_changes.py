"""A wheat slave whose axis moves, and all that a lab may do about it."""

from datetime import datetime, timedelta

import numpy as np
import pytest
import yaml

from nird.audit.recall import results_to_recall
from nird.monitoring.series import series
from nird.store.decisions import stored_corrections
from nird.store.result_search import EVERY_RESULT
from nird.store.series import series_setups
from nird.trust.readings import watch_readings
from nird.trust.state import trust_in
from tests.trust.site import Site, wheat_model

LARGE_NM = 0.75  # a bias of about 0.8, where the half-width is 0.55
DOUBTS = {"instrument_changed", "unverified_event", "laboratory_alarm", "check_failed", "correction_lost"}


def doubts(results):
    return [" ".join(code for code in result.codes.split() if code in DOUBTS) for result in results]


def trusted(results):
    return doubts(results).count("")


def mean_error(site, results):
    return np.mean([site.truth[result.sample_id] - result.estimate for result in results])


def shift_and_correct(site):
    site.scan(12)
    site.shift_nm = LARGE_NM
    moved = site.scan(20)
    site.report(moved)
    site.decisions.accept_correction(None, "protein")
    return moved


@pytest.mark.parametrize("is_master", [False, True])
@pytest.mark.parametrize("at_once", [1, 30])
def test_a_shift_is_found_from_the_scans_alone_and_ends_with_its_repair(tmp_path, is_master, at_once):
    site = Site(tmp_path, is_master=is_master).start()
    assert trusted(site.scan(30, at_once=at_once)) == 30
    site.shift_nm = LARGE_NM
    moved = site.scan(30, at_once=at_once)
    assert trusted(moved) <= (5 if at_once == 1 else 0)
    assert {(result.status, result.value) for result in moved[5:]} == {("invalid", None)}
    trust = site.trust()
    assert (trust.state, trust.since) == ("invalid", moved[0].measured_at)
    assert trust.bias == pytest.approx(mean_error(site, moved), rel=0.25)
    [reading] = watch_readings(site.store, site.lab.registry, ["a"])
    assert [estimate.name for estimate in reading.estimates if estimate.is_significant] == ["wavelength shift"]
    assert reading.estimates[0].value == pytest.approx(LARGE_NM, abs=0.1)

    site.start()
    assert site.trust() == trust
    site.shift_nm = 0
    repaired = site.scan(20, at_once=at_once)
    assert trusted(repaired[10:]) == 10
    assert site.trust().state == "ok"


def test_a_small_bias_is_a_warning_and_keeps_its_value(site):
    site.shift_nm = 0.35
    last = site.scan(15)[-1]
    assert (last.status, last.value) == ("warning", last.estimate)
    assert all(
        words in last.reasons for words in ("since 20", "wavelength shift +0.", "read about 0.", "baseline accept")
    )


def test_a_creep_does_not_become_the_baseline(site):
    for step in range(60):
        site.shift_nm = step / 100
        results = site.scan(4, at_once=4)
        assert site.shift_nm < 0.3 or trusted(results) == 0


def test_a_run_of_like_samples_or_one_bad_scan_is_no_change(site):
    for sample in site.data.routine[:12]:
        assert trusted(site.scan(12, sample=sample, at_once=4)) == 12
    site.shift_nm = 2
    site.scan(1)
    site.shift_nm = 0
    assert trusted(site.scan(12)) == 12


def test_an_event_is_in_doubt_until_a_run_of_unchanged_scans(site):
    site.scan(12)
    site.decisions.add_event("lamp changed")
    site.start()
    assert doubts(site.scan(12)) == ["unverified_event"] * 9 + [""] * 3
    assert len(site.replay()) == 9  # they were right all along


def test_an_event_with_a_change_never_gives_ok(site):
    site.scan(12)
    site.shift_nm = LARGE_NM
    site.decisions.add_event("lamp changed")
    assert trusted(site.scan(30)) == 0
    site.decisions.add_event("lamp changed again")
    site.load(wheat_model(11))
    assert trusted(site.scan(15)) == 0


def test_an_event_holds_for_an_instrument_whose_clock_is_behind(site):
    site.decisions.add_event("lamp changed")
    assert doubts(site.scan(2, hours_ago=1)) == ["unverified_event"] * 2


def test_an_event_that_is_noted_late_takes_the_scans_since_as_evidence(site):
    site.scan(12)
    site.decisions.add_event("lamp changed", datetime.now().astimezone() - timedelta(hours=1))
    assert site.trust().state == "ok"


@pytest.mark.parametrize("scans_between", [0, 15])
def test_new_standards_clear_an_event_and_a_change(site, scans_between):
    site.scan(12)
    site.shift_nm = LARGE_NM
    site.decisions.add_event("lamp changed")
    if scans_between:
        site.scan(scans_between)
    site.scan_standards()
    after = site.scan(20)
    assert trusted(after) == 20
    assert abs(mean_error(site, after)) < 0.2


def test_a_persons_word_ends_a_doubt_and_the_next_change_is_seen_again(site):
    site.scan(12)
    site.shift_nm = LARGE_NM
    site.report(site.scan(15))
    assert len(site.decisions.accept_baseline("serviced")) == 2
    assert [result.codes for result in site.scan(20)].count("") >= 18
    assert [chart.state for chart in series(site.store)] == ["too few"]
    site.shift_nm = 1.3
    assert trusted(site.scan(15)) <= 5


def test_a_baseline_that_is_accepted_before_any_scan_takes_the_next_ones(site):
    site.scan(12)
    site.shift_nm = LARGE_NM
    site.decisions.add_event("lamp changed")
    site.decisions.accept_baseline()
    assert trusted(site.scan(25, at_once=4)) == 25
    site.shift_nm = 0
    assert trusted(site.scan(15)) <= 5


def test_an_accepted_baseline_takes_no_scans_from_after_an_event(site):
    site.decisions.accept_baseline()
    site.scan(4)
    site.shift_nm = LARGE_NM
    site.decisions.add_event("lamp changed")
    assert trusted(site.scan(25)) == 0


def test_laboratory_values_raise_a_doubt_that_no_spectrum_shows(site):
    site.offset = 0.9
    site.report(site.scan(12))
    assert site.trust().bias == pytest.approx(0.9, abs=0.2)
    site.decisions.add_event("cleaned")
    site.load(wheat_model(11))
    later = site.scan(15)
    assert {result.status for result in later} == {"invalid"}
    site.report(later)
    site.decisions.accept_correction(None, "protein")
    assert trusted(site.scan(12)) == 12


def test_a_value_that_comes_before_its_scan_counts_at_once(site):
    site.offset = 2
    site.report([], lot1=30.0, lot2=30.0)
    assert doubts(site.scan(3)) == ["", "", "laboratory_alarm"]


def test_an_alarm_from_mistyped_values_ends_when_they_are_put_right(site):
    results = site.scan(5)
    site.report(results, lot1=1.2, lot2=120.0)
    assert site.trust().codes == ["laboratory_alarm"]
    site.report(results)
    assert site.trust().state == "ok"
    assert site.replay() == {}


def test_a_repair_ends_the_alarm_that_the_change_had_caused(site):
    site.scan(12)
    site.shift_nm = LARGE_NM
    moved = site.scan(20)
    site.report(moved[:12])
    assert site.trust().codes == ["instrument_changed", "laboratory_alarm"]
    site.shift_nm = 0
    assert trusted(site.scan(20)[10:]) == 10
    site.report(moved[12:])
    assert site.trust().state == "ok"


def test_laboratory_values_can_show_that_a_change_does_not_matter(site):
    site.shift_nm = LARGE_NM
    site.offset = -mean_error(site, site.scan(98, at_once=98))
    site.report(site.scan(20))
    assert trusted(site.scan(15)) == 15


def test_a_corrected_instrument_is_trusted_until_it_is_repaired(site):
    shift_and_correct(site)
    corrected = site.scan(20)
    assert trusted(corrected) == 20
    assert [result.status for result in corrected].count("ok") >= 18
    assert abs(mean_error(site, corrected)) < 0.2
    assert site.replay(since=datetime.fromisoformat(corrected[0].measured_at)) == {}

    site.shift_nm = 0
    overcorrected = site.scan(20)
    assert trusted(overcorrected) <= 5
    site.report(overcorrected)
    site.decisions.withdraw_correction(None, "protein")
    assert trusted(site.scan(12)) == 12


def test_withdrawing_a_needed_correction_brings_the_doubt_back_at_once(site):
    shift_and_correct(site)
    site.scan(12)
    site.decisions.withdraw_correction(None, "protein")
    assert site.trust().state == "invalid"
    assert trusted(site.scan(5)) == 0


def test_a_correction_survives_new_models_and_a_prune(site):
    shift_and_correct(site)
    site.stop()
    site.command("run", "--once")
    site.command("prune", "--before", "2200-01-01", "--yes")
    site.start()
    for components in (10, 14, 12):
        site.load(wheat_model(components))
        results = site.scan(30, at_once=5)
        assert trusted(results) == 30
        assert results[0].correction
        assert abs(mean_error(site, results)) < 0.2


def test_a_withdrawn_correction_does_not_return_with_its_model(site):
    shift_and_correct(site)
    first = (site.folder / "model.nird").read_bytes(), (site.folder / "transfer.nird").read_bytes()
    site.load(wheat_model(10))
    site.shift_nm = 0
    site.decisions.withdraw_correction(None, "protein")
    for name, content in zip(("model.nird", "transfer.nird"), first, strict=True):
        (site.folder / name).write_bytes(content)
    site.start()
    assert abs(mean_error(site, site.scan(20))) < 0.2


def test_a_correction_that_cannot_be_worked_out_again_leaves_no_result_ok(site):
    site.offset = 0.9
    site.report(site.scan(15))
    site.decisions.accept_correction(None, "protein")
    site.store.query("UPDATE sources SET data = x'00'")
    site.load(wheat_model(10))
    later = site.scan(15)
    assert doubts(later) == ["correction_lost"] * 15
    site.report(later)
    site.decisions.accept_correction(None, "protein")
    assert trusted(site.scan(5)) == 5


@pytest.mark.parametrize("shift_nm", [LARGE_NM, 0, -0.4])
def test_new_standards_make_a_correction_of_the_instrument_needless(site, shift_nm):
    shift_and_correct(site)
    site.shift_nm = shift_nm
    site.scan_standards()
    results = site.scan(30, at_once=5)
    assert trusted(results) == 30
    assert abs(mean_error(site, results)) < 0.2


def test_new_standards_keep_a_correction_that_was_not_the_instruments(site):
    site.offset = 0.9
    site.report(site.scan(20))
    site.decisions.accept_correction(None, "protein")
    site.scan_standards()
    results = site.scan(20)
    assert trusted(results) == 20
    assert abs(mean_error(site, results)) < 0.2


def test_a_sealed_cell_fails_on_a_jump_and_neither_an_event_nor_a_new_model_clears_that(site):
    before = site.check(3)[-1]
    site.shift_nm = 0.38
    [jumped] = site.check()
    assert 0.3 < abs(jumped.estimate - before.estimate) < before.upper - before.estimate
    assert doubts([jumped]) == ["check_failed"]
    site.decisions.add_event("lamp changed")
    site.check()
    site.load(wheat_model(13))
    site.check()
    assert all("check_failed" in each for each in doubts(site.scan(12)))
    site.decisions.accept_baseline()
    assert trusted(site.check(2) + site.scan(12)) == 14


def test_a_check_sample_verifies_an_event_only_if_it_was_known_before(site):
    site.decisions.add_event("installed")
    site.check(3)
    assert site.trust().codes == ["unverified_event"]
    site.decisions.add_event("lamp changed")
    site.decisions.accept_baseline()
    site.check()
    site.decisions.add_event("lamp changed")
    assert doubts(site.scan(1) + site.check() + site.scan(1)) == ["unverified_event", "", ""]


def test_a_failed_check_makes_results_invalid_and_a_correction_ends_it(site):
    site.check(3)
    site.shift_nm = 0.9
    site.check()
    moved = site.scan(15)
    assert {result.status for result in moved} == {"invalid"}
    site.report(moved)
    site.decisions.accept_correction(None, "protein")
    assert trusted(site.scan(5) + site.check() + site.scan(5)) == 11


def test_replicates_in_doubt_keep_their_estimate_for_a_correction(tmp_path):
    site = Site(tmp_path, replicates={"count": 2}).start()
    site.shift_nm = LARGE_NM
    averages = [site.scan(2, sample=sample, name=sample)[-1] for sample in site.data.routine[:20]]
    assert {(each.kind, each.status, each.codes.count("instrument_changed")) for each in averages[5:]} == {
        ("average", "invalid", 1)
    }
    site.report(averages)
    site.decisions.accept_correction(None, "protein")
    site.load(wheat_model(11))
    later = [site.scan(2, sample=sample, name=sample)[-1] for sample in site.data.routine[20:40]]
    assert trusted(later) == 20
    assert abs(mean_error(site, later)) < 0.2

    site.scan(1, name="waiting")
    site.report(later, **{result.sample_id: 40.0 + number for number, result in enumerate(later)})
    assert doubts(site.close_sets()) == ["laboratory_alarm"]


def test_recall_and_replay_find_what_went_out_before_the_change_was_seen(site):
    good = site.scan(15)
    site.shift_nm = LARGE_NM
    moved = site.scan(20)
    missed = [result.sample_id for result in moved if result.value is not None]
    assert missed
    assert [each.result.sample_id for each in results_to_recall(site.store, "a", EVERY_RESULT)] == missed
    revised = site.replay(commit=True)
    assert {name: result.status for name, result in revised.items()} == dict.fromkeys(missed, "invalid")
    assert list(results_to_recall(site.store, "a", EVERY_RESULT)) == []
    assert site.replay() == {}

    site.report(moved)
    site.decisions.accept_correction(None, "protein")
    revised = site.replay(latest_correction=True)
    assert trusted([revised[result.sample_id] for result in moved]) == 20
    assert trusted([revised[result.sample_id] for result in good]) == 0
    assert trusted(site.replay(latest_correction=True, sample=moved[0].sample_id).values()) == 1


def test_a_replay_under_another_setup_looks_at_each_period_again(site):
    good = site.scan(15)
    site.shift_nm = LARGE_NM
    moved = site.scan(20)
    for change, right, wrong in ((lambda: site.load(wheat_model(11)), good, moved), (site.scan_standards, moved, good)):
        change()
        revised = site.replay()
        assert trusted([revised[result.sample_id] for result in right]) == len(right)
        assert trusted([revised[result.sample_id] for result in wrong]) == 0


def test_a_replay_under_a_new_model_takes_the_reworked_correction(site):
    shift_and_correct(site)
    corrected = site.scan(15)
    site.load(wheat_model(10))
    revised = site.replay()
    again = [revised[result.sample_id] for result in corrected]
    assert ({result.correction for result in again}, trusted(again)) == ({"2"}, 15)
    assert abs(mean_error(site, again)) < 0.2


def test_a_correction_is_in_doubt_once_the_values_behind_it_are_put_right(site):
    results = site.scan(14)
    site.report(results, **{result.sample_id: site.truth[result.sample_id] + 1 for result in results})
    site.decisions.accept_correction(None, "protein")
    site.report(results)
    assert (site.trust().state, site.trust().bias) == ("invalid", pytest.approx(-1, abs=0.1))
    site.decisions.withdraw_correction(None, "protein")
    assert trusted(site.scan(5)) == 5


@pytest.mark.parametrize("offset", [0, 0.9])
@pytest.mark.parametrize("between", ["event", "model"])
def test_values_that_come_after_an_event_or_a_new_model_still_count(site, between, offset):
    site.offset = offset
    results = site.scan(14)
    if between == "event":
        site.decisions.add_event("cleaned")
    else:
        site.load(wheat_model(11))
    site.report(results)
    assert trusted(site.scan(15)[10:]) == (0 if offset else 5)


def test_a_check_sample_that_recovers_takes_the_alarm_and_its_proposal_with_it(site):
    site.check(3)
    site.damp = 0.9
    damp = site.scan(7) + site.scan(7)
    site.check()
    site.report(damp)
    assert site.trust().codes == ["check_failed", "laboratory_alarm"]
    site.damp = 0
    site.check()
    assert trusted(site.scan(5)) == 5
    assert [chart.proposal for chart in series(site.store)] == [None]


@pytest.mark.parametrize("damp", [0, 0.6])
def test_a_check_sample_sees_a_change_that_comes_with_a_new_model(site, damp):
    site.check(3)
    for components in (6, 9):
        site.load(wheat_model(components))
    site.damp = damp
    assert doubts(site.check()) == ["check_failed" if damp else ""]


def test_scans_from_before_a_change_are_not_recalled_for_a_clock_that_was_ahead(site):
    site.scan(12, hours_ago=-9000)
    site.shift_nm = 0.35
    moved = {result.sample_id for result in site.scan(15)}
    assert set() < {each.result.sample_id for each in results_to_recall(site.store, "a", EVERY_RESULT)} <= moved


def test_a_correction_from_earlier_scans_does_not_end_a_failed_check(site):
    site.offset = 0.9
    site.report(site.scan(14))
    site.check(3)
    site.damp = 0.9
    site.check()
    site.decisions.accept_correction(None, "protein")
    assert site.trust().codes == ["check_failed"]


def test_a_correction_with_a_slope_is_worked_out_again_with_one(site):
    def stretched(results):
        return {result.sample_id: 1.3 * site.truth[result.sample_id] - 4 for result in results}

    results = site.scan(25)
    site.report([], **stretched(results))
    assert site.decisions.accept_correction(None, "protein").slope == pytest.approx(1.3, abs=0.1)
    site.load(wheat_model(10))
    later = site.scan(20)
    assert trusted(later) == 20
    assert np.std([stretched(later)[result.sample_id] - result.estimate for result in later]) < 0.45
    assert stored_corrections(site.store)[-1].slope == pytest.approx(1.3, abs=0.1)


def test_each_product_has_its_own_state(site):
    applied = {"model": "model.nird", "transfer": "transfer.nird"}
    products = [{"name": name, "metadata": {"sample_id": f"{name}*"}, **applied} for name in ("durum", "feed")]
    site.config.write_text(
        yaml.safe_dump({"state_dir": "state", "instruments": {"a": {"watch": "a", "products": products}}})
    )
    site.start()
    site.decisions.add_event("lamp changed")
    assert trusted(site.scan(12, name="durum")) == 3
    assert trusted(site.scan(2, name="feed")) == 0
    states = trust_in(site.store, "a", list(series_setups(site.store)))
    assert {state.product: state.state for state in states} == {"durum": "ok", "feed": "warning"}
