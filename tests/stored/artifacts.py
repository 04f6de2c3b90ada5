"""A model and a transfer of every kind, each beside a record of what it holds and what it gives."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
from chemotools import baseline, scale, scatter, smooth
from sklearn.cross_decomposition import PLSRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer

import nird
from nird.data.simulation import simulate

ROOT = Path(__file__).resolve().parents[2]
CALIBRATION, FEW, STANDARDS, UNSEEN = range(40), range(20), range(12), range(97, 100)
FITTED_AT = datetime(2026, 1, 1, tzinfo=UTC)


def coarse(spectra):
    return replace(spectra, x=spectra.x[::5], y=spectra.y[:, ::5].round(6))


LAB = simulate()
MASTER, SLAVE, REFERENCES = coarse(LAB.master), coarse(LAB.slaves["intake"]), LAB.references
PROTEIN = REFERENCES.values["protein"]


def command(*arguments):
    done = subprocess.run([sys.executable, "-P", "-m", "nird", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def with_faults(spectra):
    """The unseen samples, then a spike, a flat line, a gap, and a sample with too much of everything."""
    good = spectra.take(UNSEEN)
    spike = good.y[0] + 0.05 * (np.arange(len(good.x)) == 30)
    gap = np.where(np.arange(len(good.x)) == 30, np.nan, good.y[0])
    extreme = spectra.y.mean(axis=0) + 6 * (spectra.y[PROTEIN.argmax()] - spectra.y.mean(axis=0))
    y = np.vstack([good.y, spike, np.full(len(good.x), 0.5), gap, extreme])
    return nird.Spectra(good.x, y.round(6), [*good.ids, "spike", "flat", "gap", "extreme"])


def as_peak_table(spectra):
    """Each spectrum's departure from the mean where it is large, and zeros elsewhere."""
    above = np.nan_to_num(spectra.y - MASTER.y.mean(axis=0) - (spectra.y - MASTER.y.mean(axis=0)).mean(axis=1)[:, None])
    return nird.Spectra(spectra.x, np.maximum(1000 * above, 0).round(2), spectra.ids)


def regressions():
    spectra, few = MASTER.take(CALIBRATION), MASTER.take(FEW)
    one = {"properties": ["protein"]}
    mistyped = nird.References({"protein": PROTEIN + 4 * (np.arange(len(PROTEIN)) == 7)}, REFERENCES.ids)
    batches = {"batch": [f"b{number % 5}" for number in range(len(PROTEIN))]}
    yield "plain", nird.calibrate(spectra, REFERENCES)
    yield "newer", nird.calibrate(spectra, REFERENCES, components=6)
    for step in ("snv", "msc", "normalize", "detrend", "smooth:5", "d1:5", "d2:7"):
        yield f"step-{step.partition(':')[0]}", nird.calibrate(few, REFERENCES, preprocess=[step], **one)
    yield "ranges", nird.calibrate(few, REFERENCES, preprocess=["d1:5"], ranges=[(1300, 1700), (1900, 2300)], **one)
    yield "optimized", nird.calibrate(few, REFERENCES, optimize=True, **one)
    yield "selected", nird.calibrate(spectra, REFERENCES, preprocess=["snv", "savgol:5:2:1"], select="cars", repeats=2)
    for name, options in (("uve", {}), ("mcuve", {}), ("boss", {"subsets": 50}), ("vpsai", {"subsets": 50})):
        yield f"selected-{name}", nird.calibrate(few, REFERENCES, select=name, options=options, **one)
    yield "outliers-kept", nird.calibrate(spectra, mistyped)
    yield "outliers-removed", nird.calibrate(spectra, mistyped, remove_outliers=True)
    yield "grouped", nird.calibrate(few, replace(REFERENCES, texts=batches), group="batch", cv=4, seed=3, **one)


