"""status, retry and reload, on a real daemon."""

import json
import os
import shutil
import signal
import socket
import stat
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

import nird
from nird.config import load_config
from nird.daemon.control.requests import reload
from nird.daemon.control.sockets import CONTROL, ask
from nird.daemon.status import read_status
from nird.store import Store
from tests.bench import Bench, until
from tests.support import NIRD


def status(bench):
    return read_status(load_config(bench.config))


def test_status_follows_the_daemon_through_a_rejection_and_a_kill(bench):
    assert "daemon: stopped" in bench.run("status", status=1).stdout
    assert not (bench.folder / "state").exists()
    bench.start()
    bench.drop("good.csv", bench.table(0))
    until(lambda: bench.delivered() and not status(bench).outputs[0].behind)
    shown = json.loads(bench.run("status", "--json").stdout)
    assert (shown["pid"], shown["instruments"][0]["last_file"]) == (bench.process.pid, f"{bench.inbox}/good.csv")
    bench.drop("bad.csv", b"nothing\n")
    reason = until(bench.reasons)["bad.csv"]
    assert f"rejected bad.csv: {reason}" in bench.run("status", status=1).stdout
    bench.kill()
    after = status(bench)
    assert (after.healthy, after.daemon, after.instruments[0].rejected) == (False, "stopped", 1)


def test_an_old_rejection_is_listed_but_no_alarm(bench):
    bench.drop("bad.csv", b"nothing\n")
    bench.run("run", "--once")
    with Store(bench.folder / "state") as store:
        store.query("UPDATE files SET handled = handled - 25 * 3600")
    bench.start()
    assert "1 rejected" in bench.run("status").stdout


def test_a_frozen_daemon_is_not_healthy(bench):
    bench.start()
    bench.process.send_signal(signal.SIGSTOP)
    assert status(bench).daemon == "not answering"


def test_status_names_a_failing_output_and_a_silent_instrument(bench):
    bench.configure(a={}, b={"silent_after_minutes": 0.001})
    bench.csv.mkdir(parents=True)
    bench.start()
    bench.drop("one.csv", bench.table(0, 1))
    until(lambda: status(bench).outputs[0].problems)
    now = status(bench)
    assert now.outputs[0].behind == 2
    assert "Is a directory" in now.outputs[0].problems[0]
    assert [each.health for each in now.instruments] == ["healthy", "degraded"]


def test_a_thread_stuck_in_its_folder_is_degraded_and_the_watchdog_is_fed(bench):
    (plugins := bench.folder / "plugins").mkdir()
    (plugins / "hang.py").write_text(
        "import os\nreal = os.scandir\n"
        "def scandir(path='.'):\n"
        f"    if os.fsdecode(path).endswith('/hung/') and os.path.exists({str(bench.folder / 'hang')!r}):\n"
        f"        open({str(bench.folder / 'hang')!r}).close()\n"
        "    return real(path)\n"
        "os.scandir = scandir\n"
    )
    bench.configure(a={}, hung={"timeout_seconds": 1})
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0nird-hung-{os.getpid()}")
        systemd.settimeout(30)
        bench.start(NIRD_PLUGIN_DIRS=str(plugins), NOTIFY_SOCKET=f"@nird-hung-{os.getpid()}", WATCHDOG_USEC="2000000")
        os.mkfifo(bench.folder / "hang")
        until(lambda: status(bench).instruments[1].problems)
        until(lambda: systemd.recv(1000) == b"STATUS=Instruments: 2; degraded: hung")
        until(lambda: systemd.recv(1000) == b"WATCHDOG=1")
        bench.process.send_signal(signal.SIGHUP)
        until(lambda: systemd.recv(1000).startswith(b"RELOADING=1\nMONOTONIC_USEC="))
        until(lambda: systemd.recv(1000) == b"READY=1")
    assert [each.health for each in status(bench).instruments] == ["healthy", "degraded"]


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root to become another user")
def test_another_user_sees_the_status_but_cannot_command(bench):
    def as_nobody(check):
        if not (child := os.fork()):
            try:
                os.setgid(65534)
                os.setuid(65534)
                os._exit(0 if check() else 1)
            finally:
                os._exit(2)
        return os.waitpid(child, 0)[1] == 0

    def refused():
        with pytest.raises(nird.DataError, match="permission denied"):
            ask(state / CONTROL, {"command": "retry", "files": {}}, 5)
        return True

    with tempfile.TemporaryDirectory() as folder:
        (state := Path(folder)).chmod(0o755)
        (bench.folder / "state").symlink_to(state)
        config = replace(load_config(bench.config), state_dir=state)
        bench.start()
        bench.drop("one.csv", bench.table(0))
        until(bench.delivered)
        assert as_nobody(lambda: read_status(config).healthy and refused())
        for end in (bench.kill, lambda: (bench.start(), bench.stop())):
            end()
            assert as_nobody(lambda: read_status(config).instruments[0].last_file.endswith("/one.csv"))


