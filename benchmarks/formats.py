"""Reading each vendor format, from file to arrays, beside the fastest library that reads it correctly."""

import json
import time
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from typing import Any

import numpy as np

import nird
from benchmarks.data import DATA
from benchmarks.printing import number, table
from benchmarks.timing import seconds

FORMATS = DATA.parent / "formats"
TURNS, BUDGET = 5, 0.005  # seconds, for each file and side in a turn
Case = dict[str, Any]
# Each peer gives the arrays that it found; one of them must be the first spectrum.
Peer = Callable[[str, Case], Sequence[Any]]


def brukeropus(path: str, case: Case) -> Sequence[Any]:
    from brukeropus import read_opus

    file = read_opus(path)
    return [getattr(file, key).y for key in ("a", "r", "t") if key in file.data_keys]


def spcfile(path: str, case: Case) -> Sequence[Any]:
    from spcfile import SPCFile

    return np.atleast_2d(SPCFile(path).y.T)


def spectrochempy_omnic(path: str, case: Case) -> Sequence[Any]:
    from spectrochempy_omnic import OMNICReader

    return OMNICReader(path).data


def wai_spectralio(path: str, case: Case) -> Sequence[Any]:
    from wai.spectralio.nir import Reader

    return np.array([spectrum.amplitudes for spectrum in Reader().read(path)])


def specdal(path: str, case: Case) -> Sequence[Any]:
    from specdal.reader import read_asd

    columns = read_asd(path)[0].to_numpy().T
    return [columns[0], columns[0] / columns[-1]]


def python_calamine(path: str, case: Case) -> Sequence[Any]:
    from python_calamine import CalamineWorkbook

    rows = CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()
    return np.array([row[-case["n_points"] :] for row in rows[-case["n_spectra"] :]], dtype=float)


def scipy(path: str, case: Case) -> Sequence[Any]:
    from scipy.io import loadmat

    variable = loadmat(path)[case["variable"]]
    return variable[0, 0]["data"] if variable.dtype.names else variable


def nirs4all_formats(path: str, case: Case) -> Sequence[Any]:
    from nirs4all_formats import open_records

    return [np.array(signal["values"], float) for record in open_records(path) for signal in record["signals"].values()]


PEERS: dict[str, Peer] = {
    "asd": specdal,
    "foss": wai_spectralio,
    "mat": scipy,
    "omnic": spectrochempy_omnic,
    "opus": brukeropus,
    "spc": spcfile,
    "xlsx": python_calamine,
}


def is_right(peer: Callable[[], Sequence[Any]], case: Case) -> bool:
    try:
        arrays = peer()
    except ImportError:
        raise
    except Exception:
        return False
    return any(len(y) == case["n_points"] and np.isclose(np.nanmean(y), case["y_mean"], rtol=1e-5) for y in arrays)


def milliseconds(*works: Callable[[], object]) -> list[float]:
    """In turns, since the speed of a shared machine drifts."""
    turns = [[1000 * seconds(work, BUDGET, time.process_time) for work in works] for _ in range(TURNS)]
    return [min(times) for times in zip(*turns, strict=True)]


def row(name: str, cases: Sequence[Case], registry: nird.Registry) -> list[str | float]:
    peer = PEERS.get(name, nirs4all_formats)
    alone, paired = [], []
    for case in cases:
        path = str(FORMATS / case["file"])
        mine = partial(nird.read_spectra, path, registry=registry, block=case.get("variable"))
        if is_right(theirs := partial(peer, path, case), case):
            paired.append(milliseconds(mine, theirs))
        else:
            alone += milliseconds(mine)
    if not paired:
        return [f"`{name}`", str(len(cases)), median(alone), "none reads it", "", ""]
    ours, others = map(median, zip(*paired, strict=True))
    files = f"{len(paired)} of {len(cases)}" if len(paired) < len(cases) else str(len(cases))
    return [f"`{name}`", files, ours, peer.__name__.replace("_", "-"), others, f"{number(others / ours)}x"]


def run() -> None:
    by_format: dict[str, list[Case]] = {}
    for case in json.loads((FORMATS / "expected.json").read_text()):
        if case["x_unit"] != "other":
            by_format.setdefault(case["format"], []).append(case)
    registry = nird.Registry()
    with warnings.catch_warnings(action="ignore"):
        rows = [row(name, cases, registry) for name, cases in by_format.items()]
    table("From file to arrays", ["Format", "Files", "nird, ms", "Peer", "Peer, ms", "Ratio"], rows)
