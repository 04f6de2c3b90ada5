"""Seeded random histories of a wheat slave whose true state is known, counting wrong `ok` and needless doubt."""

from contextlib import suppress

import numpy as np
import pytest

import nird
from nird.data.alignment import align
from nird.data.findings import CAUSES
from nird.store.decisions import stored_corrections
from tests.trust.site import Site, shifted, wheat_model

STEPS = 30
MOST_WRONG_AFTER_A_CHANGE = 10
# Biases as shares of the half-width. Between the two, either verdict is right.
WRONG = 0.5
HARMLESS = 0.15


class History:
    def __init__(self, folder, seed):
        self.random = np.random.default_rng(seed)
        self.site = Site(folder, seed=seed).start()
        self.site.check(3)
        self.steps = []
        self.unreported = []
        self.shift_by_sample = {}
        self.wrong_since_change = []
        self.calm_scans = 0  # since anything was done or found that may take a run of scans to settle
        self.counts = dict.fromkeys(["scans", "wrong", "calm", "needless", "replayed", "replayed wrong"], 0)

    def true_bias(self, result, shift_nm):
        """Of the result's setup and correction over many samples, as a share of the half-width."""
        site = self.site
        routine = site.data.slave.select(site.data.routine)
        aligned = align(shifted(routine, shift_nm), site.model.x, "unknown", "unknown")
        predicted = site.transfer.apply(site.model, aligned).predictions[:, 0]
        for correction in stored_corrections(site.store):
            if str(correction.id) == result.correction:
                predicted = correction.slope * predicted + correction.bias
        errors = [site.data.protein[sample] for sample in routine.ids] - predicted
        return abs(errors.mean()) / site.transfer.limits.predictors[0]["half_width"]

    def scan(self):
        site = self.site
        in_alarm = "laboratory_alarm" in site.trust().codes
        results = site.scan(int(self.random.integers(4, 22)), at_once=int(self.random.choice([1, 3, 30])))
        bias = self.true_bias(results[0], site.shift_nm)
        if in_alarm and "laboratory_alarm" in site.trust().codes:
            assert all(result.status != "ok" for result in results)
        for result in results:
            self.shift_by_sample[result.sample_id] = site.shift_nm
            doubts = {code for code in result.codes.split() if CAUSES[code].is_doubt}
            self.calm_scans = self.calm_scans + 1 if bias < HARMLESS else 0
            self.counts["scans"] += 1
            if result.status == "ok" and bias > WRONG:
                self.counts["wrong"] += 1
                self.wrong_since_change.append(result.sample_id)
            # A failed check sample waits for its next scan, however many others come.
            if self.calm_scans > 12 and "check_failed" not in doubts:
                self.counts["calm"] += 1
                self.counts["needless"] += bool(doubts)
        assert len(self.wrong_since_change) <= MOST_WRONG_AFTER_A_CHANGE, self.steps
        self.unreported += results

    def change(self):
        self.site.shift_nm = float(self.random.choice([0, 0, 0.05, -0.4, 0.5, 0.75]))
        self.wrong_since_change = []
        self.calm_scans = 0

    def event(self):
        self.site.decisions.add_event("service")
        self.calm_scans = 0

    def check(self):
        self.site.check()

    def report(self):
        if self.unreported:
            self.site.report(self.unreported[-25:])
        self.unreported = []

    def correct(self):
        with suppress(nird.DataError):
            self.site.decisions.accept_correction(None, "protein")
            self.calm_scans = 0

    def withdraw(self):
        with suppress(nird.DataError):
            self.site.decisions.withdraw_correction(None, "protein")
            self.calm_scans = 0

    def new_model(self):
        self.site.load(wheat_model(int(self.random.integers(10, 15))))

    def new_standards(self):
        self.site.scan_standards()

    def restart(self):
        self.site.start()

    def replay(self):
        revised = self.site.replay(commit=True)
        # The revisions may put a chart in alarm or fail a check. Nothing else is new to a second replay.
        assert all(
            {"laboratory_alarm", "check_failed"} & set(result.codes.split()) for result in self.site.replay().values()
        )
        biases = {}
        for sample_id, result in revised.items():
            if sample_id in self.shift_by_sample and result.status == "ok":
                key = (self.shift_by_sample[sample_id], result.correction)
                biases[key] = biases.get(key) or self.true_bias(result, key[0])
                self.counts["replayed"] += 1
                self.counts["replayed wrong"] += biases[key] > WRONG

    def run(self):
        weights = {
            self.scan: 12,
            self.change: 3,
            self.report: 4,
            self.correct: 3,
            self.event: 1,
            self.check: 2,
            self.withdraw: 1,
            self.new_model: 1,
            self.new_standards: 0.5,
            self.restart: 1,
            self.replay: 1,
        }
        chances = np.array(list(weights.values())) / sum(weights.values())
        self.scan()
        for step in self.random.choice(list(weights), STEPS, p=chances):
            step()
            self.steps.append(f"{step.__name__} {self.site.shift_nm} {self.site.trust().codes}")
        self.site.stop()
        return self.counts


@pytest.mark.parametrize("seed", range(8))
def test_a_history(tmp_path, seed):
    history = History(tmp_path, seed)
    counts = history.run()
    assert counts["needless"] <= 0.02 * counts["calm"], (counts, history.steps)
    assert counts["replayed wrong"] <= MOST_WRONG_AFTER_A_CHANGE, (counts, history.steps)
