import base64
import json
import os
import re
from dataclasses import dataclass, replace
from xml.etree import ElementTree

import numpy as np
import pytest

import nird
from nird.chemometrics.validation import arms, prcorrected
from nird.data.simulation import simulate
from nird.model.predictors import Evidence
from nird.reports import plots
from nird.reports.kinds import regression_details
from nird.reports.regressions import Details
from tests.support import run, shared, write_spectra

LAB = simulate(samples=40)
MODEL = nird.calibrate(LAB.master, LAB.references)
SLAVE = LAB.slaves["intake"].take(range(12))
STANDARDS = {"master": LAB.master, "slave": SLAVE}
HOSTILE = r"<script>$\x{$ & co"


def images(html):
    sources = re.findall(r'(?:src|href)="([^"]*)"', html)
    assert all(each.startswith("data:image/svg+xml;base64,") for each in sources)
    return [ElementTree.fromstring(base64.b64decode(each.partition(",")[2])) for each in sources]


@pytest.fixture
def transfer_command(tmp_path):
    nird.save(MODEL, tmp_path / "model")
    write_spectra(tmp_path / "master.csv", LAB.master)
    write_spectra(tmp_path / "slave.html", SLAVE)
    arguments = ["transfer", "model", "--master", "master.csv", "--slave", "slave.html", "--method", "ds"]
    return lambda *more, **options: run(*arguments, *more, cwd=tmp_path, **options)


def test_arms_on_corn_is_near_the_papers():
    master, slave = (nird.read_spectra(shared(f"data/corn/{name}.csv")).y for name in ("m5", "mp5"))
    assert arms(master, slave) == pytest.approx(0.2135, abs=0.005)
    assert prcorrected(0.2, 0.1) == pytest.approx(0.75)


def test_after_figures_come_from_transfers_fitted_without_the_standard():
    def fit(slave):
        return nird.fit_transfer(MODEL, master=LAB.master, slave=slave, method="ds", options={"ridge": 1e-3})

    after = np.vstack(
        [fit(SLAVE.take(np.delete(range(12), row))).apply(MODEL, SLAVE.y[[row]]).spectra for row in range(12)]
    )
    master = LAB.master.y[:12]
    figures = nird.transfer_performance(MODEL, fit(SLAVE), **STANDARDS).summary()
    assert figures["spectra"]["arms_after"] == pytest.approx(arms(master, after))
    errors = np.sqrt(((MODEL.predict(after) - MODEL.predict(master)) ** 2).mean(axis=0))
    assert [each["rmsep_after"] for each in figures["properties"].values()] == pytest.approx(errors)


def test_spectral_figures_do_not_apply_to_a_method_that_leaves_spectra_alone():
    transfer = nird.fit_transfer(MODEL, **STANDARDS, method="sbc")
    figures = nird.transfer_performance(MODEL, transfer, **STANDARDS).summary()["spectra"]
    assert figures["arms_after"] is figures["prcorrected"] is None
    assert "not applicable" in nird.transfer_report(MODEL, transfer, **STANDARDS).html
    with pytest.raises(nird.DataError, match="not the standards"):
        nird.transfer_report(MODEL, transfer, master=LAB.master, slave=SLAVE.take(range(8)))


def test_users_text_stays_text():
    ids = tuple(HOSTILE + each for each in LAB.master.ids)
    master, slave = replace(LAB.master, ids=ids), replace(SLAVE, ids=ids[:12])
    references = nird.References(ids=ids, values={HOSTILE: LAB.references.values[MODEL.names[0]]})
    model = nird.calibrate(master, references)
    transfer = nird.fit_transfer(model, master=master, slave=slave, method="ds")
    for report, count in (
        (nird.transfer_report(model, transfer, master=master, slave=slave, reference=references), 6),
        (nird.validation_report(model, slave, references, transfer=transfer), 4),
        (nird.validation_report(model, master, references, transfer=None), 2),
    ):
        assert "<script" not in report.html
        assert r"&lt;script&gt;$\x{$ &amp; co" in report.html
        assert "&amp;lt;" not in report.html
        assert len(images(report.html)) == count
    image = plots.agreement([plots.Points("a", "red", "o", np.arange(3.0), np.arange(3.0))], HOSTILE)
    assert HOSTILE in images(f'src="{image}"')[0].itertext()


def test_the_page_shows_the_figures_of_the_json(transfer_command, tmp_path):
    figures = json.loads(transfer_command("--out", "t", "--report", "r.html", "--json").stdout)["held_out"]
    html = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert f"{figures['spectra']['prcorrected']:#.4g}" in html
    assert f"{figures['properties'][MODEL.names[0]]['rmsep_after']:#.4g}" in html


@pytest.mark.parametrize("report", ["slave.html", "sub/../t.html", "other.csv"])
def test_a_report_replaces_no_other_file(transfer_command, tmp_path, report):
    before = {each: each.read_bytes() for each in tmp_path.iterdir()}
    transfer_command("--out", "t.html", "--report", report, status=2)
    assert {each: each.read_bytes() for each in tmp_path.iterdir()} == before


