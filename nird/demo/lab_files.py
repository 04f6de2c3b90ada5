"""The demo's folder, and the files that a lab and its instruments would write there."""

import csv
import os
from collections.abc import Iterable, Sequence
from itertools import count
from pathlib import Path

import numpy as np

from nird.data.spectra import References, Spectra
from nird.errors import DataError

SCAN_NAME = "{}.csv"
HIDDEN_NAME = ".{}.csv.part"  # which the daemon ignores

_CONFIG = """\
# A simulated lab, made by `nird demo`.
state_dir: state
instruments:
{instruments}\
outputs:
  - type: csv
    path: results/results.csv
"""
_INSTRUMENT = """\
  {name}:
    watch: inbox/{name}
    settle_seconds: 1
    model: models/grain.nird
    transfer: transfers/{name}.nird
    properties:
      moisture: {{decimals: 2}}
      protein: {{decimals: 2}}
"""


def unused_folder(folder: Path) -> Path:
    """The folder if it is new or empty; beside an earlier demo, the next free name. Nothing is overwritten."""
    if not folder.exists() or not any(folder.iterdir()):
        return folder
    config = folder / "nird.yaml"
    first_line = _CONFIG.splitlines()[0]
    is_earlier_demo = config.exists() and config.read_text().startswith(first_line)
    if not is_earlier_demo:
        raise DataError(f"{folder} is not empty; name a new folder for the demo")
    candidates = (Path(f"{folder.resolve()}-{number}") for number in count(2))
    return next(candidate for candidate in candidates if not candidate.exists())


def write_config(folder: Path, slaves: Iterable[str]) -> None:
    """The daemon's nird.yaml."""
    instruments = "".join(_INSTRUMENT.format(name=name) for name in slaves)
    (folder / "nird.yaml").write_text(_CONFIG.format(instruments=instruments))


def write_references(path: Path, references: References, ids: Sequence[str]) -> None:
    """The first values, as many as there are IDs."""
    with path.open("w", newline="") as file:
        header = ["sample_id", *(f"{name} ({unit})" for name, unit in references.units.items())]
        writer = csv.writer(file)
        writer.writerow(header)
        writer.writerows(zip(ids, *references.values.values(), strict=False))


def write_scans(folder: Path, spectra: Spectra, times: Sequence[float] = (), file_name: str = SCAN_NAME) -> list[Path]:
    """A two-column file for each scan, as an instrument would write it. `times` are in seconds since 1970."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / file_name.format(sample_id) for sample_id in spectra.ids]
    for path, y in zip(paths, spectra.y, strict=True):
        pairs = np.column_stack([spectra.x, y])
        np.savetxt(path, pairs, fmt="%.7g", delimiter=",", header="Wavelength (nm),Absorbance", comments="")
    for path, moment in zip(paths, times, strict=False):
        os.utime(path, (moment, moment))
    return paths
