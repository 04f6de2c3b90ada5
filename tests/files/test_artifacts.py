import io
import json
import re
import zipfile
from dataclasses import replace
from hashlib import sha256

import numpy as np
import pytest

import nird
from nird.chemometrics.envelope import Envelope
from nird.data.simulation import simulate
from nird.files.artifacts import dumps
from nird.model import file_format
from nird.model.classifier import Classifier
from nird.model.format_types import OneOf, Record, digest
from tests.support import ROOT

LAB = simulate(samples=30)
MODEL = nird.calibrate(LAB.master, LAB.references, preprocess=["msc", "d1"])
TRANSFER = nird.fit_transfer(MODEL, master=LAB.master, slave=LAB.slaves["dispatch"].take(range(8)), method="pds")


def rewritten(data, change):
    buffer = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(buffer, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return buffer.getvalue()


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def test_files_give_the_same_results_as_what_was_saved(tmp_path):
    nird.save(MODEL, tmp_path / "new/model.nird")
    nird.save(TRANSFER, tmp_path / "transfer.nird")
    model = nird.load_model(tmp_path / "new/model.nird")
    transfer = nird.load_transfer(tmp_path / "transfer.nird", model)
    before, after = (
        [each._replace(measured_at="", processed_at="") for each in nird.predict(m, LAB.slaves["dispatch"], transfer=t)]
        for m, t in ((MODEL, TRANSFER), (model, transfer))
    )
    assert after == before
    assert nird.load_model(dumps(model)).fingerprint == MODEL.fingerprint


def test_the_same_calibration_has_the_same_fingerprint():
    assert nird.calibrate(LAB.master, LAB.references, preprocess=["msc", "d1"]).fingerprint == MODEL.fingerprint


def test_a_transfer_is_refused_with_another_model():
    other = nird.calibrate(LAB.master, LAB.references, components=2)
    with pytest.raises(nird.DataError, match="another model"):
        nird.load_transfer(dumps(TRANSFER), other)
    with pytest.raises(nird.DataError, match="another model"):
        nird.predict(other, LAB.master, transfer=TRANSFER)


@pytest.mark.parametrize(
    ("member", "content", "message"),
    [
        ("calibration.npy", npy(MODEL.calibration + 1e-9), "does not match its fingerprint"),
        ("calibration.npy", npy(np.array([print], dtype=object)), "not a nird model file"),
        ("manifest.json", json.dumps({"format_version": 99, "nird_version": "9.0"}), "upgrade nird"),
    ],
    ids=["changed", "pickled", "newer"],
)
def test_an_altered_file_is_refused(member, content, message):
    with pytest.raises(nird.DataError, match=message):
        nird.load_model(rewritten(dumps(MODEL), lambda name, old: content if name == member else old))


def test_a_cut_file_or_the_wrong_kind_is_refused():
    with pytest.raises(nird.DataError, match="cut short"):
        nird.load_model(dumps(MODEL)[:20000])
    with pytest.raises(nird.DataError, match="a transfer, not a model"):
        nird.load_model(dumps(TRANSFER))


def released(name):
    return zipfile.ZipFile(ROOT / "tests/stored/0.1.0.zip").read(name)


def manifest_and_arrays(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        arrays = {name[:-4]: np.load(archive.open(name)) for name in archive.namelist()[1:]}
        return json.loads(archive.read("manifest.json")), arrays


def test_a_file_can_be_checked_and_applied_from_the_manual_alone():
    def documented_digest(tree):
        parts = [
            f"{name} {arrays[name].dtype.str} {arrays[name].shape}".encode() + arrays[name].tobytes()
            for name in sorted(arrays)
        ]
        return sha256(json.dumps(tree, sort_keys=True).encode() + b"".join(parts)).hexdigest()[:16]

    model = nird.calibrate(LAB.master, LAB.references)
    manifest, arrays = manifest_and_arrays(dumps(model))
    assert documented_digest(manifest["content"]) == manifest["fingerprint"] == model.fingerprint
    assert manifest.pop("checksum") == documented_digest(manifest)
    pls = manifest["content"]["predictors"][1]
    predicted = (LAB.master.y - arrays[pls["centre"]]) @ arrays[pls["coefficients"]] + pls["intercept"]
    np.testing.assert_allclose(predicted, model.predict(LAB.master.y)[:, 1])


def keys_of(stored):
    if isinstance(stored, Record):
        return set(stored.fields).union(*map(keys_of, stored.fields.values()))
    if isinstance(stored, OneOf):
        return set(stored.records).union(*map(keys_of, stored.records.values()))
    return keys_of(stored.item) if hasattr(stored, "item") else set()


def test_every_key_is_in_the_manual():
    keys = keys_of(file_format.MODEL) | keys_of(file_format.TRANSFER) | set(manifest_and_arrays(dumps(MODEL))[0])
    assert {"classifier", "pruned_cross", "learned", "checksum"} < keys
    assert keys - set(re.findall(r"`(\w+)`", (ROOT / "docs/file-format.md").read_text())) == set()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("selected", "63bd73a0a242abf9"),
        ("optimized", "50e72b45d48f71ae"),
        ("bare", "01e940b565ed34fe"),
        ("class", "1ae3559dfe811b50"),
    ],
)
def test_the_same_content_is_always_written_alike(name, expected):
    """If this fails, the format has changed: give it a new version and an upgrade."""
    assert digest(nird.load_model(released(f"models/{name}.nird")).document()) == expected