def test_a_report_that_cannot_be_written_keeps_the_transfer(transfer_command, tmp_path):
    done = transfer_command("--out", "t", "--report", "master.csv/r.html", status=1)
    assert "r.html" in done.stderr
    assert "ds *" in done.stdout
    assert nird.load_transfer(tmp_path / "t", MODEL).method == "ds"


def test_no_report_loads_no_plotting(transfer_command):
    imported = transfer_command("--out", "t", "--json", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "numpy" in imported
    assert not re.search("matplotlib|jinja2", imported)


def test_a_model_report_marks_what_is_optimistic_and_names_outliers():
    name, ids = MODEL.names[0], (HOSTILE, *LAB.master.ids[1:])
    values = LAB.references.values[name].copy()
    values[0] += 3 * values.std()
    spectra, references = nird.Spectra(LAB.master.x, LAB.master.y, ids), nird.References({name: values}, ids)
    model = nird.calibrate(spectra.take(range(30)), references, optimize=True, select="cars", options={"rounds": 5})
    html = nird.model_report(model, test=spectra.take(range(30, 40)), references=references).html
    assert html.count(">optimistic<") == 1
    assert "<script>" not in html
    assert f"<b>{model.properties[0].search.nested_rmsecv:#.4g}</b>" in html
    assert [HOSTILE in "".join(each.itertext()) for each in images(html)] == [False] * 4 + [True, True, False]


def test_a_test_set_that_overlaps_is_said_to_even_under_other_ids():
    name, ids = MODEL.names[0], tuple(f"copy{row}" for row in range(3))
    references = nird.References({name: LAB.references.values[name][:3]}, ids)
    html = nird.model_report(MODEL, test=nird.Spectra(LAB.master.x, LAB.master.y[:3], ids), references=references).html
    assert "overlaps the calibration set in 3 of its 3 samples" in html
    assert html.count(">optimistic<") == 1


def test_calibrate_writes_a_report_and_never_over_the_model(tmp_path):
    spectra, reference = (shared(f"data/gasoline/{name}.csv") for name in ("spectra", "reference"))
    page = tmp_path / "page.html"
    arguments = ["calibrate", spectra, "--reference", reference, "--report", page, "--out"]
    assert "both name" in run(*arguments, page, status=2).stderr
    done = run(*arguments, tmp_path / "model", "--test", spectra, "--json")
    assert "overlaps the calibration set in 60 of its 60" in done.stderr
    assert f"{json.loads(done.stdout)['properties']['octane']['rmsecv']:#.4g}" in page.read_text()


@dataclass(frozen=True)
class Neighbour:
    """A kind of regression that no report knows: it gives the value of the nearest calibration spectrum."""

    preprocessing: object
    name = "protein"
    unit = "%"
    classes = ()
    error = 0.4321
    rmsecv = None
    degrees_of_freedom = 29

    @property
    def regressions(self):
        return (self,)

    def predict(self, preprocessed):
        distances = np.linalg.norm(preprocessed[:, None] - LAB.master.y[:30], axis=2)
        return LAB.references.values["protein"][distances.argmin(axis=1)]

    def assess(self, spectra, preprocessed, slave_limits):
        return Evidence(self.predict(preprocessed))

    def summary(self):
        return {}


def model_of_kind(kind):
    pls = nird.calibrate(LAB.master.take(range(30)), LAB.references, properties=["protein"])
    return replace(pls, predictors=(kind(pls.properties[0].preprocessing),), stored_fingerprint="new kind")


def test_a_new_kind_of_regression_is_validated_and_reported_by_its_protocol():
    model = model_of_kind(Neighbour)
    test = LAB.master.take(range(30, 40))
    errors = LAB.references.values["protein"][30:] - model.predict(test.y)[:, 0]
    rmsep = np.sqrt(np.mean(errors**2))
    validation = nird.validate(model, test, LAB.references, transfer=None)
    assert validation.properties["protein"]["rmsep"] == pytest.approx(rmsep)
    assert "0.4321" in nird.model_report(model).html
    for report in (
        nird.model_report(model, test=test, references=LAB.references),
        nird.validation_report(model, test, LAB.references, transfer=None),
    ):
        assert f"{rmsep:#.4g}" in report.html
        assert len(images(report.html)) == 2


def test_one_registration_gives_a_new_kind_its_own_plots():
    class Plotted(Neighbour):
        pass

    @regression_details.register
    def details(regression: Plotted, model):
        image = plots.residuals([plots.Points("a", "red", "o", np.arange(3.0), np.ones(3))])
        return Details({"Distances to neighbours": image}, cross_validation=(np.arange(5.0), np.arange(5.0) + 0.125))

    html = nird.model_report(model_of_kind(Plotted)).html
    assert "Distances to neighbours" in html
    assert "0.1250" in html
    assert len(images(html)) == 3
