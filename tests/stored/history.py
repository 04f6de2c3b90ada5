"""A store that has seen everything once, made by the manual's commands, and outputs that a crash cut short."""

import json
import re
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import trustme
from scipy.interpolate import CubicSpline

import nird
from tests.plugins.outputs.servers import Postgres
from tests.stored.artifacts import LAB, MASTER, PROTEIN, REFERENCES, SLAVE, STANDARDS, command, with_faults

START = datetime(2026, 3, 1, tzinfo=UTC)
ROUTINE = range(40, 64)
LABORATORY_BIAS = 0.6
CONFIG = """\
state_dir: state
plugin_dirs: [plugins]
instruments:
  slave:
    watch: inbox/slave
    settle_seconds: 0.1
    model: models/plain.nird
    transfer: transfers/pds.nird
    serial: S1
    checks: {pattern: "CHECK*", every_hours: 100}
    properties: {protein: {lower: 10, upper: 12, decimals: 1}}
  mill:
    watch: inbox/mill
    settle_seconds: 0.1
    model: models/plain.nird
    transfer: none
    replicates: {count: 3}
    properties: {moisture: {decimals: 2}}
  recipe:
    watch: inbox/recipe
    settle_seconds: 0.1
    model: models/plain.nird
    transfer: {master: standards/master.csv, slave: standards/slave.csv, method: offset}
  master: {watch: inbox/master, settle_seconds: 0.1, model: models/plain.nird, transfer: none}
  bench: {watch: inbox/bench, settle_seconds: 0.1, model: models/bare.nird, transfer: none}
  forced: {watch: inbox/forced, settle_seconds: 0.1, model: models/plain.nird, transfer: transfers/forced.nird}
  gate:
    watch: inbox/gate
    settle_seconds: 0.1
    identity: {model: models/class.nird, transfer: none}
    products:
      - {name: premium, pattern: "premium*", material: high, model: models/step-snv.nird, transfer: none}
      - {name: feed, material: low, model: models/step-d1.nird, transfer: none}
outputs:
  - {type: csv, path: out/results.csv}
  - {type: jsonl, path: out/results.jsonl}
"""


def nird_in_lab(*arguments):
    return command(*arguments, "--config", "nird.yaml")


def append(file, spectra, hour, ids=None, serial="S1"):
    """Add rows to an instrument's table, measured a minute apart from this hour on."""
    path = Path("inbox", file)
    lines = [] if path.exists() else [["sample_id", "measured_at", "serial", *spectra.x.tolist()]]
    for minute, (sample_id, y) in enumerate(zip(ids or spectra.ids, spectra.y.tolist(), strict=True)):
        lines.append([sample_id, (START + timedelta(hours=hour, minutes=minute)).isoformat(), serial, *y])
    with path.open("a") as table:
        table.writelines(",".join(map(str, line)) + "\n" for line in lines)


def rescanned(spectra, rows, seed):
    again = spectra.take(rows)
    return replace(again, y=(again.y + np.random.default_rng(seed).normal(0, 2e-5, again.y.shape)).round(6))


def between_the_points():
    """The lines of a scan that must be resampled, so that one more point at its end changes what the model sees."""
    x = np.arange(MASTER.x[0] - 1, MASTER.x[-1] + 8, 4)
    return list(map("{}\t{:.6f}\n".format, x, CubicSpline(LAB.master.x, LAB.master.y[76])(x)))


def first_days():
    append("slave/day1.csv", SLAVE.take([64]), hour=0)  # before any check
    append("slave/day1.csv", rescanned(SLAVE, [0, 0], 1), hour=1, ids=["CHECK-A"] * 2)
    append("slave/day1.csv", SLAVE.take(ROUTINE), hour=2)
    append("slave/faults.csv", with_faults(SLAVE), hour=3)
    append("slave/faults.csv", SLAVE.take([64]), hour=4, ids=["stuck; export"])
    append("slave/faults.csv", SLAVE.take([65]), hour=5, serial="S2")
    Path("inbox/slave/note.txt").write_text("The lamp flickers.\n")

    faulty = with_faults(MASTER)
    append("mill/sets.csv", rescanned(MASTER, [66] * 3, 2), hour=1)
    append("mill/sets.csv", MASTER.take([67, 68, 69]), hour=2, ids=["disagreeing"] * 3)
    append("mill/sets.csv", rescanned(MASTER, [70] * 2, 3), hour=3, ids=["one spike"] * 2)
    append("mill/sets.csv", faulty.select(["spike"]), hour=3.1, ids=["one spike"])
    append("mill/sets.csv", faulty.select(["extreme", "flat", "gap"]), hour=4, ids=["all invalid"] * 3)
    append("mill/sets.csv", rescanned(MASTER, [71] * 2, 4), hour=5)

    append("recipe/scans.csv", SLAVE.take([72, 73]), hour=1)
    append("forced/scans.csv", SLAVE.take([74]), hour=1)
    Path("inbox/bench/lot.csv").write_text("".join(map("{},{}\n".format, MASTER.x, MASTER.y[75])))
    Path("inbox/master/grown.txt").write_text("".join(between_the_points()[:-1]))
    near_the_boundary = np.argsort(np.abs(PROTEIN - 11))[:3].tolist()
    scans = [int(PROTEIN.argmax()), int(PROTEIN.argmin()), *near_the_boundary]
    for seed, name in enumerate(("premium.csv", "other.csv")):
        append(f"gate/{name}", rescanned(MASTER, scans, seed), hour=1)
        append(f"gate/{name}", rescanned(faulty, [faulty.ids.index("spike")], seed), hour=2)


