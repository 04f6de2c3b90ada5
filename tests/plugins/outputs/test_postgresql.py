import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from nird import DataError, UsageError
from nird.data.results import PRODUCTION
from nird.plugins.outputs.postgresql_table import column_types
from nird.store import StoreReader
from nird.store.result_search import ResultFilter, result_page
from nird.testing import check_output
from tests.bench import until
from tests.support import ROOT

from .servers import PASSWORD


def test_conformance_over_a_unix_socket(postgresql, output):
    options = postgresql.options() | {"host": str(postgresql.folder), "password_from": None}
    report = check_output(lambda: output(options), lambda: [row["result_id"] for row in postgresql.received()])
    assert not report.failed


def test_sites_that_start_together_share_one_table(postgresql, output, results):
    sites = [output(postgresql.options(), site=f"site {number}") for number in range(6)]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda site: (site.write(results[:20]), site.write(results[10:])), sites))
    rows = postgresql.received()
    for site in sites:
        found = [(row["result_id"], row["estimate"]) for row in rows if row["site"] == site.site]
        assert found == [(result.result_id, result.estimate) for result in results]


def test_a_site_must_be_given(output):
    with pytest.raises(UsageError, match="needs the option site"):
        output({"type": "postgresql", "database": "lab"})


def test_odd_names_and_values(postgresql, output, results):
    text, time = "'); DROP %s \\u0000 \\ ü" + os.urandom(9000).hex(), "2026-03-01T08:00:00.000+20:00"
    odd = [
        results[0]._replace(sample_id="a\0b", value="durum", estimate="durum", measured_at=time),
        results[1]._replace(sample_id=text, value=12.5),
    ]
    output(postgresql.options(), schema="public", table='My "odd"; %s.table').write(odd)
    label, number = postgresql.received('"My ""odd""; %s.table"')
    assert (label["sample_id"], label["value"], label["value_label"]) == ("a\ufffdb", None, "durum")
    assert label["measured_at"] == datetime.fromisoformat(time)
    assert (number["sample_id"], number["value"], number["value_label"]) == (text, 12.5, None)


def test_tables_of_other_versions(postgresql, output, results):
    owner = output(postgresql.options())
    owner.write(results[:1])
    postgresql.sql(
        "ALTER TABLE nird_results ADD later text, DROP gh;"
        f"CREATE ROLE guest LOGIN PASSWORD '{PASSWORD}'; GRANT SELECT, INSERT ON nird_results TO guest"
    )
    output(postgresql.options(), user="guest").write(results[1:2])
    owner.write(results[2:3])
    assert [row["gh"] for row in postgresql.received()] == [None, None, results[2].gh]


def test_a_foreign_table_is_left_alone(postgresql, output, results):
    postgresql.sql("CREATE TABLE nird_results (sequence int); ALTER TABLE nird_results OWNER TO lab")
    with pytest.raises(DataError, match="not nird's"):
        output(postgresql.options()).write(results)


def test_a_server_that_freezes_inside_the_transaction(postgresql, output, results):
    made = output(postgresql.options(), timeout_seconds=2)
    made.write(results[:1])
    with ThreadPoolExecutor(1) as pool, postgresql.connect() as holder:
        holder.execute("LOCK nird_results")
        writing = pool.submit(made.write, results)
        backend = until(lambda: postgresql.sql("SELECT pid FROM pg_locks WHERE NOT granted"))[0]["pid"]
        os.kill(backend, signal.SIGSTOP)
        try:
            assert "did not answer" in str(writing.exception(30))
        finally:
            os.kill(backend, signal.SIGCONT)
    made.write(results)
    assert [row["result_id"] for row in postgresql.received()] == [result.result_id for result in results]


@pytest.mark.parametrize("is_owner", [True, False])
def test_a_table_begun_by_the_first_release_goes_on(postgresql, output, tmp_path, is_owner):
    shutil.unpack_archive(ROOT / "tests/stored/0.1.0.zip", tmp_path)
    postgresql.sql((tmp_path / "recorded/postgresql.sql").read_text())
    if not is_owner:
        postgresql.sql("ALTER TABLE nird_results OWNER TO admin; GRANT SELECT, INSERT ON nird_results TO lab")
    before = postgresql.received()
    with StoreReader(tmp_path / "state") as store:
        results, _ = result_page(store, ResultFilter(kinds=PRODUCTION))
    output(postgresql.options()).write(results)

    rows = postgresql.received()
    assert all(old.items() <= row.items() for old, row in zip(before, rows, strict=False))
    for row, result in zip(rows, results, strict=True):
        assert (row["result_id"], row["reasons"], row["revision"]) == (
            result.result_id,
            result.reasons,
            result.revision,
        )
    added = slice(len(before), None)
    assert [row.get("codes") for row in rows[added]] == [each.codes if is_owner else None for each in results[added]]
    assert list(rows[0]) == ["sequence", *column_types()][: None if is_owner else -1]
