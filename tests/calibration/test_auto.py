import json
from dataclasses import replace

import numpy as np
import pytest

import nird
from nird.data.simulation import simulate
from tests.support import ROOT, run, shared, write_spectra

LAB = simulate(samples=50)
MODEL = nird.calibrate(LAB.master, LAB.references)
TEN = LAB.slaves["intake"].select(nird.choose_standards(MODEL, 10))
OFFSET = (ROOT / "docs/examples/offset.py").read_text()


def fit(slave, **options):
    return nird.fit_transfer(MODEL, master=LAB.master, slave=slave, **options)


def with_plugin(folder, body):
    (folder / "mine.py").write_text("import numpy as np\n" + OFFSET.replace('return spectra + fitted["offset"]', body))
    return nird.Registry([folder])


@pytest.fixture(scope="module")
def wheat():
    data = shared("data/wheat")
    split = json.loads((data / "splits.json").read_text())["kennard_stone"]
    master = nird.read_spectra(data / "A1.csv")
    model = nird.calibrate(
        master.select(split["calibration"]), nird.read_references(data / "reference.csv"), components=12
    )
    return model, master, split


def test_standards_are_in_kennard_stone_order(wheat, tmp_path):
    model, _, split = wheat
    nird.save(model, tmp_path / "model")
    assert run("standards", tmp_path / "model", "--count", 20).stdout.split() == split["standards"]
    assert "from 1 to 198" in run("standards", tmp_path / "model", "--count", 199, status=2).stderr


def test_auto_beats_the_best_peer_on_another_makers_instrument():
    data = shared("data/wheat")
    master, slave = nird.read_spectra(data / "A1.csv"), nird.read_spectra(data / "B1.csv")
    references, errors = nird.read_references(data / "reference.csv"), []
    for split in json.loads((data / "splits.json").read_text())["random"]:
        model = nird.calibrate(master.select(split["calibration"]), references, components=12)
        transfer = nird.fit_transfer(model, master=master, slave=slave.select(split["standards"][:10]))
        tested = nird.validate(model, slave.select(split["test"]), references, transfer=transfer)
        errors.append(tested.properties["protein"]["rmsep"])
    assert np.mean(errors) < 0.504
    assert {each.method for each in transfer.trials} == {"none", "ds", "pds", "sbc", "sst", "tcads", "wiener"}


def test_a_users_method_wins_when_it_is_clearly_best(tmp_path):
    registry = with_plugin(tmp_path, "return np.sqrt(spectra)")
    assert fit(replace(LAB.master, y=LAB.master.y**2).take(range(20)), registry=registry).method == "offset"


@pytest.mark.parametrize(
    ("body", "message"),
    [("raise KeyError", "KeyError"), ("return spectra - spectra.mean(axis=0) + 0.3", "alone than in a batch")],
)
def test_auto_goes_on_without_a_faulty_method(tmp_path, body, message):
    transfer = fit(TEN, registry=with_plugin(tmp_path, body))
    assert "offset" not in [each.method for each in transfer.trials]
    assert message in transfer.notes[0]


def test_an_identical_instrument_keeps_the_masters_predictions():
    transfer = fit(LAB.master.take(range(10)))
    change = transfer.apply(MODEL, LAB.master.y).predictions - MODEL.predict(LAB.master.y)
    assert (np.abs(change) < 0.2 * MODEL.errors).all()


def test_a_harmful_transfer_is_refused_unless_forced(wheat, tmp_path):
    model, master, split = wheat
    nird.save(model, tmp_path / "model")
    slave = nird.read_spectra(shared("data/wheat/A3.csv")).select(split["standards"][:10])
    files = [write_spectra(tmp_path / name, each) for name, each in (("m.csv", master), ("s.csv", slave))]
    command = ["transfer", tmp_path / "model", "--master", files[0], "--slave", files[1], "--out", tmp_path / "t"]
    command += ["--method", "pds", "--set", "ridge=0"]
    assert "worse than no transfer" in run(*command, status=1).stderr
    assert not (tmp_path / "t").exists()
    run(*command, "--force")
    results = nird.predict(model, slave, transfer=nird.load_transfer(tmp_path / "t", model))
    assert all(each.status != "ok" and "forced" in each.reasons for each in results)


