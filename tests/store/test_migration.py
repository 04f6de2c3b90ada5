"""The store that 0.1.0 wrote, before, during and after its upgrade."""

import fcntl
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from nird import DataError
from nird.data.findings import CAUSES
from nird.store import Ledger, Store, StoreReader
from nird.store.result_search import result_page
from nird.store.schema import SCHEMA
from nird.store.schema_1_findings import findings_in
from tests.support import ROOT

# Opens the store as the daemon does, and is killed before the given statement.
KILLED_UPGRADE = """
import itertools, os, pathlib, sqlite3, sys
from nird.store import Store

statements = itertools.count()
connect = sqlite3.connect

def traced(*arguments, **options):
    connection = connect(*arguments, **options)
    connection.set_trace_callback(lambda _: next(statements) == int(sys.argv[2]) and os.kill(os.getpid(), 9))
    return connection

sqlite3.connect = traced
Store(pathlib.Path(sys.argv[1]))
"""


@pytest.fixture
def state(tmp_path):
    shutil.unpack_archive(ROOT / "tests/stored/0.1.0.zip", tmp_path)
    return tmp_path / "state"


def dump(state):
    with closing(sqlite3.connect(state / "nird.sqlite")) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0], list(connection.iterdump())


def definitions(state):
    with StoreReader(state) as store:
        return sorted(store.query("SELECT name, sql FROM sqlite_schema"))


def test_an_upgrade_changes_no_row_and_gives_the_tables_of_a_new_store(state, tmp_path):
    with StoreReader(state) as old:
        tables = set(old.query_column("SELECT name FROM sqlite_schema WHERE type = 'table'")) - {
            "faults",
            "check_states",
        }
        before = {table: old.query(f"SELECT * FROM {table}") for table in tables}
        faults = old.query("SELECT measurement, reason FROM faults")
        results = result_page(old)
        assert old.schema == 1
    with Store(state) as new:
        assert new.schema == SCHEMA
        assert result_page(new) == results
        for table, rows in before.items():
            after = new.query(f"SELECT * FROM {table}")
            assert [row[: len(old_row)] for row, old_row in zip(after, rows, strict=True)] == rows
        assert faults
        for measurement, reason in faults:
            reasons = new.query_column("SELECT reasons FROM results WHERE measurement = ?", measurement)
            assert all(reason in each for each in reasons or [""])
    Store(tmp_path / "new").close()
    assert definitions(state) == definitions(tmp_path / "new")


def test_a_kill_at_any_statement_leaves_the_old_store_or_the_new(state, tmp_path):
    old = dump(state)
    shutil.copytree(state, tmp_path / "unbroken")
    Store(tmp_path / "unbroken").close()
    new = dump(tmp_path / "unbroken")
    left = []
    for statement in range(100):
        copy = shutil.copytree(state, tmp_path / str(statement))
        process = subprocess.run([sys.executable, "-c", KILLED_UPGRADE, copy, str(statement)], check=False)
        if process.returncode == 0:
            break
        assert process.returncode == -signal.SIGKILL
        left.append([old, new].index(dump(copy)))
        Store(copy).close()
        assert dump(copy) == new
    assert left.count(0) > 8
    assert left[-1] == 1


def test_a_command_upgrades_the_store_unless_an_older_daemon_holds_it(state):
    old = dump(state)
    with (state / "daemon.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(DataError, match="restart the daemon"):
            Ledger(state)
    assert dump(state) == old
    with Ledger(state) as ledger:
        assert ledger.schema == SCHEMA
        Store(state).close()


def test_every_old_row_has_a_finding_for_each_of_its_sentences(state):
    with StoreReader(state) as store:
        results, _ = result_page(store)
    for result in results:
        findings = findings_in(result.reasons, result.status)
        assert "; ".join(finding.sentence for finding in findings) == result.reasons
        assert set(result.codes.split()) == {finding.code for finding in findings} <= set(CAUSES)
    assert len({result.codes for result in results}) > 5


@pytest.mark.parametrize(
    "sentences",
    [
        {
            "unusual_spectrum": "the spectrum is unlike this instrument's standards, most at 1104 (input_q 4, limit 3)",
            "forced_transfer": "the transfer was forced despite its checks",
            "high_q": "the model does not explain the spectrum (Q 1e-05, limit 2e-06)",
            "high_gh": "far from the centre of the calibration (GH 4.1, limit 3)",
            "high_nh": "far from every calibration sample (NH 2, limit 1.2)",
            "out_of_range": "outside the calibrated range, -1 to 9.5",
            "wrong_serial": 'the file is from serial number "a; b", not "c"',
            "predates_transfer": "measured before the transfer was fitted",
            "repeated_values": 'the same values as sample "x; the spectrum is a flat line; y" of 2026-03-01T08:00:'
            "00.000+01:00: a stuck export or a copy",
            "replaces_result": "it replaces the result that this file gave before it was complete",
            "check_failed": 'the check sample "C; 1" of 2026-03-01T08:00:00.000+01:00 failed: a; b is 3, not 2 +/- 0.1',
            "check_overdue": "the check sample is overdue: none was scanned for over 24 h",
        },
        {
            "missing_values": "the spectrum has missing or impossible values",
            "wrong_material": 'the material must be "corn", but it was not identified (the spectrum is unlike every'
            " class (Q 9, limit 5); no class is clearly the best: the scores lie in the dead zone)",
            "check_failed": 'the check sample "C" of 2026-03-01T08:00:00.000+01:00 failed: oil is invalid',
        },
        {
            "not_preprocessed": "the spectrum cannot be preprocessed",
            "unlike_every_class": "the spectrum is unlike every class (Q 9, limit 5)",
            "no_clear_class": "no class is clearly the best: the scores lie in the dead zone",
            "wrong_material": 'the material must be "corn", but it was identified as "soy; roasted"',
        },
        {
            "replicates_mixed": "the model, transfer or correction changed between the replicates",
            "replicates_disagree": "the replicates disagree by 0.5, over 0.3",
            "replicates_left_out": "invalid replicates were left out: 1 of 3",
            "replicates_missing": "only 3 of 4 replicates arrived",
            "no_calibration_set": "the model has no calibration spectra, so there is no interval and the Q, GH, NH and"
            " range checks could not run",
        },
        {"replicates_invalid": "every replicate is invalid: the spectrum is a flat line; the replicates disagree"},
    ],
)
def test_the_sentences_of_schema_1_are_told_apart(sentences):
    findings = findings_in("; ".join(sentences.values()), "invalid")
    assert [(finding.code, finding.sentence) for finding in findings] == list(sentences.items())
