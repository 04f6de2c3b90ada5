"""What tests share: the public data, and the command line as a real process."""

import csv
import io
import subprocess
import sys
from pathlib import Path

import pytest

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
    """Run nird and check its exit status, and that it printed no traceback."""
    done = subprocess.run(
        [*NIRD, *map(str, arguments)], capture_output=True, text=True, timeout=120, **options
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def rows(text):
    return list(csv.DictReader(io.StringIO(text.removeprefix("\ufeff"))))


def write_spectra(path, spectra):
    """Write a wide CSV."""
    lines = [["sample_id", *spectra.x.tolist()]]
    lines += [[sample_id, *y] for sample_id, y in zip(spectra.ids, spectra.y.tolist(), strict=True)]
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(lines)
    return path
