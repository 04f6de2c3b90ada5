"""Every public vendor file: whole, renamed, cut, zero-filled and mutated."""

import json
import random
from contextlib import suppress
from datetime import datetime
from functools import cache

import numpy as np
import pytest

import nird
from nird.files.content import read_source
from nird.testing.readers import damaged_places, same_spectra
from tests.support import SHARED, shared

LISTING = SHARED / "formats/expected.json"
CASES = json.loads(LISTING.read_text()) if LISTING.exists() else []
REGISTRY = nird.Registry()
TABLES = {"dpt", "pe_csv", "wide_csv", "xy_txt"}
# Text that states no number of points or of rows.
UNCOUNTED = TABLES | {"avantes_txt", "micronir_csv", "neospectra", "ocean_txt", "proximate_tsv", "scio_csv", "sig"}

pytestmark = pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])


@cache
def content(file):
    return shared(f"formats/{file}").read_bytes()


def read(case, data=None, name=None):
    settings = nird.ReadSettings(block=case.get("variable"))
    return read_source(nird.Source(name or case["file"], data or content(case["file"]), settings), REGISTRY)


def attempt(case, data=None):
    with suppress(nird.DataError):
        return read(case, data)


def test_values(case):
    if case["x_unit"] == "other" and attempt(case) is None:
        return
    spectra = read(case)
    assert spectra.format == ("table" if case["format"] in TABLES else case["format"])
    assert spectra.y.shape == (case["n_spectra"], case["n_points"])
    y = spectra.y[0]
    assert [spectra.x[0], spectra.x[-1]] == pytest.approx([case["x_first"], case["x_last"]], rel=1e-7)
    wanted = [np.nan if case[key] is None else case[key] for key in ("y_first", "y_last", "y_mean")]
    assert [y[0], y[-1], np.nanmean(y)] == pytest.approx(wanted, rel=1e-6, nan_ok=True)
    assert np.isnan(y).sum() == case.get("n_nan", 0)
    assert spectra.x_unit == ("unknown" if case["x_unit_from"] == "inferred from the range" else case["x_unit"])
    assert spectra.y_kind == case["y_kind"]


def test_sample_id_and_time(case):
    if case["x_unit"] == "other" and attempt(case) is None:
        return
    spectra = read(case)
    if "sample_id" in case:
        assert spectra.ids[0] == case["sample_id"]
    if "acquired_at" in case:
        assert spectra.scans[0].measured_at == datetime.fromisoformat(case["acquired_at"])


def test_content_alone_picks_one_reader(case):
    renamed = case["file"] + (".csv" if case["format"] == "spc" else ".spc")
    for name in (case["file"], renamed):
        source = nird.Source(name, content(case["file"]))
        claiming = [each.name for each in REGISTRY.readers if not each.generic and each.recognises(source)]
        assert claiming == ([] if case["format"] in TABLES else [case["format"]])
    if whole := attempt(case):
        assert same_spectra(read(case, name=renamed), whole)


def test_a_damaged_copy_is_refused_or_intact(case):
    data, whole = content(case["file"]), attempt(case)
    places = damaged_places(data, 4 if len(data) > 300_000 else 12)
    if case["format"] not in UNCOUNTED:
        places += [data.find(b"\n", at) + 1 or at for at in places[-3:]]
    half = len(data) // 2
    copies = {f"cut at {at}": data[:at] for at in places} | {"zero-filled": data[:half].ljust(len(data), b"\0")}
    found = {what: attempt(case, copy) for what, copy in copies.items()}
    assert [what for what, each in found.items() if each and not (whole and same_spectra(each, whole))] == []


def test_a_mutated_copy_gives_spectra_or_a_data_error(case):
    data, rng = content(case["file"]), random.Random(case["file"])
    for _ in range(3 if len(data) > 300_000 else 15):
        copy = bytearray(data)
        for _ in range(rng.randint(1, 4)):
            # Headers decide the most, so small offsets are as likely as large ones.
            at = int(len(data) ** rng.random()) - 1
            patch = rng.choice([b"\xff\xff\xff\x7f", b"\xff" * 4, bytes(4), b"9999", b"\n", rng.randbytes(1)])
            copy[at : at + len(patch)] = patch
        spectra = attempt(case, bytes(copy))
        assert spectra is None or spectra.y.shape == (len(spectra.ids), len(spectra.x))