def test_a_file_holds_no_class_name_and_reads_alike_under_other_defaults(monkeypatch):
    envelope = replace(MODEL.envelope, typical_total=1.0, typical_peak=1.0)
    data = dumps(replace(MODEL, envelope=envelope))
    assert not re.search("Model|Envelope|Regression|Preprocessing", json.dumps(manifest_and_arrays(data)[0]))
    monkeypatch.setattr(Envelope.__init__, "__defaults__", (7.0, 7.0))
    assert nird.load_model(data).envelope.typical_total == 1


def test_notes_are_no_part_of_a_fingerprint_but_content_is():
    assert replace(MODEL, notes=("reworded",)).fingerprint == MODEL.fingerprint
    loaded = nird.load_model(released("models/plain.nird"))
    assert replace(loaded, seed=1).fingerprint != loaded.fingerprint


def test_an_edited_fingerprint_is_refused():
    for data in (dumps(MODEL), released("models/plain.nird")):
        fingerprint = nird.load_model(data).fingerprint.encode()
        with pytest.raises(nird.DataError, match="changed or damaged"):
            nird.load_model(rewritten(data, lambda _, old, ours=fingerprint: old.replace(ours, b"0" * 16)))


def test_a_users_subclass_is_not_what_loads():
    class Model(nird.Model):
        pass

    class Transfer(nird.Transfer):
        pass

    for data in (dumps(MODEL), released("models/plain.nird")):
        assert type(nird.load_model(data)) is nird.Model
    assert type(nird.load_transfer(dumps(TRANSFER), MODEL)) is nird.Transfer


@pytest.mark.parametrize("method", ["scores", "distances"])
def test_the_self_test_runs_a_classifier(monkeypatch, method):
    grades = ["high" if value > 11 else "low" for value in LAB.references.values["protein"]]
    data = dumps(nird.calibrate_classes(LAB.master, nird.References({}, LAB.master.ids, texts={"grade": grades})))
    nird.load_model(data)
    right = getattr(Classifier, method)
    monkeypatch.setattr(Classifier, method, lambda self, spectra: 1.01 * right(self, spectra))
    with pytest.raises(nird.DataError, match="no longer predicts"):
        nird.load_model(data)


def test_the_self_test_runs_a_classifier_of_format_1(monkeypatch):
    original = released("models/class.nird")
    saved_again = dumps(nird.load_model(original))
    right = Classifier.scores
    monkeypatch.setattr(Classifier, "scores", lambda self, spectra: -right(self, spectra))
    for data in (original, saved_again):
        with pytest.raises(nird.DataError, match="no longer predicts"):
            nird.load_model(data)


@pytest.mark.parametrize("shape", [(2, 349), (2, 351), (2, 700), (350,), (1, 2, 350)])
def test_unchecked_predictions_refuse_spectra_off_the_axis(shape):
    for predict in (MODEL.predict, lambda spectra: TRANSFER.apply(MODEL, spectra)):
        with pytest.raises(nird.DataError, match=r"shape \(spectra, 350\)"):
            predict(np.random.default_rng(0).random(shape))
