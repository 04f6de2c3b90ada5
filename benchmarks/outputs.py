"""Each output delivering to a real server on loopback. The servers are those of the tests."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import nird
from benchmarks.printing import table
from nird.data.simulation import simulate
from nird.plugin_api.options import configure

BATCHES = (1, 200, 2000)


def run() -> None:
    from tests.plugins.outputs.conftest import running
    from tests.plugins.outputs.servers import PASSWORD, Mosquitto, Postgres, Web

    os.environ["LAB_SECRET"] = PASSWORD
    lab = simulate(9001, (sum(BATCHES) + 2) // 2)
    results = nird.predict(nird.calibrate(lab.master, lab.references), lab.master, transfer=None)
    with TemporaryDirectory(dir="/var/tmp") as folder:
        rows = [_row({"type": kind, "path": Path(folder, kind)}, results) for kind in ("csv", "jsonl")]
    for kind in (Postgres, Web, Mosquitto):
        with running(kind) as server:
            rows.append(_row(server.options(), results))
    table("One delivery", ["ms", *(f"Batch of {count:,}" for count in BATCHES)], rows)


def _row(options: Mapping[str, Any], results: Sequence[nird.Result]) -> list[str | float]:
    settings = {key: value for key, value in options.items() if key != "type"}
    output = configure(nird.Registry().get(nird.Output, options["type"]), settings)
    output.write(results[:1])  # connects
    row: list[str | float] = [f"`{output.name}`"]
    for index, count in enumerate(BATCHES):
        batch, start = results[1 + sum(BATCHES[:index]) :][:count], perf_counter()
        output.write(batch)
        row.append(1e3 * (perf_counter() - start))
    output.close()
    return row
