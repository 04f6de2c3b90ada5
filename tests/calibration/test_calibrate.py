import json
from dataclasses import replace

import numpy as np
import pytest

import nird
from nird.data.simulation import simulate
from tests.support import run, shared

LAB = simulate(samples=30)
PROTEIN = LAB.references.values["protein"]


def references(values=PROTEIN, ids=LAB.master.ids):
    return nird.References({"protein": values}, ids)


def coefficients(spectra, given):
    return nird.calibrate(spectra, given, components=3).properties[0].coefficients


def test_rows_join_by_id_not_by_position():
    backwards = references(PROTEIN[::-1], [each.upper() for each in LAB.master.ids[::-1]])
    np.testing.assert_array_equal(coefficients(LAB.master, backwards), coefficients(LAB.master, references()))


def test_a_missing_value_drops_the_sample_for_that_property_only():
    values = {**LAB.references.values, "protein": np.r_[np.nan, PROTEIN[1:]]}
    summary = nird.calibrate(LAB.master, nird.References(values, LAB.master.ids)).summary()
    assert [each["n"] for each in summary["properties"].values()] == [30, 29]
    assert summary["notes"][0] == "1 spectrum has no reference value for protein: sim001"


def test_tables_without_ids_pair_only_when_their_lengths_match():
    bare = nird.Spectra(LAB.master.x, LAB.master.y)
    assert "row by row" in nird.calibrate(bare, references(ids=())).notes[0]
    with pytest.raises(nird.DataError, match="cannot be paired"):
        nird.calibrate(bare, references(PROTEIN[1:], ()))


def test_row_numbers_never_pair_with_ids_that_only_partly_look_like_them():
    with pytest.raises(nird.DataError, match="have none"):
        nird.calibrate(nird.Spectra(LAB.master.x, LAB.master.y), references(ids=range(11, 41)))


def test_the_scale_of_a_property_does_not_change_its_factors():
    large, small = (nird.calibrate(LAB.master, references(PROTEIN * scale)).properties[0] for scale in (1, 1e-7))
    assert small.components == large.components
    assert small.rmsecv == pytest.approx(large.rmsecv * 1e-7)


def test_only_the_ranges_must_be_covered():
    model = nird.calibrate(LAB.master, references(), ranges=[(1400, 1600), (2200, 2000)], preprocess=["d1", "snv"])
    assert model.properties[0].preprocessing.ranges == [(1400, 1600), (2000, 2200)]
    inside = (LAB.master.x >= 1400) & (LAB.master.x <= 2200)
    cut = replace(LAB.master, x=LAB.master.x[inside], y=LAB.master.y[:, inside])
    estimates = [each.estimate for each in nird.predict(model, cut, transfer=None)]
    np.testing.assert_allclose(estimates, model.properties[0].fitted)


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (references(PROTEIN[:3], LAB.master.ids[:3]), {}, "at least 4 samples"),
        (references(np.ones(30)), {}, "every reference value is 1"),
        (references(), {"components": 29}, "from 1 to 28"),
        (references(), {"properties": ["protien"]}, 'did you mean "protein"'),
        (references(), {"ranges": [(100, 200)]}, "holds 0 points"),
        (references(ids=["sim001"] * 30), {}, "more than one protein value"),
        (references(ids=[f"x{number}" for number in range(30)]), {}, "no sample ID in common"),
    ],
)
def test_bad_input_is_explained(given, options, message):
    with pytest.raises(nird.NirdError, match=message):
        nird.calibrate(LAB.master, given, **options)


@pytest.mark.parametrize("flag", ["optimize", "remove_outliers"])
@pytest.mark.parametrize("value", ["no", 0, 1, None, [False]])
def test_a_flag_takes_only_a_bool(flag, value):
    with pytest.raises(nird.UsageError, match=f"calibrate: {flag} must be True or False, not"):
        nird.calibrate(LAB.master, references(), **{flag: value})


def test_force_takes_only_a_bool():
    model = nird.calibrate(LAB.master, references())
    with pytest.raises(nird.UsageError, match="fit_transfer: force must be True or False, not 'no'"):
        nird.fit_transfer(model, master=LAB.master, slave=LAB.slaves["intake"], force="no")


@pytest.mark.parametrize("flag", [np.False_, np.True_])
def test_a_numpy_bool_is_a_flag(flag):
    model = nird.calibrate(LAB.master, references(), preprocess=["snv"], optimize=flag)
    assert (model.properties[0].search is not None) == flag


@pytest.mark.parametrize("build", [nird.calibrate, nird.calibrate_classes])
def test_a_negative_seed_is_refused(build):
    with pytest.raises(nird.UsageError, match="seed must be 0 or more; got -1"):
        build(LAB.master, references(), seed=-1)


def test_class_models_explain_a_missing_column_and_an_option_that_is_no_number():
    with pytest.raises(nird.DataError, match="no column of class labels"):
        nird.calibrate_classes(LAB.master, references(), group="protein")
    with pytest.raises(nird.UsageError, match="logistic option C must be a number"):
        nird.calibrate_classes(LAB.master, references(), method="logistic", options={"C": None})


def test_the_command_models_every_numeric_column(tmp_path):
    corn = shared("data/corn")
    done = run("calibrate", corn / "m5.csv", "--reference", corn / "reference.csv", "--out", tmp_path / "m", "--json")
    properties = json.loads(done.stdout)["properties"]
    assert list(properties) == ["moisture", "oil", "protein", "starch"]
    assert all(each["r2"] > 0.85 and each["rmsec"] < each["rmsecv"] for each in properties.values())