def imports():
    spectra = MASTER.take(FEW)
    pipelines = {
        "imported": [Normalizer()],
        "imported-sparse": [smooth.SavitzkyGolayFilter(5, 2), scatter.StandardNormalVariate()],
        "imported-low-rank": [baseline.PolynomialCorrection(2), scale.MinMaxScaler()],
        "imported-dense": [smooth.WhittakerSmooth(), scatter.MultiplicativeScatterCorrection()],
    }
    known = {"calibration": spectra, "references": REFERENCES}
    for name, steps in pipelines.items():
        pipeline = make_pipeline(*steps, PLSRegression(5, scale=False)).fit(spectra.y, PROTEIN[FEW])
        yield name, nird.import_model(pipeline, x=spectra.x, properties="protein", **known)
    pls = PLSRegression(5, scale=False).fit(spectra.y, PROTEIN[FEW])
    yield "bare", nird.import_model(pls, x=spectra.x, properties="protein (%)", check=spectra)
    yield "bare-stated", nird.import_model(pls, x=spectra.x, properties="protein", check=spectra, rmsecv=0.2)
    intercept = float(pls.predict(np.zeros((1, len(spectra.x))))[0])
    lines = [f"{x},{coefficient!r}\n" for x, coefficient in zip(spectra.x, pls.coef_[0].tolist(), strict=True)]
    Path("coefficients.csv").write_text(f"nm,protein\nB0,{intercept!r}\n" + "".join(lines))
    predictions = nird.References({"protein": pls.predict(spectra.y).round(4)}, spectra.ids)
    yield "coefficients", nird.import_coefficients("coefficients.csv", check=spectra, predictions=predictions)


def class_models():
    spectra = MASTER.take(CALIBRATION)
    grades = ["high" if each > 11 else "low" for each in PROTEIN]
    dampness = [("dry", "fair", "damp")[int(each > 11.4) + int(each > 12.4)] for each in REFERENCES.values["moisture"]]
    labels = nird.References({}, REFERENCES.ids, texts={"grade": grades, "dampness": dampness})
    grade = {"properties": ["grade"]}
    yield "class", nird.calibrate_classes(spectra, labels, method="tlu", cross_terms=2, **grade)
    yield "class-plsda", nird.calibrate_classes(spectra, labels, method="plsda", preprocess=["msc"], **grade)
    yield "class-two-labels", nird.calibrate_classes(spectra, labels, method="logistic")
    peaks = replace(as_peak_table(spectra), x_unit="m/z")
    yield "class-peaks", nird.calibrate_classes(peaks, labels, cross_threshold=0.95, **grade)


def transfers(models, registry):
    """Each with its model's name."""
    standards = {"master": MASTER.take(STANDARDS), "slave": SLAVE.take(STANDARDS), "registry": registry}

    def fit(model, **choices):
        return model, nird.fit_transfer(models[model], **standards | choices)

    for method in registry.all(nird.TransferMethod):
        yield method.name, fit("plain", method=method.name, force=True)
    yield "auto", fit("plain")
    yield "reference", fit("plain", method="sbc", options={"slope": True}, reference=REFERENCES)
    yield "textbook", fit("plain", method="ds", options={"textbook": True}, force=True)
    yield "rbf", fit("plain", method="tcads", options={"kernel": "rbf"}, force=True)
    spoilt = SLAVE.y[STANDARDS].copy()
    spoilt[:3, 5] = np.nan
    yield "forced", fit("plain", method="pds", slave=replace(SLAVE.take(STANDARDS), y=spoilt), force=True)
    for model in ("bare", "imported", "selected", "class", "class-two-labels"):
        yield f"for-{model}", fit(model, method="pds", force=True)


def record(path, file, model, transfer, **more):
    results = nird.predict(model, nird.read_spectra(file), transfer=transfer)
    recorded = {
        "spectra": file,
        "results": [each._replace(file="")._asdict() for each in results],
        "inspected": json.loads(command("inspect", path, "--json")),
        **more,
    }
    Path(path).with_suffix(".json").write_text(json.dumps(recorded))


def make_artifacts():
    Path("plugins").mkdir()
    shutil.copy(ROOT / "docs/examples/offset.py", "plugins")
    nird.write_spectra(with_faults(MASTER), "master.csv")
    nird.write_spectra(with_faults(SLAVE), "slave.csv")
    nird.write_spectra(as_peak_table(MASTER.take(UNSEEN)), "peaks.csv")
    models = dict([*regressions(), *imports(), *class_models()])
    for name, model in models.items():
        nird.save(model, path := f"models/{name}.nird")
        file = "peaks.csv" if model.x_unit == "m/z" else "master.csv"
        unchecked = model.predict(
            nird.read_spectra(file).select(MASTER.take(UNSEEN).ids).y[:, np.isin(MASTER.x, model.x)]
        )
        for_plugins = {"names": model.names, "errors": model.errors.tolist(), "predicted": unchecked.tolist()}
        record(path, file, model, None, for_plugins=for_plugins)
    for name, (model, transfer) in transfers(models, nird.Registry(["plugins"])):
        nird.save(replace(transfer, created_at=FITTED_AT), path := f"transfers/{name}.nird")
        record(path, "slave.csv", models[model], transfer, for_model=model)
