import os
import re
import shutil
import subprocess
import sys

import pytest

from nird.config import load_config
from nird.service.units import layout_of, render
from tests.support import ROOT, run

from .guest import copy_project

needs_systemd = pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")


def configure(folder, output="/var/lib/nird/all.csv", watch="/mnt/pc", state="/var/lib/nird"):
    folder.mkdir(exist_ok=True)
    (path := folder / "nird.yaml").write_text(
        f"state_dir: {state}\ninstruments:\n  a: {{watch: {watch}, model: m.nird, transfer: none}}\n"
        f"outputs:\n- type: csv\n  path: {output}\n"
    )
    return path


def values(unit, key):
    return re.findall(rf"^{key}=(.*)", unit, re.M)


def verified(folder, text, name="nird.service"):
    """Check the unit, and return systemd's account of how it read it."""
    (unit := folder / name).write_text(text)
    command = ["systemd-analyze", "verify", unit]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert name not in done.stdout + done.stderr  # it exits 0 after a warning
    security = ["systemd-analyze", "security", "--offline=true", "--threshold=20", unit]
    subprocess.run(security, capture_output=True, check=True)
    return subprocess.run(
        command, capture_output=True, text=True, env={**os.environ, "SYSTEMD_LOG_LEVEL": "debug"}
    ).stdout


@needs_systemd
def test_the_shipped_unit_verifies_and_is_hardened(tmp_path):
    text = re.sub(r"/opt/nird/bin/\w+", sys.executable, (ROOT / "systemd/nird.service").read_text())
    assert "Type: notify" in verified(tmp_path, text)


@needs_systemd
def test_the_dashboards_unit_verifies_and_can_write_nothing(tmp_path):
    config = configure(tmp_path, "/srv/lab/r.csv", state="/data/state")
    unit = run("init", config, "--print", "nird-web.service").stdout
    account = verified(tmp_path, unit, "nird-web.service")
    assert f" web --config {config}" in account
    assert "ProtectSystem: strict" in account
    assert values(unit, "DynamicUser") == ["yes"]
    assert values(unit, r"(?:ReadWritePaths|BindPaths|\w+Directory)") == []


@needs_systemd
def test_odd_paths_stay_text(tmp_path):
    odd = r"""a b %n $HOME "it's" \x"""
    config = configure(tmp_path / odd, output=f"/srv/{odd}/{{date}}/r.csv")
    account = verified(tmp_path, run("init", "--config", config).stdout)
    assert f"ReadWritePaths: -/srv/{odd}\n" in account
    # systemd shows commands in a shell's quoting, and turns $$ into $ when it starts them.
    given = re.findall(r"Command Line: .* --config (.*)", account)
    echoed = [subprocess.check_output(["bash", "-c", f"printf %s {each}"], text=True) for each in given]
    assert echoed == [str(config).replace("$", "$$")] * 2


def test_init_writes_only_a_configuration_and_keeps_one(tmp_path):
    run("init", cwd=tmp_path)
    assert list(tmp_path.iterdir()) == [config := tmp_path / "nird.yaml"]
    assert load_config(config).state_dir == tmp_path / "state"
    mine = configure(tmp_path).read_text()
    assert "Kept" in run("init", tmp_path).stderr
    assert config.read_text() == mine


def test_only_what_is_written_is_opened(tmp_path):
    assert values(run("init", configure(tmp_path)).stdout, "ReadWritePaths") == []
    unit = run("init", configure(tmp_path, "/srv/lab/r.csv", "/srv/lab/export", "/data/state")).stdout
    assert values(unit, "ReadWritePaths") == ["-/data/state", "-/srv/lab"]
    assert values(unit, "ReadOnlyPaths") == ["-/srv/lab/export"]


def test_an_export_folder_under_tmp_is_not_hidden(tmp_path):
    layout = layout_of(configure(tmp_path, watch="/var/tmp/export"))
    layout.read.clear()
    assert values(render("nird.service", layout), "PrivateTmp")[-1] == "no"
    layout.watched.clear()
    assert values(render("nird.service", layout), "PrivateTmp") == ["yes"]


@pytest.mark.parametrize(
    ("output", "status", "cause"), [("/r.csv", 78, "all of /"), (r'"/srv/a\nUser=root/r.csv"', 2, "not printable")]
)
def test_what_a_unit_cannot_hold_is_refused(tmp_path, output, status, cause):
    done = run("init", configure(tmp_path, output), status=status)
    assert cause in done.stderr
    assert not done.stdout


def test_init_from_a_wheel(tmp_path):
    project, target = copy_project(tmp_path / "project"), tmp_path / "installed 100%"
    options = ["-q", "--no-deps", "--no-build-isolation", "--no-index", "--no-compile", "--target", target]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, project], check=True)
    shutil.rmtree(project)

    def init(*arguments):
        environment = {**os.environ, "PYTHONPATH": str(target)}
        return subprocess.check_output(
            [target / "bin/nird", "init", *arguments], cwd=tmp_path, env=environment, text=True
        )

    quoted = str(target).replace("%", "%%")
    unit = init("lab")
    assert values(unit, "ExecReload") == [f'"{quoted}/bin/nird" reload --config {tmp_path}/lab/nird.yaml']
    assert f'"PYTHONPATH={quoted}"' in values(unit, "Environment")
    assert init("lab", "--print", "nird.sysusers") == (ROOT / "systemd/nird.sysusers").read_text()
    for pattern in ("nird/web/static/*", "nird/web/templates/*"):
        assert {each.name for each in target.glob(pattern)} == {each.name for each in ROOT.glob(pattern)}
    assert load_config(tmp_path / "lab/nird.yaml").instruments
