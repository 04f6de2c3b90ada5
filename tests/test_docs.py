import re
import shutil
import subprocess
import sys

import pytest
from support import ROOT, blocks, follow, rows, shared

import nird


def test_the_tutorial(tmp_path):
    shutil.copy(shared("data/corn/corn.mat"), tmp_path)
    follow("tutorial.md", tmp_path)
    stored, predicted = (rows((tmp_path / name).read_text()) for name in ("results.csv", "predicted.csv"))
    estimates = [float(row["estimate"]) for row in stored]
    assert estimates == pytest.approx([float(row["estimate"]) for row in predicted])
    references = nird.read_references(f"{tmp_path}/corn.mat:propvals").values
    truth = [references[row["property"]][int(row["sample_id"]) - 1] for row in stored]
    assert len(truth) == 80
    assert sum(abs(one - other) for one, other in zip(estimates, truth, strict=True)) / 80 < 0.25


def test_the_python_examples(tmp_path):
    for name in ("m5.csv", "mp5.csv", "reference.csv"):
        shutil.copy(shared(f"data/corn/{name}"), tmp_path)
    script = "\n".join(blocks("python.md", "python"))
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "corn61 moisture" in done.stdout


@pytest.mark.parametrize("name", nird.__all__)
def test_every_public_name_is_documented(name):
    assert re.search(rf"`(nird\.|@)?{name}\b", "".join(page.read_text() for page in (ROOT / "docs").glob("*.md")))


def test_every_result_column_is_documented():
    page = (ROOT / "docs/results.md").read_text()
    assert [column for column in nird.COLUMNS if f"`{column}`" not in page] == []
