"""What tests share: the public data, and the command line as a real process."""

import csv
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import nird
from tests.forking import run_forked

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"
NIRD = [sys.executable, "-m", "nird"]


def shared(relative):
    """A path in the public data beside the project. The test is skipped without it."""
    path = SHARED / relative
    if not path.exists():
        pytest.skip(f"needs ../shared/{relative}")
    return path


def run(*arguments, status=0, **options):
    """Run nird and check its exit status, and that it printed no traceback. `options` are subprocess.run's."""
    words = list(map(str, arguments))
    if options.keys() <= {"cwd"}:
        done = run_forked(words, timeout=120, **options)
    else:
        done = subprocess.run([*NIRD, *words], capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def rows(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def write_spectra(path, spectra):
    nird.write_spectra(spectra, path)
    return path


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / "docs" / page).read_text(), re.M | re.S)


def follow(page, folder):
    """Run a page's shell commands in order, as a reader would."""
    script = "trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT\n" + "\n".join(blocks(page, "sh"))
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    command = ["timeout", "100", "bash", "-eo", "pipefail", "-c", script]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done