def test_a_method_that_amplifies_noise_is_refused(tmp_path):
    # Exact on these standards, which have no noise in the channel that it amplifies.
    registry = with_plugin(tmp_path, 'return spectra + fitted["offset"] + 1e5 * (spectra[:, :1] - 0.125)')
    master, slave = LAB.master.y[:10].copy(), TEN.y.copy()
    master[:, 0] = slave[:, 0] = 0.125
    slave = replace(TEN, y=slave)
    master = replace(LAB.master.select(TEN.ids), y=np.c_[master[:, :1], LAB.master.select(TEN.ids).y[:, 1:]])
    with pytest.raises(nird.DataError, match="amplifies noise"):
        nird.fit_transfer(MODEL, master=master, slave=slave, method="offset", registry=registry)


def test_the_real_bad_scan_and_swapped_labels_are_left_out(wheat):
    model, master, split = wheat
    slave = nird.read_spectra(shared("data/wheat/A2.csv")).select(split["standards"])
    ids = list(slave.ids)
    ids[2], ids[7] = ids[7], ids[2]
    transfer = nird.fit_transfer(model, master=master, slave=replace(slave, ids=ids), method="wiener")
    assert set(transfer.excluded) == {"20140190", ids[2], ids[7]}
    assert ids[7] in transfer.excluded[ids[2]]
    clean = nird.fit_transfer(model, master=master, slave=slave.select(transfer.standards), method="wiener")
    np.testing.assert_array_equal(transfer.fitted["gain"], clean.fitted["gain"])


def test_two_scans_with_the_same_fault_do_not_hide_each_other():
    y = TEN.y.copy()
    y[[1, 4]] = 10 ** -y[[1, 4]]
    assert set(fit(replace(TEN, y=y), method="ds").excluded) == {TEN.ids[1], TEN.ids[4]}


def test_more_than_a_fifth_faulty_is_refused():
    with pytest.raises(nird.DataError, match="more than a fifth"):
        fit(replace(TEN, ids=[*TEN.ids[1:4], TEN.ids[0], *TEN.ids[4:]]))


def test_replicates_are_averaged_into_one_standard():
    noise = np.random.default_rng(0).normal(0, 1e-4, TEN.y.shape)
    twice = nird.Spectra(TEN.x, np.vstack([TEN.y + noise, TEN.y - noise]), TEN.ids * 2)
    once, averaged = (fit(each, method="ds") for each in (TEN, twice))
    assert averaged.standards == once.standards
    np.testing.assert_allclose(averaged.trials[-1].errors, once.trials[-1].errors)


def test_reference_values_reveal_a_bias_of_the_model():
    higher = nird.References({"protein": LAB.references.values["protein"] + 1}, LAB.references.ids)
    plain, informed = (
        fit(TEN, method="wiener", reference=each).apply(MODEL, TEN.y).predictions for each in (None, higher)
    )
    assert (informed - plain).mean(axis=0) == pytest.approx([0, 1], abs=0.15)


def test_wiener_equals_its_formula():
    transfer = fit(TEN, method="wiener")
    differences = LAB.master.select(TEN.ids).y - TEN.y
    Sm, parts, c = (
        np.cov(MODEL.calibration.T),
        nird.difference_covariance(differences),
        MODEL.calibration.mean(axis=0),
    )
    Sd = parts.rows.T @ parts.rows + np.diag(parts.floor + 0.01 * MODEL.tolerated_variation.floor)
    new = LAB.slaves["intake"].y
    expected = c + (new + differences.mean(axis=0) - c) @ np.linalg.solve(Sm + Sd, Sm)
    np.testing.assert_allclose(transfer.apply(MODEL, new).spectra, expected, atol=1e-8)
