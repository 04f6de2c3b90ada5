import io
import json
import zipfile

import numpy as np
import pytest

import nird
from nird.artifacts import dumps
from nird.simulation import simulate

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
