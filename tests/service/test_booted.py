"""The service under a real systemd, installed as docs/operations.md says. `make test-systemd` runs this."""

import re
from shlex import quote

import pytest

from tests.support import blocks, rows, run

from .guest import booted, make_root

pytestmark = pytest.mark.booted

*INSTALL, UPGRADE = blocks("operations.md", "sh")
ODD = """/srv/lims 100%n $HOME "it's" """.strip()
EXPORTS = {"local": "/srv/nir", "home": "/home/lab/export", "late": "/mnt/late", "auto": "/mnt/auto"}
CONFIG = "\n".join(
    [
        "state_dir: /var/lib/nird",
        "plugin_dirs: [plugins.d]",
        f"outputs:\n- type: csv\n  path: {ODD}/results.csv\n- type: probe",
        f"- type: jsonl\n  path: {ODD}/share/results.jsonl",
        "instruments:",
        *(f"  {name}: {{watch: {path}, model: grain.nird, transfer: intake.nird}}" for name, path in EXPORTS.items()),
        "",
    ]
)
PROBE = f"""
import pathlib, nird

class Probe(nird.Output):
    "Tries to write to the export folder, from within the daemon."
    name = "probe"
    def write(self, results):
        name = results[0].instrument
        try:
            pathlib.Path({EXPORTS}[name], "written.tmp").write_text("x")
            outcome = "written"
        except OSError as error:
            outcome = error.strerror
        pathlib.Path("/var/lib/nird/probe-" + name).write_text(outcome)

@nird.hookimpl
def nird_outputs():
    return [Probe]
"""
RESULTS = f"{quote(ODD)}/results.csv"


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    root = make_root(folder, re.search(r"apt-get install -y (.*)", INSTALL[0])[1].split())
    run("demo", lab := root / "root/lab")
    (lab / "service.yaml").write_text(CONFIG)
    (lab / "probe.py").write_text(PROBE)
    # The reader's part: bringing the models, and editing the configuration.
    (editor := root / "usr/local/bin/editor").write_text(
        "#!/bin/sh -e\ncd /root/lab\ncp models/grain.nird transfers/intake.nird /etc/nird\n"
        'install -Dt /etc/nird/plugins.d probe.py\ncp service.yaml "$1"\n'
    )
    editor.chmod(0o755)
    for path in EXPORTS.values():
        (export := root / path[1:]).mkdir(parents=True)
        export.chmod(0o777)  # so that only the unit stands in the way
    (root / "srv/remote").mkdir()
    (root / "etc/fstab").write_text("tmpfs /mnt/auto tmpfs mode=777,nofail,x-systemd.automount 0 0\n")
    with booted(root) as shell:
        for block in INSTALL:
            shell(block)
        yield shell
        shell("journalctl -u nird --no-pager -o short-monotonic")


def show(shell, name):
    return shell(f"systemctl show nird --value -p {name}")


def until(shell, condition):
    shell(f"until {condition}; do [ $SECONDS -lt 400 ]; sleep 2; done")


def measure(shell, instrument, scan):
    sample = f"{instrument}-{scan}"
    shell(
        f"scans=(/root/lab/spare/intake/*); cp ${{scans[{scan}]}} {EXPORTS.get(instrument, '/srv/remote')}/{sample}.csv"
    )
    until(shell, f"grep -qs {sample} {RESULTS}")
    found = [row for row in rows(shell(f"cat {RESULTS}")) if row["sample_id"] == sample]
    assert len({row["property"] for row in found}) == len(found) > 0
    assert all(float(row["value"]) > 0 for row in found)


def test_it_starts_as_its_own_user(shell):
    assert (show(shell, "ActiveState"), show(shell, "UnitFileState")) == ("active", "enabled")
    assert shell(f"stat -c %U /proc/{show(shell, 'MainPID')} /var/lib/nird").split() == ["nird", "nird"]
    assert show(shell, "StatusText").startswith("Instruments: 4")


@pytest.mark.parametrize("instrument", EXPORTS)
def test_an_export_folder_gives_results_and_cannot_be_written(shell, instrument):
    if instrument == "late":
        shell("mount -t tmpfs -o mode=777 tmpfs /mnt/late")
    if instrument == "auto":
        shell("umount --lazy /mnt/auto")  # `nird init` had it mounted before the start
    measure(shell, instrument, 0)
    until(shell, f"[ -s /var/lib/nird/probe-{instrument} ]")
    assert shell(f"cat /var/lib/nird/probe-{instrument}") in ("Read-only file system", "Permission denied")
    shell(f"runuser -u nird -- touch {EXPORTS[instrument]}/outside-the-unit.tmp")


def test_an_output_survives_a_new_mount(shell):
    shell(f"mount -t tmpfs -o mode=777 tmpfs {quote(ODD)}/share")
    measure(shell, "local", 4)
    until(shell, f"grep -qs local-4 {quote(ODD)}/share/results.jsonl")


def test_init_for_an_ordinary_user_with_a_private_home(shell):
    shell("useradd -m -K HOME_MODE=0700 lab2")
    assert "/home/lab2 is closed" in shell("runuser -l lab2 -c 'nird init'")
    assert "needs root" in shell("runuser -l lab2 -c 'nird init --install'", status=2)
    unit = shell("systemctl cat nird")
    assert "/home/lab2 is closed" in shell("nird init /home/lab2 --install", status=78)
    assert shell("systemctl cat nird") == unit


def test_a_good_reload_applies_and_a_bad_one_fails(shell):
    process = show(shell, "MainPID")
    shell("echo '  added: {watch: /srv/remote, model: grain.nird, transfer: intake.nird}' >>/etc/nird/nird.yaml")
    shell("systemctl reload nird")
    shell("echo 'colour: red' >>/etc/nird/nird.yaml; systemctl reload nird", status=1)
    shell("sed -i /colour/d /etc/nird/nird.yaml")
    assert "colour" in shell("journalctl -u nird -p warning --no-pager")
    measure(shell, "added", 1)
    assert show(shell, "MainPID") == process


def test_a_bad_configuration_is_not_restarted(shell):
    shell("echo 'colour: red' >>/etc/nird/nird.yaml; systemctl restart nird", status=1)
    # A unit that waits to be restarted is "activating".
    found = [show(shell, name) for name in ("ActiveState", "ExecMainStatus", "NRestarts")]
    shell("sed -i /colour/d /etc/nird/nird.yaml; systemctl start nird")
    assert found == ["failed", "78", "0"]


def test_the_watchdog_restarts_a_frozen_daemon(shell):
    shell(f"kill -STOP {show(shell, 'MainPID')}")
    until(shell, "[ $(systemctl show nird --value -p NRestarts) = 1 ] && systemctl -q is-active nird")
    assert "Watchdog timeout" in shell("journalctl -u nird -p warning --no-pager")
    measure(shell, "local", 2)


def test_an_upgrade_keeps_each_result_once(shell):
    shell(UPGRADE)
    measure(shell, "local", 3)
    identities = [row["result_id"] for row in rows(shell(f"cat {RESULTS}"))]
    assert len(identities) == len(set(identities))
