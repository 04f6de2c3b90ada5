import json
from functools import cache

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.cross_decomposition import PLSRegression

import nird
from nird.chemometrics import cross_terms, threshold_units
from nird.data.simulation import simulate
from tests.support import rows, run, shared, write_spectra

LAB = simulate(samples=90)
PROTEIN = LAB.references.values["protein"]
GRADES = np.array(["feed", "bread", "pasta"])[np.digitize(PROTEIN, [10.3, 11.7])]


def labels(values, ids=LAB.master.ids):
    return nird.References({}, ids, texts={"grade": list(values)})


@cache
def mass_spectra():
    references = nird.read_references(shared("data/mass_spectra/reference.csv"))
    spectra = nird.read_spectra(shared("data/mass_spectra/spectra.csv"))
    sets = np.array(references.texts["set"])
    return *(spectra.take(np.flatnonzero(sets == name)) for name in ("calibrate", "test")), references


def test_the_default_is_near_logistic_regression_on_mass_spectra(tmp_path):
    calibration, test, _ = mass_spectra()
    arguments = [write_spectra(tmp_path / "c.csv", calibration), "--test", write_spectra(tmp_path / "t.csv", test)]
    arguments += ["--reference", shared("data/mass_spectra/reference.csv"), "--out", tmp_path / "m"]
    found = json.loads(run("calibrate", *arguments, "--classify", "--json", "--report", tmp_path / "r.html").stdout)
    for name, anchor in {"has_oxygen": 0.862, "h_gt_14": 0.850, "h_over_c_gt_2": 0.903}.items():
        figures = found["properties"][name]
        assert figures["accuracy_answered"] > figures["accuracy"] > anchor - 0.02
        assert figures["accuracy"] == pytest.approx(np.trace(figures["confusion"]) / len(test))
    assert "Confusion matrix" in (tmp_path / "r.html").read_text()
    assert "logistic" in run("inspect", tmp_path / "m").stdout

    model = nird.load_model(tmp_path / "m")
    with pytest.raises(nird.DataError, match="never resampled"):
        nird.predict(model, nird.Spectra(np.arange(0.5, 221), np.ones(221)), transfer=None)


def test_cross_terms_speed_up_error_correction_for_oxygen():
    calibration, _, references = mass_spectra()
    model = nird.calibrate_classes(
        calibration, references, properties=["has_oxygen"], method="tlu", cross_terms=27, cv=2
    )
    without, with_terms = model.predictors[0].trainings
    assert (without.cross_terms, with_terms.cross_terms) == (0, 27)
    assert without.converged
    assert with_terms.corrections < 0.8 * without.corrections
    assert with_terms.pruned_linear > 0


def test_similarity_is_the_jaccard_index_and_its_clusters_are_found():
    present = mass_spectra()[0].y[:, 14:60] > 0
    expected = np.triu(1 - squareform(pdist(present.T, "jaccard")), 1) * np.outer(*[present.any(axis=0)] * 2)
    np.testing.assert_allclose(cross_terms.similarity(present), expected)
    found = cross_terms.clusters(np.array([[1, 5], [7, 9], [5, 8]]))
    assert [each.tolist() for each in found] == [[1, 5, 8], [7, 9]]


def test_a_cross_term_solves_what_no_line_can():
    random = np.random.default_rng(0)
    y = np.zeros((120, 12))
    y[:, 0], y[:, 1:3] = 100, 50 * random.integers(2, size=(120, 2))
    spectra = nird.Spectra(np.arange(1, 13), y)
    same = nird.References({"same": (y[:, 1] == y[:, 2]) * 1})
    plain, crossed = (nird.calibrate_classes(spectra, same, cross_terms=count).summary() for count in (0, 1))
    assert plain["properties"]["same"]["accuracy"] < 0.85
    assert crossed["properties"]["same"]["accuracy"] == 1
    assert crossed["properties"]["same"]["cross_terms"] == [[2, 3]]


