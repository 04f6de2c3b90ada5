"""Every command that ends by itself, as a whole process, at the usual size and at ten times that."""

import csv
import subprocess
import time
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import nird
from benchmarks.corn_lab import CONFIG, NIRD, ONE_THREAD
from benchmarks.sizes import Lab, print_by_size

# In the order in which they need each other's files.
COMMANDS = {
    "--help": "",
    "plugins": "",
    "init": "fresh",
    "inspect": "master.csv",
    "convert": "master.csv",
    "split": "master.csv",
    "calibrate": "master.csv --reference lab.csv --out model.nird",
    "calibrate --optimize": "master.csv --reference lab.csv --property protein --out other.nird",
    "calibrate --select cars": "master.csv --reference lab.csv --property protein --out other.nird",
    "calibrate --classify auto": "master.csv --reference lab.csv --property grade --out other.nird",
    "standards": "model.nird",
    "transfer": "model.nird --master master.csv --slave standards.csv --out transfer.nird",
    "predict": "model.nird inbox --transfer transfer.nird",
    "validate": "model.nird inbox --transfer transfer.nird --reference lab.csv",
    "check": "-c nird.yaml",
    "run --once": "-c nird.yaml",
    "results": "-c nird.yaml",
    "status": "-c nird.yaml",
    "reference import": "lab.csv -c nird.yaml",
    "monitor": "-c nird.yaml",
    "correction list": "-c nird.yaml",
    "event list": "-c nird.yaml",
    "export": "--out exported -c nird.yaml",
    "replay": "-c nird.yaml",
    "trace": "{result} -c nird.yaml",
    "retry": "-c nird.yaml",
    "backup": "backup.sqlite -c nird.yaml",
    "prune": "--before 2020-01-01 -c nird.yaml",
}
# These exit 1 for a stopped daemon, an alarm or an unknown column.
MAY_FAIL = ("status", "monitor", "reference import")


def run() -> None:
    print_by_size("Commands", _measure)


def _measure(lab: Lab) -> dict[str, float]:
    with TemporaryDirectory() as folder, chdir(folder):
        nird.write_spectra(lab.master, "master.csv")
        nird.write_spectra(lab.slave.take(range(10)), "standards.csv")
        nird.write_spectra(lab.slave, "inbox/scans.csv")
        columns = {"sample_id": lab.references.ids, **lab.references.values, **lab.references.texts}
        with Path("lab.csv").open("w", newline="") as file:
            csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
        Path("nird.yaml").write_text(CONFIG.replace("watch: inbox", "watch: inbox, settle_seconds: 0"))
        return {f"`{name}`": _seconds(name, arguments) for name, arguments in COMMANDS.items()}


def _seconds(name: str, arguments: str) -> float:
    if "{result}" in arguments:
        arguments = arguments.format(result=Path("results.csv").read_text().splitlines()[-1].partition(",")[0])
    start = time.perf_counter()
    done = subprocess.run([*NIRD, *name.split(), *arguments.split()], capture_output=True, env=ONE_THREAD)
    if done.returncode > (name in MAY_FAIL):
        raise nird.DataError(f"nird {name}: {done.stderr.decode()}")
    return time.perf_counter() - start
