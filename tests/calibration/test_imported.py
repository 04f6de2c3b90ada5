import numpy as np
import pytest
from chemotools import baseline, derivative, feature_selection, scale, scatter, smooth
from sklearn import preprocessing
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.random_projection import GaussianRandomProjection

import nird
from tests.support import rows, run, shared, write_spectra


@pytest.fixture(scope="module")
def corn():
    master, slave = (nird.read_spectra(shared(f"data/corn/{name}.csv")) for name in ("m5", "mp5"))
    master, slave = (nird.Spectra(each.x[::4], each.y[:, ::4], each.ids) for each in (master, slave))
    references = nird.read_references(shared("data/corn/reference.csv"))
    assert references.ids == master.ids
    return master, slave, references, references.values["protein"]


@pytest.fixture(scope="module")
def bare(corn):
    master, _, _, y = corn
    return nird.import_model(PLSRegression(8).fit(master.y, y), x=master.x, properties="protein")


PIPELINES = [
    [],
    [preprocessing.StandardScaler(copy=False), preprocessing.Normalizer("l1")],
    [
        preprocessing.MinMaxScaler(),
        PCA(12),
        GaussianRandomProjection(10, random_state=0),
        preprocessing.StandardScaler(),
    ],
    [preprocessing.Normalizer("max"), SelectKBest(f_regression, k=40)],
    [feature_selection.RangeCut(20, 150), scatter.StandardNormalVariate()],
    [feature_selection.IndexSelector(np.arange(5, 170, 3))],
    [scatter.MultiplicativeScatterCorrection(), smooth.SavitzkyGolayFilter(9, 2)],
    [baseline.LinearCorrection(), feature_selection.RangeCut(1, 170), scale.NormScaler()],
    [baseline.PolynomialCorrection(2), scale.MinMaxScaler()],
    [smooth.WhittakerSmooth(), scale.PointScaler(30)],
    *(
        [derivative.SavitzkyGolay(11, 2, 1, mode=mode), feature_selection.RangeCut(2, 160), preprocessing.Normalizer()]
        for mode in ("nearest", "mirror", "wrap", "constant", "interp")
    ),
]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("steps", PIPELINES, ids=lambda steps: "-".join(type(each).__name__ for each in steps))
def test_a_stored_import_predicts_as_its_pipeline_does(corn, tmp_path, steps, order):
    master, slave, _, y = corn
    pipeline = make_pipeline(*steps, PLSRegression(6, scale=order == 1)).fit(master.y[:, ::order].copy(), y)
    nird.save(nird.import_model(pipeline, x=master.x[::order], properties="protein"), tmp_path / "m")
    results = nird.predict(nird.load_model(tmp_path / "m"), slave, transfer=None)
    assert [each.value for each in results] == pytest.approx(pipeline.predict(slave.y[:, ::order].copy()), rel=1e-7)
    if not any(isinstance(each, smooth.WhittakerSmooth) for each in steps):
        assert (tmp_path / "m").stat().st_size < 8 * len(master.x) ** 2 / 2


@pytest.mark.parametrize(
    ("steps", "name"),
    [
        ([smooth.MedianFilter(), PLSRegression(3)], "MedianFilter"),
        ([baseline.NonNegative(), PLSRegression(3)], "NonNegative"),
        ([preprocessing.MinMaxScaler(clip=True), PLSRegression(3)], "MinMaxScaler"),
        ([PCA(9), preprocessing.Normalizer(), PLSRegression(3)], "PCA"),
        ([baseline.LinearCorrection(), PLSRegression(3)], "autoscale"),
        ([KNeighborsRegressor()], "KNeighborsRegressor"),
    ],
)
def test_a_step_that_cannot_be_reproduced_is_named(corn, steps, name):
    master, _, _, y = corn
    with pytest.raises(nird.DataError, match=f"step {name} cannot"):
        nird.import_model(make_pipeline(*steps).fit(master.y, y), x=master.x, properties="protein", check=master)


