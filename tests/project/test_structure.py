"""Rules of docs/architecture.md that no import rule can hold."""

import re

import pytest

from tests.support import ROOT

SOURCES = sorted([*(ROOT / "nird").rglob("*.py"), *(ROOT / "plugins").rglob("*.py")])


def files_with(pattern, sources=SOURCES):
    return {str(path.relative_to(ROOT)) for path in sources if re.search(pattern, path.read_text())}


def test_sql_is_in_the_store_alone():
    sql = r"\b(SELECT|INSERT|UPDATE|DELETE|PRAGMA) |\.(query\w*|execute_many)\(|\b(entries_where|placeholders)\("
    users = files_with(sql, [path for path in SOURCES if path.is_relative_to(ROOT / "nird")])
    assert {path.rpartition("/")[0] for path in users} == {"nird/store"}


def test_one_function_gives_a_result_its_verdict():
    assert files_with(r'status ?= ?"(warning|invalid)"') == {"nird/data/results.py"}


def test_there_are_no_back_doors():
    assert (
        files_with(r"object\.__new__|vars\(\w+\)(\[.*\] =|\.update)|__dict__(\[.*\] =|\.update)|__class__ =") == set()
    )


def test_few_modules_lie_loose():
    assert len(list((ROOT / "nird").glob("*.py"))) <= 8


@pytest.mark.parametrize("folder", sorted(path.parent.name for path in (ROOT / "tests").glob("*/__init__.py")))
def test_tests_mirror_the_packages(folder):
    assert (ROOT / "nird" / folder).is_dir() or folder in ("plugins", "project", "scenarios", "stored")
