"""Add this version's models, transfers, store and outputs as fixtures: `python -m tests.stored.add_version`.

Run it once for each release. The spectra are simulated, and the numbers are recorded as this version gives them.
"""

import shutil
import sqlite3
import sys
import tempfile
from contextlib import chdir, closing
from pathlib import Path

import nird
from tests.stored.artifacts import make_artifacts
from tests.stored.history import make_history

MADE_UP_FOLDER = "/lab"


def hide_folder(folder):
    """Results name files by their whole paths. Put a made-up folder in place of this machine's."""
    with closing(sqlite3.connect("state/nird.sqlite", isolation_level=None)) as store:
        columns = "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table'"
        for table, column in store.execute(columns).fetchall():
            for kind in ("text", "blob"):
                moved = f"CAST(replace({column}, ?1, '{MADE_UP_FOLDER}') AS {kind})"
                where = f"typeof({column}) = '{kind}' AND instr({column}, ?1)"
                store.execute(f"UPDATE {table} SET {column} = {moved} WHERE {where}", [folder])
        store.execute("VACUUM")
    for path in (*Path("recorded").iterdir(), *Path("out").iterdir()):
        path.write_bytes(path.read_bytes().replace(folder.encode(), MADE_UP_FOLDER.encode()))


def main():
    target = Path(__file__).resolve().with_name(f"{nird.__version__}.zip")
    if target.exists():
        sys.exit(f"{target.name} exists, and a version's fixtures are never made again")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        make_artifacts()
        make_history()
        hide_folder(str(Path.cwd()))
        for path in Path().rglob("*"):
            if path.is_file() and folder.encode() in path.read_bytes():
                sys.exit(f"{path} names the folder that it was made in")
        shutil.make_archive(str(target.with_suffix("")), "zip")


if __name__ == "__main__":
    main()