def test_with_its_calibration_set_an_import_has_checks_intervals_and_transfers(corn):
    master, slave, references, _ = corn
    Y = np.column_stack([references.values[name] for name in ("protein", "oil")])
    pipeline = make_pipeline(scatter.StandardNormalVariate(), PLSRegression(10)).fit(master.y[:60], Y[:60])
    model = nird.import_model(
        pipeline, x=master.x, properties=["protein", "oil"], calibration=master.take(range(60)), references=references
    )
    assert model.predict(master.y) == pytest.approx(pipeline.predict(master.y))
    ids = nird.choose_standards(model, 10)
    transfer = nird.fit_transfer(model, master=master.select(ids), slave=slave.select(ids), method="wiener")
    results = nird.predict(model, slave.take(range(60, 80)), transfer=transfer)
    covered = [each.lower < y < each.upper for each, y in zip(results, Y[60:].ravel(), strict=True) if each.value]
    assert len(covered) > 30
    assert np.mean(covered) > 0.8
    assert {each.status for each in nird.predict(model, slave, transfer=None)} == {"invalid"}


def test_without_it_results_say_what_was_not_checked(corn, bare):
    master, _, references, _ = corn
    spectra = nird.Spectra(master.x, [master.y[0], master.y[0] * 0, master.y[0] * np.nan])
    good, *bad = nird.predict(bare, spectra, transfer=None)
    assert (good.status, good.lower, good.q, good.input_q) == ("warning", None, None, None)
    assert "input, Q, GH, NH and range checks could not run" in good.reasons
    assert [(each.status, each.estimate) for each in bad] == [("invalid", None)] * 2
    assert nird.validate(bare, master, references, transfer=None).properties["protein"]["rmsecv"] is None
    with pytest.raises(nird.DataError, match="needs the calibration spectra"):
        nird.choose_standards(bare, 5)


def test_without_it_a_transfer_fits_and_checks_its_input(corn, bare):
    master, slave, references, y = corn
    standards = {"master": master.take(range(0, 80, 6)), "slave": slave.take(range(0, 80, 6))}
    transfer = nird.fit_transfer(bare, **standards)
    assert not {"wiener", "tcads"} & {each.method for each in transfer.trials}
    results = nird.predict(bare, slave, transfer=transfer)
    assert np.mean([each.status == "warning" for each in results]) > 0.95
    assert np.abs([each.estimate for each in results] - y).mean() < np.abs(bare.predict(slave.y)[:, 0] - y).mean() / 2
    spiked = nird.Spectra(slave.x, slave.y[1] + 0.05 * (np.arange(len(slave.x)) == 90))
    assert nird.predict(bare, spiked, transfer=transfer)[0].status == "invalid"
    assert f"<b>{transfer.method}</b> was chosen" in nird.transfer_report(bare, transfer, **standards).html
    assert "could not run" in nird.validation_report(bare, slave, references, transfer=transfer).html
    with pytest.raises(nird.DataError, match="tcads needs the calibration spectra"):
        nird.fit_transfer(bare, **standards, method="tcads")


@pytest.fixture(scope="module")
def vendor(corn):
    master, _, _, y = corn
    X = (master.y - master.y.mean(axis=1, keepdims=True)) / master.y.std(axis=1, ddof=1, keepdims=True)
    pls = PLSRegression(6, scale=False).fit(X, y)
    b, mean = pls.coef_[0], X.mean(axis=0)
    points = list(zip(master.x, b, mean, strict=True))
    b0 = y.mean() - mean @ b
    columns = "".join(f"{x:g},{c:.9e}\n" for x, c, _ in points)
    tables = {
        "columns": f"Exported model\n\nWavelength (nm),Coefficient\nB0,{b0}\n{columns}",
        "german": f"{columns}Offset,{b0}\n".replace(",", ";").replace(".", ","),
        "zero": f"0,{b0}\n{columns}",
        "rows": f",Intercept,{','.join(map(str, master.x[::-1]))}\nprotein,{b0},{','.join(map(str, b[::-1]))}\n",
        "mean": "nm\tMean\tprotein\n" + "".join(f"{x}\t{m}\t{c}\n" for x, c, m in points) + f"intercept\t\t{y.mean()}",
        "no intercept": columns,
        "doubled": "".join(f"{x},{2 * c}\n" for x, c, _ in points),
    }
    return tables, nird.References({"protein": pls.predict(X).round(3)}, master.ids)


