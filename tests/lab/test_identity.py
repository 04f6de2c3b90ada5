import numpy as np
import pytest
import yaml

import nird
from nird.data.alignment import align
from tests.support import rows, run, shared, write_spectra

COMMON = np.arange(1104.0, 2497, 4)


def material(path):
    spectra = nird.read_spectra(shared(f"data/{path}"))
    return nird.Spectra(COMMON, align(spectra, COMMON, "unknown", "unknown"), spectra.ids)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Models of corn, of milk and of which is which, and five scans each of both and of a third material."""
    folder = tmp_path_factory.mktemp("identity")
    parts, new = [], {}
    for name, path in (("corn", "corn/m5.csv"), ("milk", "milk/spectra.csv")):
        calibration, new[name] = nird.split(material(path), 5)
        references = nird.read_references(shared(f"data/{name}/reference.csv"))
        nird.save(nird.calibrate(calibration, references, properties=["protein"]), folder / f"{name}.nird")
        parts.append(calibration)
    both = nird.Spectra(COMMON, np.vstack([each.y for each in parts]), parts[0].ids + parts[1].ids)
    labels = nird.References({}, both.ids, texts={"material": [each[:4] for each in both.ids]})
    nird.save(nird.calibrate_classes(both, labels), folder / "identity.nird")
    new["cgl"] = material("cgl/spectra.csv").take(range(5))
    return folder, new


def configure(folder, models, **instruments):
    identity = {"model": str(models / "identity.nird"), "transfer": "none"}
    for name, keys in instruments.items():
        instruments[name] = {"watch": name, "settle_seconds": 0, "identity": identity, **keys}
    (folder / "nird.yaml").write_text(yaml.safe_dump({"state_dir": "state", "instruments": instruments}))
    return folder / "nird.yaml"


def product(models, name, **keys):
    return {"model": str(models / f"{name}.nird"), "transfer": "none", "material": name, **keys}


def test_real_materials_are_routed_or_guarded_and_a_third_is_rejected(lab, tmp_path):
    models, new = lab
    config = configure(
        tmp_path,
        models,
        choosing={"products": [product(models, "corn"), product(models, "milk")]},
        guarded=product(models, "corn", material="Corn"),
        named={"products": [product(models, "corn", pattern="lot*"), product(models, "milk")]},
    )
    for instrument in ("choosing", "guarded", "named"):
        for name, spectra in new.items():
            write_spectra(tmp_path / instrument / f"lot-{name}.csv", spectra)
    run("run", "--config", config, "--once")
    results = rows(run("results", "--config", config).stdout)

    def outcomes(instrument):
        own = [row for row in results if row["instrument"] == instrument]
        assert len(own) == 15
        return {(row["sample_id"][:3], row["product"], row["property"], bool(row["value"])) for row in own}

    assert outcomes("choosing") == {
        ("cor", "corn", "protein", True),
        ("mil", "milk", "protein", True),
        ("cgl", "identity", "material", False),
    }
    for instrument, name in (("guarded", ""), ("named", "corn")):
        assert outcomes(instrument) == {(each, name, "protein", each == "cor") for each in ("cor", "mil", "cgl")}
    reasons = {(row["instrument"], row["sample_id"][:3]): row["reasons"] for row in results}
    assert 'identified as "milk"' in reasons["guarded", "mil"]
    assert "unlike every class" in reasons["choosing", "cgl"]
    stranger = next(row for row in results if row["product"] == "identity")
    run("trace", stranger["result_id"], "--config", config)
    run("replay", "--config", config)
    run("monitor", "--config", config)


def test_a_class_model_runs_as_an_instruments_model(lab, tmp_path):
    models, new = lab
    keys = {
        "identity": None,
        "model": str(models / "identity.nird"),
        "transfer": "none",
        "checks": {"pattern": "corn*"},
    }
    config = configure(tmp_path, models, a=keys)
    for name in ("corn", "milk"):
        write_spectra(tmp_path / f"a/{name}.csv", new[name])
    run("run", "--config", config, "--once")
    assert {row["value"] for row in rows(run("results", "--config", config).stdout)} == {"milk"}


def test_a_material_that_the_model_lacks_is_a_configuration_error(lab, tmp_path):
    config = configure(tmp_path, lab[0], a=product(lab[0], "corn", material="cron"))
    assert 'a.material: unknown class "cron"; did you mean "corn"' in run("check", "--config", config, status=78).stderr


def test_a_replay_never_takes_a_renamed_product_for_another_material(lab, tmp_path):
    models, new = lab
    config = configure(tmp_path, models, a={"products": [product(models, "corn"), product(models, "milk")]})
    write_spectra(tmp_path / "a/milk.csv", new["milk"])
    run("run", "--config", config, "--once")
    configure(tmp_path, models, a={"products": [product(models, "corn"), product(models, "milk") | {"name": "new"}]})
    done = run("replay", "--config", config, status=1)
    assert not rows(done.stdout)
    assert "matches no configured" in done.stderr
