"""What `nird demo` claims, against what its daemon sent out."""

import os
import re
import subprocess
from statistics import fmean
from types import SimpleNamespace

import numpy as np
import pytest

from nird.data.simulation import SLAVES, simulate
from nird.demo import scenario
from tests.support import rows, run

# As after `make demo`, which leaves nird off the path.
BARE_ENVIRONMENT = {**os.environ, "PATH": os.defpath}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo") / "a lab"
    done = run("demo", folder, env=BARE_ENVIRONMENT)
    return SimpleNamespace(
        folder=folder,
        screen=done.stderr + done.stdout,
        text=" ".join(done.stdout.split()),
        sent=rows((folder / "results/results.csv").read_text()),
        recalled=rows(run("recall", "--config", folder / "nird.yaml", "--instrument", "dispatch").stdout),
        status=run("status", "--config", folder / "nird.yaml", status=1).stdout,
    )


def numbers(demo, pattern):
    return [float(number) for number in re.search(pattern, demo.text).groups()]


def story_in(screen):
    return re.sub(r"since \S+ \S+", "", screen[screen.index("RMSEP") : screen.index("To look around")])


def lots(demo, instrument, name):
    series = [row for row in demo.sent if (row["instrument"], row["property"]) == (instrument, name)]
    return [row for row in series if row["sample_id"].startswith("lot")]


def test_it_fits_one_screen_and_says_that_it_is_simulated(demo):
    lines = demo.screen.splitlines()
    assert len(lines) <= 40
    assert max(len(line) for line in lines if not line.startswith(("  cd ", "  export "))) <= 100
    assert "none of these spectra was measured" in lines[0]


def test_the_transfers_lower_the_errors(demo):
    errors = re.findall(r"(?:moisture|protein) ([\d.]+) ([\d.]+)", demo.text)
    assert len(errors) == 4
    assert all(float(after) < min(float(before), 0.3) for before, after in errors)
    assert not any("before the transfer was fitted" in row["reasons"] for row in demo.sent)


def test_the_lamp_change_is_caught_at_the_scan_named_and_with_the_sentence_shown(demo):
    [caught] = map(int, numbers(demo, r"Caught at scan (\d+)"))
    shifted = lots(demo, "dispatch", "protein")[scenario.LAMP_ROWS.start : scenario.LAMP_ROWS.stop]
    assert 2 <= caught <= 5
    assert [row["status"] for row in shifted[: caught - 1]] == ["ok"] * (caught - 1)
    assert {(row["status"], row["value"], row["codes"]) for row in shifted[caught - 1 :]} == {
        ("invalid", "", "instrument_changed")
    }
    first = shifted[caught - 1]
    assert f"""{first["sample_id"]}'s protein is invalid: "{first["reasons"]}\"""" in demo.text


def test_the_estimates_are_near_the_truth(demo):
    shift_nm, true_shift_nm = numbers(demo, r"shift (\S+) nm \(true (\S+)\)")
    assert true_shift_nm == scenario.LAMP_SHIFT_NM
    assert shift_nm == pytest.approx(true_shift_nm, abs=0.1)

    bias, true_bias = numbers(demo, r"bias (\S+) % \(true (\S+)\)")
    laboratory = rows((demo.folder / "laboratory.csv").read_text())
    protein = lots(demo, "dispatch", "protein")
    errors = [float(laboratory[row]["protein (%)"]) - float(protein[row]["estimate"]) for row in scenario.LAMP_ROWS]
    assert true_bias == pytest.approx(fmean(errors), abs=0.1)
    assert bias == pytest.approx(true_bias, abs=0.05)
    assert bias == pytest.approx(float(demo.recalled[0]["estimated_bias"]), abs=0.006)


def test_recall_names_just_the_shifted_results_that_went_out(demo):
    protein = lots(demo, "dispatch", "protein")
    went_out = [protein[row] for row in scenario.LAMP_ROWS if protein[row]["value"]]
    assert went_out
    assert [row["result_id"] for row in demo.recalled] == [row["result_id"] for row in went_out]
    assert re.findall(r"(lot\d+) \(ok\)", demo.text) == [row["sample_id"] for row in went_out]


def test_the_repair_ends_the_doubt_by_itself(demo):
    [first_ok] = map(int, numbers(demo, r"by themselves at scan (\d+)"))
    repaired = lots(demo, "dispatch", "protein")[scenario.LAMP_ROWS.stop :]
    assert first_ok <= 10
    assert repaired[first_ok - 1]["status"] == "ok"
    in_doubt = ["instrument_changed" in row["codes"] for row in repaired]
    assert in_doubt == [scan < first_ok for scan in range(1, len(repaired) + 1)]
    assert "has changed" not in demo.status


def test_only_laboratory_values_show_the_damp(demo):
    assert not any("instrument_changed" in row["codes"] for row in demo.sent if row["instrument"] == "intake")
    assert re.findall(r"Alarm for (\w+), (\w+):", demo.text) == [("intake", "moisture")]
    assert "moisture: laboratory values are in alarm" in demo.status
    [bias] = numbers(demo, r"not applied: slope 1, bias (\S+)\. ")
    assert bias == pytest.approx(-scenario.DAMP_PERCENT, abs=0.1)


@pytest.mark.parametrize("is_corrected", [True, False])
def test_the_next_steps_work_as_printed(demo, tmp_path, is_corrected):
    folder = tmp_path / "a lab"
    screen = run("demo", folder, env=BARE_ENVIRONMENT).stdout
    assert story_in(screen) == story_in(demo.screen)
    commands = re.findall(r"^  (.*)", screen.partition("To look around:")[2], re.M)
    left_out = ("nird web",) if is_corrected else ("nird web", "nird correction")
    script = "\n".join(command for command in commands if not command.startswith(left_out))
    done = subprocess.run(["bash", "-c", script], env=BARE_ENVIRONMENT, capture_output=True, text=True, timeout=100)
    assert done.returncode == 0, done.stderr

    moisture, protein = rows(done.stdout[done.stdout.rindex("result_id,") :])
    assert protein["status"] == "ok"
    if is_corrected:
        assert moisture["status"] == "ok"
        truth = scenario.first_day_lab().references.values["moisture"][-1]
        assert float(moisture["value"]) == pytest.approx(truth, abs=0.25)
    else:
        assert (moisture["status"], moisture["codes"]) == ("invalid", "laboratory_alarm")


def test_other_optics_leave_the_simulated_samples_and_other_instruments_alone():
    usual = simulate()
    other = simulate(slaves=SLAVES | {"intake": SLAVES["intake"]._replace(shift_nm=3, noise=0.01)})
    assert np.array_equal(other.slaves["dispatch"].y, usual.slaves["dispatch"].y)
    assert not np.allclose(other.slaves["intake"].y, usual.slaves["intake"].y, atol=0.01)


def test_the_demo_overwrites_nothing(tmp_path):
    (tmp_path / "nird.yaml").write_text("mine")
    assert "not empty" in run("demo", tmp_path, status=1).stderr
    assert (tmp_path / "nird.yaml").read_text() == "mine"