def imported(corn, vendor, path, layout, preprocess=("snv",)):
    path.write_text(vendor[0][layout])
    return nird.import_coefficients(path, check=corn[0], predictions=vendor[1], preprocess=preprocess)


@pytest.mark.parametrize("layout", ["columns", "german", "zero", "rows", "mean"])
def test_tables_of_coefficients(corn, vendor, tmp_path, layout):
    model = imported(corn, vendor, tmp_path / "b.csv", layout)
    assert model.names == ("protein",)
    assert model.predict(corn[0].y)[:, 0] == pytest.approx(vendor[1].values["protein"], abs=5.1e-4)


@pytest.mark.parametrize(
    ("layout", "steps", "cause"),
    [
        ("no intercept", ["snv"], "intercept is missing"),
        ("columns", [], "preprocess snv"),
        ("doubled", ["snv"], "times"),
    ],
)
def test_a_mismatch_is_refused_with_its_cause(corn, vendor, tmp_path, layout, steps, cause):
    with pytest.raises(nird.DataError, match=f"off by .*{cause}"):
        imported(corn, vendor, tmp_path / "b.csv", layout, steps)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"x": "nm"}, "x must be an array of numbers, not str"),
        ({"properties": 1}, "properties must be text or a list"),
        ({"calibration": np.ones((4, 4))}, "calibration must be nird.Spectra"),
        ({"references": {"protein": [1]}}, "references must be nird.References"),
        ({"rmsecv": "0.1"}, "rmsecv must be a number or a list"),
        ({"x_unit": "nanometres"}, "x_unit must be 'nm' or"),
    ],
)
def test_import_model_names_a_wrong_argument(corn, wrong, message):
    master, _, _, y = corn
    with pytest.raises(nird.UsageError, match=f"import_model: {message}"):
        nird.import_model(PLSRegression(2).fit(master.y, y), **{"x": master.x, "properties": "protein", **wrong})


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"path": 3}, "import_coefficients: path must be text or a path"),
        ({"check": "check.csv"}, "import_coefficients: check must be nird.Spectra"),
        ({"preprocess": "snv"}, "import_coefficients: preprocess must be a list"),
        ({"intercepts": 8.2}, "import_coefficients: intercepts must be a list"),
        ({"components": -1}, "components must be 1 or more"),
    ],
)
def test_import_coefficients_names_a_wrong_argument(corn, vendor, wrong, message):
    with pytest.raises(nird.UsageError, match=message):
        nird.import_coefficients(**{"path": "b.csv", "check": corn[0], "predictions": vendor[1], **wrong})


def test_the_command(corn, vendor, tmp_path):
    master, known = write_spectra(tmp_path / "m.csv", corn[0]), vendor[1]
    (tmp_path / "b.csv").write_text(vendor[0]["columns"])
    lines = (f"{each},{value}\n" for each, value in zip(known.ids, known.values["protein"], strict=True))
    (tmp_path / "p.csv").write_text("sample_id,protein\n" + "".join(lines))
    command = ["import", "b.csv", "--out", "model", "--check", master, "--predictions", "p.csv", "--preprocess", "snv"]
    run(*command, "--rmsecv", 0.15, "--json", cwd=tmp_path)
    assert {row["status"] for row in rows(run("predict", "model", master, cwd=tmp_path).stdout)} == {"warning"}
    run("inspect", "model", cwd=tmp_path)
    run(*command, "--calibration", master, "--reference", shared("data/corn/reference.csv"), cwd=tmp_path)
    assert all(row["lower"] for row in rows(run("predict", "model", master, cwd=tmp_path).stdout))
