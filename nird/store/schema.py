"""The tables. A change is a new entry in MIGRATIONS, and a released entry is never edited.

The store's `user_version` counts the entries applied, and is its schema's number.
"""

import sqlite3

from nird.errors import DataError

FILE_NAME = "nird.sqlite"

# Finds an ID's other spellings. Queries must repeat it exactly to use its indexes.
LOOSE_ID = "ltrim(lower(sample_id), '0')"

MIGRATIONS = (
    f"""
    CREATE TABLE artifacts (fingerprint TEXT PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE recipes (key TEXT PRIMARY KEY, transfer TEXT NOT NULL REFERENCES artifacts);

    -- All that was applied to a source. `settings` and `versions` are JSON; `transfer` is '' for the master.
    CREATE TABLE setups (
        id INTEGER PRIMARY KEY,
        model TEXT NOT NULL REFERENCES artifacts, transfer TEXT NOT NULL,
        settings TEXT NOT NULL, versions TEXT NOT NULL,
        UNIQUE (model, transfer, settings, versions)
    );

    -- A content that gave results. Of a file that only grew, `data` is what follows its parent's content.
    -- Of a file with one spectrum, `seen` is a digest of its ID and of the points that the model takes.
    CREATE TABLE sources (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        path BLOB NOT NULL, modified REAL NOT NULL, size INTEGER NOT NULL, sha256 BLOB NOT NULL,
        parent INTEGER REFERENCES sources, seen BLOB NOT NULL DEFAULT x'', data BLOB NOT NULL
    );

    -- The last that was seen under each name, and the last source stored from it.
    CREATE TABLE files (
        instrument TEXT NOT NULL, path BLOB NOT NULL, signature BLOB NOT NULL,
        state TEXT NOT NULL, reason TEXT NOT NULL, handled REAL NOT NULL, source INTEGER,
        PRIMARY KEY (instrument, path)
    ) WITHOUT ROWID;
    CREATE INDEX files_without_results ON files (instrument, state, handled) WHERE state != 'done';

    -- Never pruned: these rows are why a measurement is processed once. An identity fixes its values, so
    -- one index makes identities unique and finds repeated values.
    CREATE TABLE measurements (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        values_digest BLOB NOT NULL, identity BLOB NOT NULL, instrument TEXT NOT NULL,
        sample_id TEXT NOT NULL, measured_at TEXT NOT NULL,
        source INTEGER NOT NULL, position INTEGER NOT NULL,
        UNIQUE (values_digest, identity)
    );

    -- The latest usable scan under each file name, to know it again in another format.
    CREATE TABLE exports (
        instrument TEXT NOT NULL, stem TEXT NOT NULL, variant TEXT NOT NULL, sketch BLOB NOT NULL,
        PRIMARY KEY (instrument, stem, variant)
    ) WITHOUT ROWID;

    CREATE TABLE results (
        sequence INTEGER PRIMARY KEY AUTOINCREMENT,
        measurement INTEGER NOT NULL REFERENCES measurements, setup INTEGER NOT NULL REFERENCES setups,
        result_id TEXT NOT NULL, instrument TEXT NOT NULL, product TEXT NOT NULL, sample_id TEXT NOT NULL,
        property TEXT NOT NULL, unit TEXT NOT NULL, value, estimate, lower, upper,
        status TEXT NOT NULL, reasons TEXT NOT NULL, measured_at TEXT NOT NULL, processed_at TEXT NOT NULL,
        file TEXT NOT NULL, model TEXT NOT NULL, transfer TEXT NOT NULL,
        input_q REAL, t2 REAL, q REAL, gh REAL, nh REAL,
        spec_lower REAL, spec_upper REAL, in_spec TEXT NOT NULL,
        kind TEXT NOT NULL, correction TEXT NOT NULL, revision INTEGER NOT NULL
    );
    CREATE INDEX results_by_sample ON results (sample_id);
    CREATE INDEX results_by_instrument ON results (instrument);
    CREATE INDEX results_by_loose_id ON results ({LOOSE_ID});
    CREATE INDEX results_by_series ON results (instrument, product, property);
    CREATE INDEX revisions ON results (measurement, property, revision) WHERE revision > 0;
    CREATE INDEX results_by_id ON results (result_id);
    CREATE INDEX results_of_checks ON results (instrument, product, sample_id) WHERE kind = 'check';
    CREATE INDEX latest_checks ON results (instrument) WHERE kind = 'check';

    -- Where the judging of an instrument's check scans had got to, as JSON. Only a cache: any row may be deleted.
    CREATE TABLE check_states (instrument TEXT PRIMARY KEY, state TEXT NOT NULL);

    -- What the daemon knew against a measurement and its spectrum does not show. A replay repeats these.
    CREATE TABLE faults (measurement INTEGER NOT NULL, status TEXT NOT NULL, reason TEXT NOT NULL);
    CREATE INDEX faults_by_measurement ON faults (measurement);

    -- Scans that are averaged. A set is known by its first scan. Its `average` is a row in measurements that
    -- points at that scan's source, or NULL while the set waits for more. Times are seconds since 1970.
    CREATE TABLE replicates (
        measurement INTEGER PRIMARY KEY, first INTEGER NOT NULL, average INTEGER,
        instrument TEXT NOT NULL, product TEXT NOT NULL, sample_id TEXT NOT NULL,
        wanted INTEGER NOT NULL, measured REAL NOT NULL, stored REAL NOT NULL
    );
    CREATE INDEX replicates_by_average ON replicates (average, instrument, sample_id);

    -- Laboratory values. A corrected one stays, with `current` 0. `value` is NULL for text such as "<0.1".
    CREATE TABLE reference_values (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        sample_id TEXT NOT NULL, product TEXT NOT NULL, property TEXT NOT NULL, value REAL, text TEXT NOT NULL,
        imported_at TEXT NOT NULL, file TEXT NOT NULL, current INTEGER NOT NULL,
        unit TEXT NOT NULL DEFAULT '', sampled_on TEXT NOT NULL DEFAULT ''
    );
    CREATE UNIQUE INDEX current_references ON reference_values (sample_id, product, property, sampled_on) WHERE current;
    CREATE INDEX references_by_loose_id ON reference_values ({LOOSE_ID});

    -- Where a chart finds its newest values, however many others came since. The join itself is made when read.
    CREATE TABLE charted_references (
        instrument TEXT, product TEXT, property TEXT, measured REAL, reference INTEGER,
        PRIMARY KEY (instrument, product, property, measured, reference)
    ) WITHOUT ROWID;

    -- corrected = slope * uncorrected + bias. The latest for a model and transfer holds; `transfer` is as in results.
    CREATE TABLE corrections (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        instrument TEXT NOT NULL, product TEXT NOT NULL, property TEXT NOT NULL,
        model TEXT NOT NULL, transfer TEXT NOT NULL,
        slope REAL NOT NULL, bias REAL NOT NULL, accepted_at TEXT NOT NULL, note TEXT NOT NULL
    );

    -- Such as a lamp change. Each starts a new period in the instrument's charts.
    CREATE TABLE events (
        id INTEGER PRIMARY KEY AUTOINCREMENT, instrument TEXT NOT NULL, at TEXT NOT NULL, text TEXT NOT NULL
    );

    -- The sequence number of the last result that each output has delivered.
    CREATE TABLE outputs (name TEXT PRIMARY KEY, position INTEGER NOT NULL);
    -- Those of the configuration that ran last.
    CREATE TABLE active_outputs (name TEXT PRIMARY KEY);

    -- A digest of all that decided which of an instrument's files were rejected.
    CREATE TABLE instruments (name TEXT PRIMARY KEY, settings TEXT NOT NULL);

    -- Outputs whose files were searched for results that the store has yet to deliver, and those results.
    -- A backup has no reconciled outputs, so that the search is made again after a restore.
    CREATE TABLE reconciled_outputs (name TEXT PRIMARY KEY);
    CREATE TABLE delivered_ahead (output TEXT, result_id TEXT, PRIMARY KEY (output, result_id)) WITHOUT ROWID;
    """,
    """
    -- `findings` is JSON: a list of [code, level, sentence]. Rows from schema 1 keep both columns empty.
    ALTER TABLE results ADD codes TEXT NOT NULL DEFAULT '';
    ALTER TABLE results ADD findings TEXT NOT NULL DEFAULT '';
    -- Each of its rows stands in the reasons of the measurement's results too.
    DROP TABLE faults;
    -- That of the interval, where a doubt has taken the interval away.
    ALTER TABLE results ADD half_width REAL;

    -- The setups that each instrument's daemon applies. `transfer` is as in results.
    CREATE TABLE setups_in_use (
        instrument TEXT NOT NULL, product TEXT NOT NULL, model TEXT NOT NULL, transfer TEXT NOT NULL,
        after_sequence INTEGER NOT NULL,
        PRIMARY KEY (instrument, product, model, transfer)
    ) WITHOUT ROWID;

    -- The state of trust, and its history. The columns are explained in store/doubts.py.
    CREATE TABLE doubts (
        id INTEGER PRIMARY KEY AUTOINCREMENT, code TEXT NOT NULL,
        instrument TEXT NOT NULL, product TEXT NOT NULL, property TEXT NOT NULL,
        model TEXT NOT NULL, transfer TEXT NOT NULL, correction TEXT NOT NULL,
        since TEXT NOT NULL, first_scan INTEGER, bias REAL, half_width REAL, unit TEXT NOT NULL, facts TEXT NOT NULL,
        ending TEXT NOT NULL, until REAL, end_scan INTEGER, ended_by INTEGER
    );
    CREATE INDEX doubts_by_instrument ON doubts (instrument);

    -- The last run of scans under each setup in use, on the model's axis, as float32.
    CREATE TABLE watched_scans (
        measurement INTEGER NOT NULL, measured_at TEXT NOT NULL,
        instrument TEXT NOT NULL, product TEXT NOT NULL, model TEXT NOT NULL, transfer TEXT NOT NULL,
        spectrum BLOB NOT NULL
    );
    CREATE INDEX watched_scans_by_setup ON watched_scans (instrument, product, model, transfer, measurement);

    -- States of an instrument that are known to be right. The columns are explained in store/baselines.py.
    CREATE TABLE baselines (
        id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL,
        instrument TEXT NOT NULL, product TEXT NOT NULL, property TEXT NOT NULL,
        model TEXT NOT NULL, transfer TEXT NOT NULL, correction TEXT NOT NULL,
        at TEXT NOT NULL, note TEXT NOT NULL, after_scan INTEGER NOT NULL, after_time REAL NOT NULL,
        scans INTEGER NOT NULL, spectrum BLOB NOT NULL
    );
    CREATE INDEX baselines_by_instrument ON baselines (instrument);

    -- The accepted correction that this one was worked out again from, and the scans behind an accepted one.
    ALTER TABLE corrections ADD origin INTEGER;
    CREATE TABLE correction_scans (
        correction INTEGER NOT NULL, measurement INTEGER NOT NULL, PRIMARY KEY (correction, measurement)
    ) WITHOUT ROWID;

    -- How much higher a check sample reads under one model, transfer and correction than under an earlier.
    CREATE TABLE check_offsets (
        instrument TEXT NOT NULL, product TEXT NOT NULL, sample TEXT NOT NULL, property TEXT NOT NULL,
        earlier TEXT NOT NULL, later TEXT NOT NULL, amount REAL NOT NULL,
        PRIMARY KEY (instrument, product, sample, property, earlier, later)
    ) WITHOUT ROWID;
    DELETE FROM check_states;
    """,
)
SCHEMA = len(MIGRATIONS)


def schema_of(connection: sqlite3.Connection) -> int:
    """The number of a store's schema, or 0 if it has no tables yet. Raises `DataError` for a later release's."""
    schema: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if schema > SCHEMA:
        raise DataError(f"it was written by a newer nird (schema {schema}, not {SCHEMA}); upgrade")
    return schema


def migrate(connection: sqlite3.Connection) -> None:
    """Bring the tables up to date in one transaction, so that a kill leaves them as they were."""
    steps = "".join(MIGRATIONS[schema_of(connection) :])
    connection.executescript(f"BEGIN IMMEDIATE; {steps} PRAGMA user_version = {SCHEMA}; COMMIT;")