def test_retry_reads_again_with_the_daemon_running_or_not(bench):
    bench.start()
    bench.drop("x.csv", b"nothing\n")
    bench.drop("y.csv", b"nothing\n")
    until(lambda: len(bench.events("rejected")) == 2)
    assert "now: 1" in bench.run("retry", bench.inbox / "y.csv").stdout
    assert until(lambda: bench.events("rejected")[2:])[0]["file"] == "y.csv"
    bench.run("retry", "z.csv", status=2)
    bench.stop()
    assert "rejected" not in bench.run("run", "--once").stderr
    assert "starts: 2" in bench.run("retry").stdout
    assert bench.run("run", "--once").stderr.count('"rejected"') == 2


def test_changed_products_retry_unmatched_files_on_reload_and_restart(bench):
    def take(pattern):
        bench.configure(a={"products": [{"pattern": pattern, "model": str(bench.model), "transfer": "none"}]})

    take("x*")
    bench.start()
    bench.drop("y.csv", bench.table(0))
    bench.drop("z.csv", bench.table(1))
    until(lambda: len(bench.reasons()) == 2)
    take("y*")
    assert bench.run("reload").stdout == "instrument a: changed\n"
    bench.wait_for("s0")
    bench.stop()
    take("*")
    bench.run("run", "--once")
    assert bench.samples() == ["s0", "s1"]


def test_a_failed_reload_leaves_the_last_configuration_running(tmp_path, simulated, model_file):
    (deep := tmp_path / ("deep" * 30)).mkdir()
    bench = Bench(deep, simulated, shutil.copy(model_file, deep / "model.nird"))
    assert "no daemon" in bench.run("reload", status=1).stderr
    try:
        bench.start()
        assert stat.S_IMODE((deep / "state/control.sock").stat().st_mode) == 0o600
        bench.model.write_bytes(model_file.read_bytes()[:500])
        assert "instruments.a.model" in bench.run("reload", status=78).stderr
        assert "instruments.a.model" in bench.run("status", status=1).stdout
        shutil.copy(model_file, bench.model)
        (deep / "two.csv").write_bytes(bench.table(0))
        bench.configure(a={"transfer": {"master": "two.csv", "slave": "two.csv", "method": "pds"}})
        assert "instruments.a" in bench.run("reload", status=78).stderr
        bench.configure(a={"setle_seconds": 1})
        assert "settle_seconds" in bench.run("reload", status=78).stderr
        assert "reload failed" in bench.run("status", status=78).stdout
        bench.configure(a={})
        bench.config.write_text(bench.config.read_text().replace("state_dir: state", "state_dir: other"))
        bench.process.send_signal(signal.SIGHUP)
        until(lambda: "needs a restart" in bench.events("reload failed")[-1]["reason"])
        bench.drop("one.csv", bench.table(0))
        assert bench.wait_for("s0").transfer == "none"
        bench.configure(a={})
        bench.run("reload")
        bench.run("status")
        bench.stop()
    finally:
        bench.kill()


def test_reloads_during_a_stream_lose_and_repeat_nothing(bench):
    (plugins := bench.folder / "plugins").mkdir()
    bench.start(NIRD_PLUGIN_DIRS=str(plugins))
    csv, jsonl = {"type": "csv", "path": "out/results.csv"}, {"type": "jsonl", "path": "out/results.jsonl"}
    steps = [
        ({"a": {"serial": "1"}, "b": {}}, [csv, jsonl]),
        ({"a": {"max_file_mb": 9}}, [jsonl]),
        ({"a": {}}, [csv]),
        ({"a": {}}, [csv | {"name": "renamed"}]),
    ]
    for step, (instruments, outputs) in enumerate(steps):
        for number in range(10 * step, 10 * step + 10):
            bench.drop(f"{number}.csv", bench.table(number))
        bench.configure(outputs, **instruments)
        assert reload(bench.config)
    (plugins / "new.py").write_text("1 / 0\n")
    with pytest.raises(nird.NirdError, match="ZeroDivisionError"):
        reload(bench.config)
    (plugins / "new.py").write_text("")
    assert reload(bench.config) == ["plugins: changed"]
    bench.drop("last.csv", bench.table(40))
    until(lambda: len(bench.delivered()) >= 41)
    bench.stop()
    assert sorted(row["sample_id"] for row in bench.delivered()) == sorted(f"s{number}" for number in range(41))


def test_log_lines_carry_priorities_for_the_journal(bench):
    bench.drop("bad.csv", b"nothing\n")
    with (bench.folder / "journal").open("w+") as journal:
        stream = os.fstat(journal.fileno())
        environment = os.environ | {"JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}"}
        subprocess.run([*NIRD, "run", "--once", "-c", bench.config], stderr=journal, env=environment, check=True)
        journal.seek(0)
        assert {json.loads(line[3:])["event"]: line[:3] for line in journal} == {"rejected": "<4>", "stopped": "<6>"}
