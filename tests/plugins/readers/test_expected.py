"""Every public vendor file: whole, renamed, cut, zero-filled and mutated."""

import json
import random
import re
import struct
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
# Its subfiles have different axes, so it is read only one block at a time.
REFUSED_FILE = "spc/m_xyxy.spc"
READABLE_CASES = [case for case in CASES if case["file"] != REFUSED_FILE]
REGISTRY = nird.Registry()
TABLES = {"dpt", "pe_csv", "wide_csv", "xy_txt"}
# Text that states no number of points or of rows.
UNCOUNTED = TABLES | {"avantes_txt", "micronir_csv", "neospectra", "ocean_txt", "proximate_tsv", "scio_csv", "sig"}
# A patch has at most four bytes, so it touches at most three 16-bit values.
VALUES_PER_PATCH = 3
LARGE_FILE_BYTES = 300_000


def for_cases(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case["file"])


@cache
def content(file):
    return shared(f"formats/{file}").read_bytes()


def read(case, data=None, name=None):
    if data is None:
        data = content(case["file"])
    settings = nird.ReadSettings(block=case.get("variable"))
    return read_source(nird.Source(name or case["file"], data, settings), REGISTRY)


def read_unless_refused(case, data=None):
    try:
        return read(case, data)
    except nird.DataError:
        return None


@for_cases(READABLE_CASES)
def test_values(case):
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


def test_the_refused_file_asks_for_a_block():
    with pytest.raises(nird.DataError, match="different axes; set block to one of 1 to 512"):
        read({"file": REFUSED_FILE})


@for_cases([case for case in READABLE_CASES if "sample_id" in case])
def test_sample_id(case):
    assert read(case).ids[0] == case["sample_id"]


@for_cases([case for case in READABLE_CASES if "acquired_at" in case])
def test_time(case):
    assert read(case).scans[0].measured_at == datetime.fromisoformat(case["acquired_at"])


@for_cases(CASES)
def test_content_alone_picks_one_reader(case):
    renamed = case["file"] + (".csv" if case["format"] == "spc" else ".spc")
    for name in (case["file"], renamed):
        source = nird.Source(name, content(case["file"]))
        claiming = [reader.name for reader in REGISTRY.readers if not reader.generic and reader.recognises(source)]
        assert claiming == ([] if case["format"] in TABLES else [case["format"]])
    if case["file"] != REFUSED_FILE:
        assert same_spectra(read(case, name=renamed), read(case))


@for_cases(CASES)
def test_a_damaged_copy_is_refused_or_intact(case):
    data = content(case["file"])
    whole = read_unless_refused(case)
    places = damaged_places(data, 4 if len(data) > LARGE_FILE_BYTES else 12)
    if case["format"] not in UNCOUNTED:  # then a cut at a line end shows too
        places += [data.find(b"\n", place) + 1 or place for place in places[-3:]]
    copies = {f"cut at {place}": data[:place] for place in places}
    copies["zero-filled"] = data[: len(data) // 2].ljust(len(data), b"\0")
    for damage, copy in copies.items():
        found = read_unless_refused(case, copy)
        if found is not None:
            assert whole is not None, damage
            assert same_spectra(found, whole), damage


def mutated(data, rng):
    """A copy with a few bytes overwritten, and the offsets that each patch covers."""
    copy = bytearray(data)
    patches = []
    for _ in range(rng.randint(1, 4)):
        # Headers decide the most, so small offsets are as likely as large ones.
        offset = int(len(data) ** rng.random()) - 1
        patch = rng.choice([b"\xff\xff\xff\x7f", b"\xff" * 4, bytes(4), b"9999", b"\n", rng.randbytes(1)])
        copy[offset : offset + len(patch)] = patch
        patches.append(range(offset, offset + len(patch)))
    return bytes(copy), patches


def governing_offsets(case, data):
    """The bytes that say where all the values are or how they are scaled, and that nothing else in a file confirms."""
    format_name = case["format"]
    if format_name == "asd":  # data type, number format and point count
        return {186, 199, 204, 205}
    if format_name == "spc":  # flags, version and exponent, and the exponent of each subfile
        first_subfile = 224 if data[1:2] == b"M" else 512
        subfile_bytes = 32 + 4 * case["n_points"]
        return {0, 1, 2, 3, *range(first_subfile + 1, len(data), subfile_bytes)}
    if format_name == "opus":  # the directory and the scale factors
        directory, _, blocks = struct.unpack_from("<3I", data, 12)
        factors = {offset for factor in re.finditer(rb"(?s)CSF\0.{12}", data) for offset in range(*factor.span())}
        return {*range(directory, directory + 12 * blocks), *factors}
    if format_name == "omnic":  # the offset of the values, in the directory
        entries = range(304, 304 + 16 * data[294], 16)
        return {entry + byte for entry in entries if data[entry] == 3 for byte in range(2, 6)}
    if format_name == "jcamp":
        records = re.finditer(rb"\n##(?:YFACTOR|XYDATA).*\n", data)
        return {offset for record in records for offset in range(*record.span())}
    return set()


def count_changed_values(found, whole, *, may_move):
    """The values that differ in place or, where they may have moved, the values that are new or the points lost."""
    found_y = np.nan_to_num(found.y)
    whole_y = np.nan_to_num(whole.y)
    # A damaged axis may reorder the points, or lose one.
    if not may_move and found_y.shape == whole_y.shape and np.array_equal(found.x, whole.x):
        return np.count_nonzero(found_y != whole_y)
    new_values = np.count_nonzero(~np.isin(found_y, whole_y))
    lost_points = np.count_nonzero(~np.isin(whole_y, found_y).all(axis=0))
    return max(new_values, lost_points)


@for_cases(CASES)
def test_a_mutated_copy_is_refused_or_changes_only_the_values_that_were_hit(case):
    data = content(case["file"])
    whole = read_unless_refused(case)
    governing = governing_offsets(case, data)
    rng = random.Random(case["file"])
    for _ in range(6 if len(data) > LARGE_FILE_BYTES else 30):
        copy, patches = mutated(data, rng)
        found = read_unless_refused(case, copy)  # any error but DataError fails the test
        # Text that has lost its vendor's signature is a plain table, in which every column is a spectrum.
        if found is None or whole is None or found.format != whole.format:
            continue
        if all(governing.isdisjoint(patch) for patch in patches):
            # One patch may split a number and another join two, which shifts those between.
            changed = count_changed_values(found, whole, may_move=len(patches) > 1)
            assert changed <= VALUES_PER_PATCH * len(patches), patches
