"""A bare Debian under qemu, with no network, and a root shell in it."""

import json
import shutil
import socket
import subprocess
import sys
import tomllib
from contextlib import contextmanager
from pathlib import Path

from tests.support import ROOT

CACHE = Path("/var/tmp/nird-guest")
AGENT = """\
import json, subprocess, tty
line = open("/dev/ttyS1", "r+b", buffering=0)
tty.setraw(line)
line.write(b'"ready"\\n')
for script in line:
    command = ["bash", "-eo", "pipefail", "-c", json.loads(script)]
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")
    print(json.dumps([done.returncode, done.stdout]), file=open(line.fileno(), "w", closefd=False), flush=True)
"""
# Compiling every library ahead would take many minutes under emulation.
AGENT_UNIT = """\
[Service]
ExecStart=/usr/bin/python3 /root/agent.py
WorkingDirectory=/root/nird
Environment=HOME=/root PIP_NO_INDEX=1 PIP_FIND_LINKS=/root/wheels PIP_COMPILE=false
"""


def copy_project(target):
    target.mkdir(parents=True)
    for name in ("nird", "plugins", "config", "systemd"):
        shutil.copytree(ROOT / name, target / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, target)
    return target


def make_root(folder, packages):
    """The guest's files: Debian with these packages, the project, and the wheels that it needs."""
    debian = CACHE / "-".join(["debian", *packages])
    if not debian.exists():
        CACHE.mkdir(exist_ok=True)
        subprocess.run([Path(__file__).with_name("bootstrap.sh"), debian, *packages], check=True)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = [*project["project"]["dependencies"], *project["build-system"]["requires"]]
    subprocess.run([sys.executable, "-m", "pip", "wheel", "-q", "-w", CACHE / "wheels", *needed], check=True)
    subprocess.run(["cp", "-a", debian, root := folder / "root"], check=True)
    shutil.copytree(CACHE / "wheels", root / "root/wheels")
    copy_project(root / "root/nird")
    (root / "root/agent.py").write_text(AGENT)
    (root / "etc/systemd/system/agent.service").write_text(AGENT_UNIT)
    return root


@contextmanager
def booted(root):
    """Yields a function that runs a script in the guest, checks its exit status and returns its output."""
    disk = root.with_name("disk.img")
    subprocess.run(["mke2fs", "-q", "-t", "ext4", "-d", root, disk, "4G"], check=True)
    ours, theirs = socket.socketpair()
    ours.settimeout(1800)
    command = [
        *("qemu-system-x86_64", "-accel", "tcg", "-cpu", "Nehalem", "-m", "2048", "-nodefaults", "-nic", "none"),
        *("-display", "none", "-no-reboot", "-drive", f"file={disk},format=raw,if=virtio,cache=unsafe"),
        *("-kernel", next(root.glob("boot/vmlinuz-*")), "-initrd", next(root.glob("boot/initrd.img-*"))),
        *("-append", "root=/dev/vda rw console=ttyS0 panic=-1 systemd.wants=agent.service"),
        *("-serial", f"file:{root.with_name('console.log')}"),
        *("-chardev", f"socket,id=agent,fd={theirs.fileno()}", "-serial", "chardev:agent"),
    ]
    with ours, subprocess.Popen(command, pass_fds=[theirs.fileno()]) as qemu, ours.makefile() as answers:
        theirs.close()

        def shell(script, status=0):
            print(f"# {script}", flush=True)
            ours.sendall(json.dumps(script).encode() + b"\n")
            code, output = json.loads(answers.readline())
            print(output, flush=True)
            assert code == status, output
            return output.strip()

        try:
            assert "ready" in answers.readline()
            yield shell
        finally:
            qemu.kill()
            disk.unlink()
            shutil.rmtree(root)
