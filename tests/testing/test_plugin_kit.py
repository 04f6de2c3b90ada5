import os
import shutil
import subprocess
import sys

import pytest

import nird
from tests.support import ROOT, follow, rows, run

OFFSET = ROOT / "docs/examples/offset.py"


def test_the_plugin_tutorial(tmp_path):
    done = follow("plugin-tutorial.md", tmp_path)
    assert done.stdout.count("ok      optics: ") == 8
    lab = tmp_path / "lab"
    model, registry = nird.load_model(lab / "models/grain.nird"), nird.Registry([lab / "plugins"])
    assert "optics" in [each.method for each in nird.load_transfer(lab / "transfers/best.nird", model, registry).trials]
    transfer = nird.load_transfer(lab / "transfers/optics.nird", model, registry)
    references = nird.read_references(lab / "calibration/reference.csv")
    results = [row for row in rows((lab / "results/results.csv").read_text()) if row["sample_id"] == "sim100"]
    assert [row["transfer"] for row in results] == [transfer.fingerprint] * 2
    # Not moisture, in which the demo's instrument has drifted.
    assert float(results[1]["value"]) == pytest.approx(references.values["protein"][-1], abs=0.4)


def test_the_example_package_installs_and_passes_its_own_test(tmp_path):
    package = shutil.copytree(ROOT / "docs/examples/nird-channel-gain", tmp_path / "package")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    site = tmp_path / "site"
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", site, package], check=True)
    environment = {**os.environ, "PYTHONPATH": str(site)}
    assert "entry point channel-gain (nird_channel_gain)" in run("plugins", env=environment).stdout
    run("plugins", "check", package / "nird_channel_gain.py", env=environment)
    subprocess.run([sys.executable, "-m", "pytest", package / "tests"], cwd=tmp_path, env=environment, check=True)


def test_a_file_in_a_plugin_folder_is_checked(tmp_path):
    file = shutil.copy(OFFSET, tmp_path)
    assert run("plugins", "check", file, "--plugin-dir", tmp_path).stdout.count("ok      offset: ") == 8


def test_shipped_files_are_checked():
    done = run("plugins", "check", ROOT / "plugins/transfers/sbc.py", "--set", "slope=1")
    assert "ok      sbc: round trip" in done.stdout
    assert "skipped csv: behaviour" in run("plugins", "check", ROOT / "plugins/outputs/csv.py").stdout


def test_a_failure_says_what_to_do(tmp_path):
    (tmp_path / "wrong.py").write_text(OFFSET.read_text().replace("spectra + fitted", "spectra - fitted"))
    done = run("plugins", "check", tmp_path / "wrong.py", status=1)
    [line] = [line for line in done.stdout.splitlines() if line.startswith("FAILED")]
    assert "offset: improvement" in line
    assert "Check the direction" in line


@pytest.mark.parametrize(
    ("text", "status", "message"),
    [(None, 2, "does not exist"), ("", 1, "provides no plugin"), ("def (", 1, "did not load: SyntaxError")],
)
def test_a_file_with_no_plugin_is_an_error(tmp_path, text, status, message):
    if text is not None:
        (tmp_path / "mine.py").write_text(text)
    assert message in run("plugins", "check", tmp_path / "mine.py", status=status).stderr