def test_a_peak_in_a_continuous_spectrum_is_the_sharpest_point_of_a_band():
    x = np.arange(500)
    spectrum = x / 500 + np.exp(-(((x - 120) / 15) ** 2)) + 0.5 * np.exp(-(((x - 300) / 15) ** 2))
    assert np.flatnonzero(cross_terms.peaks(spectrum[None], peak_table=False)).tolist() == [120, 300]


def test_error_correction_leaves_every_sample_outside_the_dead_zone():
    X = np.random.default_rng(0).normal(size=(80, 6))
    positive = X[:, 0] + X[:, 1] > 0
    unit, _ = threshold_units.train_and_prune(X, positive)
    assert unit.converged
    assert ((X @ unit.weights + unit.intercept) * np.where(positive, 1, -1) > 1 - 1e-9).all()


def test_classes_that_cannot_be_separated_end_with_a_note():
    twice = nird.Spectra(LAB.master.x, np.vstack([LAB.master.y[:8]] * 2))
    model = nird.calibrate_classes(twice, labels("aaaaaaaabbbbbbbb", ()), method="tlu", cv=2)
    assert any("did not converge" in note for note in model.notes)


def test_plsda_agrees_with_scikit_learn():
    model = nird.calibrate_classes(LAB.master, labels(GRADES), method="plsda", options={"components": 4})
    classifier = model.predictors[0]
    for name, scores in zip(classifier.classes, classifier.scores(LAB.master.y).T, strict=True):
        peer = PLSRegression(4, scale=False).fit(LAB.master.y, np.where(name == GRADES, 1, -1))
        np.testing.assert_allclose(scores, peer.predict(LAB.master.y).ravel(), atol=1e-8)


def test_classes_transfer_decline_and_survive_a_file(tmp_path):
    written = [each.upper() if number % 9 == 0 else each for number, each in enumerate(GRADES)]
    model = nird.calibrate_classes(LAB.master.take(range(60)), labels(written))
    assert model.predictors[0].classes == ("bread", "feed", "pasta")
    slave = LAB.slaves["intake"]
    transfer = nird.fit_transfer(model, master=LAB.master, slave=slave.take(range(15)))
    new = slave.take(range(60, 90))
    before, after = (
        nird.validate(model, new, labels(GRADES), transfer=each).properties["grade"] for each in (None, transfer)
    )
    assert before["declined"] == 1
    assert after["accuracy"] > 0.8
    assert after["declined"] < 0.3

    nird.save(model, tmp_path / "m")
    between = (
        model.calibration[model.predictors[0].labels == 0].mean(axis=0),
        model.calibration[model.predictors[0].labels == 1].mean(axis=0),
    )
    path = np.linspace(*between, 30)
    scans = nird.Spectra(model.x, np.vstack([path, path[0] + 0.05 * np.sin(model.x / 20)]))
    *along, stranger = rows(run("predict", tmp_path / "m", write_spectra(tmp_path / "a.csv", scans)).stdout)
    assert (along[0]["value"], along[-1]["value"]) == ("bread", "feed")
    assert {(row["value"], row["status"]) for row in along if "dead zone" in row["reasons"]} == {("", "invalid")}
    assert (stranger["value"], "unlike every class" in stranger["reasons"]) == ("", True)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (["a"] * 90, {}, "from 2 to 100 classes; got 1"),
        (["a"] * 88 + ["b"] * 2, {}, 'at least 4 samples, and "b" has 2'),
        (GRADES, {"method": "tul"}, 'did you mean "tlu"'),
        (GRADES, {"method": "tlu", "options": {"dead_zone": "wide"}}, "must be a number"),
    ],
)
def test_bad_input_is_explained(values, options, message):
    with pytest.raises(nird.NirdError, match=message):
        nird.calibrate_classes(LAB.master, labels(values), **options)
