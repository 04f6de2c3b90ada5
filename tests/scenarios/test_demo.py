import re
import shutil

from tests.support import rows, run


def test_the_demo_shows_the_gain_and_leaves_a_working_lab(tmp_path):
    done = run("demo", tmp_path / "lab")
    assert "simulated" in done.stdout
    errors = re.findall(r"(?:moisture|protein) +([\d.]+) +([\d.]+)", done.stdout)
    assert len(errors) == 4
    assert all(float(after) < min(float(before), 0.3) for before, after in errors)

    config = tmp_path / "lab/nird.yaml"
    alarms = re.findall(r"^  (\w+), (\w+):$", done.stdout, re.M)
    assert alarms == [("intake", "moisture")]
    [bias] = re.findall(r"not applied: slope 1, bias (\S+)", done.stdout)
    assert -0.65 < float(bias) < -0.35  # the simulated drift is half a per cent
    assert f"nird web --config {config}" in done.stdout
    assert "before the transfer was fitted" not in (tmp_path / "lab/results/results.csv").read_text()
    earlier = len(rows(run("results", "--config", config).stdout))
    shutil.copytree(tmp_path / "lab/spare/intake", tmp_path / "lab/inbox/intake", dirs_exist_ok=True)
    run("run", "--config", config, "--once")
    assert len(rows(run("results", "--config", config).stdout)) == earlier + 10


def test_the_demo_overwrites_nothing(tmp_path):
    (tmp_path / "nird.yaml").write_text("mine")
    assert "not empty" in run("demo", tmp_path, status=1).stderr
    assert (tmp_path / "nird.yaml").read_text() == "mine"
