"""How long fitting a transfer takes, on corn."""

from functools import partial

from chemotools.adaptation import PiecewiseDirectStandardization

import nird
from benchmarks import data
from benchmarks.printing import number, table
from benchmarks.protocol import CORN
from benchmarks.timing import processor_seconds

WINDOWS = (11, 51)  # nird's default, and chemotools'


def run() -> None:
    case = next(CORN.cases([data.kennard_stone_split(CORN.folder)]))
    ids = case.split.calibration
    master, slave = (case.on_model_axis(each, ids) for each in (CORN.master, case.slave))
    standards = nird.Standards(ids, master, slave, data.reference_values(CORN.folder, ids, CORN.properties))
    method = nird.Registry().get(nird.TransferMethod, "pds")
    rows, peer = [], {}
    for window in WINDOWS:
        # Its quickest settings: one component, no scaling and banded storage.
        theirs = PiecewiseDirectStandardization(window // 2, n_components=1, scale=False, storage="band")
        peer[window] = processor_seconds(partial(theirs.fit, slave, X_source=master))
        options = {"window": window, "ridge": 1e-2}
        plugin = processor_seconds(partial(method(**options).fit, standards, case.model))
        whole = processor_seconds(partial(case.fit, ids, "pds", options))
        rows.append(_row(f"PDS fit alone, window {window}", plugin, peer[window]))
        rows.append(_row(f"`fit_transfer`, PDS, window {window}", whole, peer[window]))
    rows.append(
        _row(
            "`fit_transfer`, PDS, options searched",
            processor_seconds(partial(case.fit, ids, "pds")),
            peer[11],
        )
    )
    table("PDS, 64 standards of 700 points", ["Work", "nird, ms", "chemotools, ms", "Ratio"], rows)
    timed = [(str(count), processor_seconds(partial(case.fit, ids[:count]))) for count in (10, 20, 64)]
    table("`auto`, 700 points, four properties", ["Standards", "Seconds"], timed, digits=2)


def _row(work: str, ours: float, theirs: float) -> list[str]:
    return [work, number(1e3 * ours), number(1e3 * theirs), f"{number(theirs / ours)}x"]
