"""Add this version's models, transfers and store as fixtures: `python tests/stored/add_version.py`.

Run it once for each release. The spectra are simulated, and the numbers are recorded as this version gives them.
"""

import json
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import chdir, closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

import nird
from nird.simulation import simulate
from nird.store import StoreReader

CALIBRATION, STANDARDS, ROUTINE, CORRECTED, UNSEEN = range(40), range(12), range(40, 64), range(64, 67), range(67, 70)
LABORATORY_BIAS = 0.6
CONFIG = """\
state_dir: state
instruments:
  slave: {watch: inbox, settle_seconds: 0.1, model: models/plain.nird, transfer: transfers/pds.nird}
outputs:
  - {type: csv, path: results.csv}
"""


def command(*arguments):
    subprocess.run([sys.executable, "-m", "nird", *arguments], check=True, stdout=subprocess.DEVNULL)


def record(path, results):
    Path(path).write_text(json.dumps([each._replace(file="")._asdict() for each in results]))


def coarse(spectra):
    return replace(spectra, x=spectra.x[::5], y=spectra.y[:, ::5].round(6))


def models(spectra, references):
    protein = references.values["protein"][CALIBRATION]
    grades = ["high" if each > 11 else "low" for each in protein]
    pipeline = make_pipeline(Normalizer(), PLSRegression(5)).fit(spectra.y, protein)
    Path("grades.csv").write_text("sample_id,grade\n" + "".join(map("{},{}\n".format, spectra.ids, grades)))
    return {
        "plain": nird.calibrate(spectra, references),
        "selected": nird.calibrate(spectra, references, preprocess=["snv", "savgol:5:2:1"], select="cars"),
        "imported": nird.import_model(
            pipeline, x=spectra.x, properties="protein", calibration=spectra, references=references
        ),
        "class": nird.calibrate_classes(spectra, nird.read_references("grades.csv"), method="tlu", cross_terms=2),
    }


def make_artifacts(master, slave, references):
    nird.write_spectra(master.take(UNSEEN), "master.csv")
    nird.write_spectra(slave.take(UNSEEN), "slave.csv")
    made = models(master.take(CALIBRATION), references)
    for name, model in made.items():
        nird.save(model, f"models/{name}.nird")
        record(f"models/{name}.json", nird.predict(model, nird.read_spectra("master.csv"), transfer=None))
    plain, standards = made["plain"], {"master": master.take(STANDARDS), "slave": slave.take(STANDARDS)}
    for name in (method.name for method in nird.Registry().all(nird.TransferMethod)):
        nird.save(transfer := nird.fit_transfer(plain, **standards, method=name, force=True), f"transfers/{name}.nird")
        record(f"transfers/{name}.json", nird.predict(plain, nird.read_spectra("slave.csv"), transfer=transfer))


def make_store(slave, references):
    """Results before and after a correction, which a biased laboratory calls for."""
    config = ["--config", "nird.yaml"]
    Path("nird.yaml").write_text(CONFIG)
    nird.write_spectra(slave.take(ROUTINE), "inbox/routine.csv")
    command("run", "--once", *config)
    values = np.round(references.values["moisture"] + LABORATORY_BIAS, 2)
    lines = [f"{references.ids[each]},{values[each]}\n" for each in ROUTINE]
    Path("laboratory.csv").write_text("sample_id,moisture (%)\n" + "".join(lines))
    command("reference", "import", "laboratory.csv", *config)
    command("correction", "accept", "--instrument", "slave", "--property", "moisture", *config)
    nird.write_spectra(slave.take(CORRECTED), "inbox/corrected.csv")
    command("run", "--once", *config)
    with StoreReader(Path("state")) as store:
        record("state.json", store.results()[0])
    Path("results.csv").unlink()


def hide_folder(folder):
    """The store names files by their whole paths. Put a made-up folder in place of this machine's."""
    with closing(sqlite3.connect("state/nird.sqlite", isolation_level=None)) as store:
        columns = "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'"
        for table, column in store.execute(columns).fetchall():
            for kind in ("text", "blob"):
                moved = f"CAST(replace({column}, ?1, '/lab') AS {kind})"
                where = f"typeof({column}) = '{kind}' AND instr({column}, ?1)"
                store.execute(f"UPDATE {table} SET {column} = {moved} WHERE {where}", [folder])
        store.execute("VACUUM")


def main():
    target = Path(__file__).resolve().with_name(f"{nird.__version__}.zip")
    if target.exists():
        sys.exit(f"{target.name} exists, and a version's fixtures are never made again")
    lab = simulate(samples=UNSEEN.stop)
    slave = coarse(lab.slaves["intake"])
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        make_artifacts(coarse(lab.master), slave, lab.references)
        make_store(slave, lab.references)
        hide_folder(str(Path.cwd()))
        for path in Path().rglob("*"):
            if path.is_file() and folder.encode() in path.read_bytes():
                sys.exit(f"{path} names the folder that it was made in")
        shutil.make_archive(str(target.with_suffix("")), "zip")


if __name__ == "__main__":
    main()