def import_laboratory_values():
    values = np.round(REFERENCES.values["moisture"] + LABORATORY_BIAS, 2)
    lines = [f"{REFERENCES.ids[row]},{values[row]},{PROTEIN[row]}\n" for row in ROUTINE]
    header = "sample_id,moisture (%),protein (%)\n"
    Path("laboratory.csv").write_text(header + "".join(lines) + "never scanned,12.1,<5\n")
    nird_in_lab("reference", "import", "laboratory.csv")
    Path("corrected.csv").write_text(f"{header}never scanned,12.4,\n")
    nird_in_lab("reference", "import", "corrected.csv")


def later_days():
    append("slave/day1.csv", SLAVE.take([77, 78]), hour=24)  # the table grows
    append("slave/day2.csv", SLAVE.take([79]), hour=25, ids=["CHECK-A"])  # another sample, so it fails
    append("slave/day2.csv", SLAVE.take([int(PROTEIN.argmin())]), hour=26, ids=["CHECK-A"])  # a repeated scan
    append("slave/day2.csv", SLAVE.take([80]), hour=27)
    append("slave/day2.csv", rescanned(SLAVE, [79], 5), hour=49, ids=["CHECK-A"])  # after the event
    append("slave/day2.csv", SLAVE.take([81]), hour=50)
    append("slave/day2.csv", SLAVE.take([82]), hour=200)  # overdue
    Path("inbox/master/grown.txt").write_text("".join(between_the_points()))


def leave_a_set_open():
    """A run closes the sets that were measured long ago, so this one's scans state no time."""
    nird.write_spectra(rescanned(MASTER, [83] * 2, 6), "inbox/mill/open.csv")


def cut_outputs_short(results):
    """As after a crash inside a write: whole lines that the store does not know of, then half of one."""
    delivered = [number for number, row in enumerate(results, 1) if row["kind"] in ("sample", "average")]
    known, written = len(delivered) - 20, len(delivered) - 10
    with closing(sqlite3.connect("state/nird.sqlite", isolation_level=None)) as store:
        store.execute("UPDATE outputs SET position = ?", [delivered[known - 1]])
    for path, header_lines in ((Path("out/results.csv"), 1), (Path("out/results.jsonl"), 0)):
        lines = path.read_bytes().splitlines(keepends=True)
        assert len(lines) == header_lines + len(delivered)
        path.write_bytes(b"".join(lines[: header_lines + written]) + lines[header_lines + written][:60])


def dump_postgresql_table(results):
    """The table as this version makes it, holding the first few results."""
    with tempfile.TemporaryDirectory() as folder:
        pem = Path(folder, "server.pem")
        trustme.CA().issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
        pem.chmod(0o600)
        server = Postgres(Path(folder))
        try:
            address = {"host": folder, "port": server.port, "database": "postgres", "user": "lab"}
            output = nird.Registry().get(nird.Output, "postgresql")(site="north", **address)
            output.write([nird.Result(**row) for row in results if row["kind"] in ("sample", "average")][:10])
            arguments = ["-h", folder, "-p", str(server.port), "-U", "admin", "-t", "nird_results", "--column-inserts"]
            dump = subprocess.check_output([server.programs / "pg_dump", *arguments, "postgres"], text=True)
        finally:
            server.stop()
    Path("recorded/postgresql.sql").write_text(
        re.sub(r"^(--|\\|SET |SELECT pg_catalog.set_config|$).*\n", "", dump, flags=re.M)
    )


def make_history():
    Path("nird.yaml").write_text(CONFIG)
    for name in re.findall(r"watch: ([\w/]+)", CONFIG):
        Path(name).mkdir(parents=True)
    nird.write_spectra(MASTER.take(STANDARDS), "standards/master.csv")
    nird.write_spectra(SLAVE.take(STANDARDS), "standards/slave.csv")
    first_days()
    nird_in_lab("run", "--once")
    import_laboratory_values()
    nird_in_lab("correction", "accept", "--instrument", "slave", "--property", "moisture", "--note", "a new oven")
    nird_in_lab("event", "add", "lamp changed", "--instrument", "slave", "--at", "2026-03-03T00:00+00:00")
    Path("nird.yaml").write_text(CONFIG.replace("plain.nird\n    transfer: none", "newer.nird\n    transfer: none"))
    nird_in_lab("replay", "--instrument", "mill", "--commit")
    later_days()
    leave_a_set_open()
    nird_in_lab("run", "--once")

    Path("recorded").mkdir()
    listed = nird_in_lab("results", "--jsonl", "--checks", "--replicates", "--all-revisions")
    Path("recorded/results.jsonl").write_text(listed)
    for name in ("reference", "correction", "event"):
        Path(f"recorded/{name}.json").write_text(nird_in_lab(name, "list", "--json"))
    Path("recorded/monitor.json").write_text(nird_in_lab("monitor", "--json"))
    results = list(map(json.loads, listed.splitlines()))
    dump_postgresql_table(results)
    cut_outputs_short(results)
