"""One sample under several IDs, on the public data."""

import csv
from dataclasses import replace

import numpy as np
import pytest

import nird
from nird.data.replicates import copies_among, replicates_by_values
from tests.support import run, shared, write_spectra


@pytest.fixture(scope="module")
def cane():
    repeats = [nird.read_spectra(shared(f"data/sugarcane/micronir1700rep{number}.csv")) for number in (1, 2, 3)]
    lab = nird.read_references(shared("data/sugarcane/reference.csv"))
    assert lab.ids == repeats[0].ids
    analysed = np.isfinite(lab.values["TS"])
    return [scans.take(analysed) for scans in repeats], lab.values["TS"][analysed]


def stacked(parts, values, naming):
    """The parts as one table, each under IDs of its own, with their reference values."""
    ids = [naming.format(id=name, n=n + 1, letter="abc"[n]) for n, part in enumerate(parts) for name in part.ids]
    spectra = nird.Spectra(parts[0].x, np.vstack([part.y for part in parts]), ids)
    column = np.tile(values, len(parts))
    return spectra, nird.References({"TS": column}, ids) if naming != "{id}" else nird.References(
        {"TS": values}, parts[0].ids
    )


@pytest.mark.parametrize("naming", ["{id}_{n}", "{id}{letter}", "{id}-{n}", "{id} rep{n}", "{id} ({n})", "S_{id}_r{n}"])
def test_named_replicates_are_validated_like_those_with_one_id(cane, naming):
    model = nird.calibrate(*stacked(*cane, naming))
    expected = nird.calibrate(*stacked(*cane, "{id}"))
    assert model.errors == pytest.approx(expected.errors)
    assert model.envelope.typical_total == pytest.approx(expected.envelope.typical_total)
    assert model.properties[0].limits.nh == pytest.approx(expected.properties[0].limits.nh)
    assert "57 samples have replicates under IDs of their own" in " ".join(model.notes)


@pytest.mark.parametrize("options", [{"optimize": True}, {"select": "cars"}, {"cv": "loo"}])
def test_every_search_keeps_replicates_together(cane, options):
    named, plain = (nird.calibrate(*stacked(*cane, naming), **options) for naming in ("{id}_{n}", "{id}"))
    assert named.errors == pytest.approx(plain.errors)


@pytest.mark.parametrize("decimals", [3, 4, 12])
def test_copies_share_a_fold_and_the_command_says_so(cane, tmp_path, decimals):
    (first, *_), values = cane
    parts = [first, replace(first, y=first.y.round(decimals))]
    spectra, lab = stacked(parts, values, "{letter}{id}")
    (tmp_path / "lab.csv").write_text("id,TS\n" + "\n".join(map("{},{}".format, lab.ids, lab.values["TS"])))
    files = [write_spectra(tmp_path / "cal.csv", spectra), "--reference", tmp_path / "lab.csv"]
    done = run("calibrate", *files, "--out", tmp_path / "model")
    assert "57 samples have the same spectrum under more than one ID (a100 = b100" in done.stderr
    expected = nird.calibrate(*stacked(parts, values, "{id}"))
    assert nird.load_model(tmp_path / "model").errors == pytest.approx(expected.errors, rel=1e-3)


def test_copies_join_their_groups(cane):
    (first, *_), values = cane
    spectra, lab = stacked([first, first], values, "{letter}{id}")
    batches = [f"{name[0]}{int(name[1:]) % 4}" for name in lab.ids]
    model = nird.calibrate(spectra, replace(lab, texts={"batch": batches}), group="batch")
    assert model.properties[0].cv == "4-fold"


def test_tecators_published_duplicates_are_found_and_never_split():
    spectra = nird.read_spectra(shared("data/tecator/spectra.csv"))
    published = {}
    for row in csv.DictReader(shared("data/tecator/sets.csv").read_text().splitlines()):
        published.setdefault(row["group"], []).append(row["sample_id"])
    families = [sorted(family) for family in published.values() if len(family) > 1]
    assert sorted(copies_among(spectra.ids, spectra.y)) == sorted(families)
    calibration, test = nird.split(spectra)
    assert len(calibration) + len(test) == len(spectra)
    assert not [family for family in families if set(family) & set(test.ids) and set(family) & set(calibration.ids)]


def test_split_keeps_named_replicates_together(cane):
    calibration, test = nird.split(stacked(*cane, "{id}_{n}")[0])
    assert (len(calibration), len(test)) == (138, 33)
    assert not {name[:3] for name in calibration.ids} & {name[:3] for name in test.ids}


@pytest.mark.parametrize("size", [80, 10, 2])
def test_names_alone_are_no_evidence(size):
    values = nird.read_references(shared("data/corn/reference.csv")).values["oil"].round(1)[:, None]
    assert replicates_by_values([f"lot{row // size}_{row % size + 1}" for row in range(80)], values) == []


def test_class_models_keep_replicates_together_but_not_whole_classes(cane):
    repeats, values = cane
    grades = np.where(values > np.median(values), "high", "low").tolist()
    spectra, _ = stacked(repeats, values, "{id}_{n}")
    named = nird.calibrate_classes(
        spectra, nird.References({}, spectra.ids, texts={"grade": grades * 3}), method="plsda"
    )
    lab = nird.References({}, repeats[0].ids, texts={"grade": grades})
    plain = nird.calibrate_classes(stacked(repeats, values, "{id}")[0], lab, method="plsda")
    assert named.summary()["properties"] == plain.summary()["properties"]
    assert "share a fold" in named.notes[-1]

    ids = [f"{grade}_{row}" for row, grade in enumerate(grades)]
    assert nird.calibrate_classes(replace(repeats[0], ids=ids), replace(lab, ids=ids), method="plsda").notes == ()


@pytest.mark.parametrize("naming", ["{id}_{n}", "{letter}{id}"])
@pytest.mark.parametrize("with_values", [False, True])
def test_repeated_standards_count_once(naming, with_values):
    corn = shared("data/corn")
    master, slave = (nird.read_spectra(corn / name) for name in ("m5.csv", "mp5.csv"))
    lab = nird.read_references(corn / "reference.csv")
    model = nird.calibrate(master.take(range(10, 80)), nird.References({"TS": lab.values["oil"]}, lab.ids))
    noise = np.random.default_rng(0).normal(0, 1e-5 if "_" in naming else 0, (10, 700))
    tables = []
    for scans in (master.take(range(10)), slave.take(range(10))):
        table, values = stacked([scans, replace(scans, y=scans.y + noise)], lab.values["oil"][:10], naming)
        tables.append(table)
    reference = values if with_values else None
    transfer = nird.fit_transfer(model, master=tables[0], slave=tables[1], method="ds", reference=reference)
    assert len(transfer.standards) == 10
    assert "10 samples have" in transfer.notes[0]


def test_validate_names_replicates_and_rounded_copies_of_calibration_samples(cane):
    spectra, lab = stacked(*cane, "{id}_{n}")
    model = nird.calibrate(spectra.take(range(50)), lab)
    assert nird.validate(model, spectra.take(range(105, 114)), lab, transfer=None).overlap == list(spectra.ids[105:107])
    ids = [f"new{row}" for row in range(9)]
    rounded = nird.Spectra(spectra.x, spectra.y[48:57].round(4), ids)
    values = nird.References({"TS": lab.values["TS"][48:57]}, ids)
    assert nird.validate(model, rounded, values, transfer=None).overlap == ids[:2]
