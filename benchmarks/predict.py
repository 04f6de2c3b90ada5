"""`nird predict` as a whole process, beside the plain script."""

from pathlib import Path

import numpy as np

from benchmarks.corn_lab import NIRD, CornLab, corn_lab, process_seconds
from benchmarks.printing import number, table

RUNS = 3


def run() -> None:
    with corn_lab() as lab:
        (one := lab.folder / "one.csv").write_text(lab.export())
        lab.fill(0, 2000)
        inputs = {"One file": one, "A folder of 2,000 files": lab.inbox}
        inputs |= {f"One table of {count:,} x 700": _table(lab, count) for count in (10_000, 100_000)}
        predict = [*NIRD, "predict", lab.folder / "model.nird", "--transfer", lab.folder / "transfer.nird"]
        rows = []
        for name, path in inputs.items():
            commands = ([*predict, path], lab.plain_script(path))
            ours, theirs = (min(process_seconds(each)[0] for _ in range(RUNS)) for each in commands)
            rows.append([name, ours, theirs, f"{number(theirs / ours, 2)}x"])
        table("Whole process, four properties", ["Input", "nird, s", "Plain script, s", "Ratio"], rows)


def _table(lab: CornLab, count: int) -> Path:
    path, header = lab.folder / f"{count}.csv", ",".join(["sample_id", *(f"{x:g}" for x in lab.slave.x)])
    rows = np.column_stack([np.arange(count), lab.scans(count)])
    np.savetxt(path, rows, ["s%d", *["%.6f"] * len(lab.slave.x)], ",", header=header, comments="")
    return path
