"""A lab folder with the corn model, for timing whole processes beside the plain script."""

import os
import pickle
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from chemotools.adaptation import PiecewiseDirectStandardization
from sklearn.cross_decomposition import PLSRegression

import nird
from benchmarks import data

NIRD = [sys.executable, "-m", "nird"]
ONE_THREAD = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}

CONFIG = """\
state_dir: state
instruments:
  mp5: {watch: inbox, model: model.nird, transfer: transfer.nird}
outputs:
  - {type: csv, path: results.csv}
"""


class CornLab:
    def __init__(self, folder: Path) -> None:
        self.folder, self.inbox, self.config = folder, folder / "inbox", folder / "nird.yaml"
        self.inbox.mkdir()
        self.config.write_text(CONFIG)
        master, self.slave = data.spectra("corn", "m5"), data.spectra("corn", "mp5")
        model = nird.calibrate(master, data.references("corn"), components=9)
        standards = nird.choose_standards(model, 20)
        nird.save(model, folder / "model.nird")
        nird.save(nird.fit_transfer(model, master=master, slave=self.slave.select(standards)), folder / "transfer.nird")
        # Its quickest settings.
        pds = PiecewiseDirectStandardization(5, n_components=2, scale=False)
        pds.fit(self.slave.select(standards).y, X_source=master.select(standards).y)
        regressions = [PLSRegression(9, scale=False).fit(master.y, each.reference) for each in model.properties]
        (folder / "models.pickle").write_bytes(pickle.dumps((pds, regressions)))
        self._random = np.random.default_rng(0)
        self._layout = "Wavelength,Absorbance\n" + "".join(f"{x:g},%.6f\n" for x in self.slave.x)

    def scans(self, count: int) -> nird.Matrix:
        """Real scans with a little noise, so that no two are equal."""
        chosen = self.slave.y[self._random.integers(len(self.slave), size=count)]
        return chosen + self._random.normal(0, 1e-5, chosen.shape)

    def export(self) -> str:
        return self._layout % tuple(self.scans(1)[0].tolist())

    def fill(self, first: int, count: int) -> None:
        for number in range(first, first + count):
            (self.inbox / f"scan{number:07}.csv").write_text(self.export())
        os.sync()

    def plain_script(self, source: Path) -> list[str | Path]:
        script = Path(__file__).with_name("plain_script.py")
        return [sys.executable, "-P", script, self.folder / "models.pickle", self.folder / "plain.csv", source]


@contextmanager
def corn_lab() -> Iterator[CornLab]:
    # Not /tmp, which may be in memory, where syncing costs nothing.
    with TemporaryDirectory(dir="/var/tmp") as folder:
        yield CornLab(Path(folder))


def process_seconds(command: list[str | Path]) -> tuple[float, float]:
    """Elapsed and processor time of a whole process and its children."""
    start, before = time.perf_counter(), os.times()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=ONE_THREAD)
    after = os.times()
    used = after.children_user + after.children_system - before.children_user - before.children_system
    return time.perf_counter() - start, used
