"""Files that each released version wrote, from stored/add_version.py. A failure here is fixed in nird, not in them."""

import json
import os
import shutil
import zipfile
from datetime import datetime

import numpy as np
import pytest
import yaml

import nird
from nird.audit.trace import trace
from nird.files.descriptions import describe
from nird.store import StoreReader
from tests.support import ROOT, rows, run

RELEASES = sorted((ROOT / "tests/stored").glob("*.zip"))
# They depend on when and where the spectra are read, or on wording.
NOT_KEPT = ("measured_at", "processed_at", "file", "reasons")
EVERY_ROW = ("--jsonl", "--checks", "--replicates", "--all-revisions")


def stored(folder):
    return [
        pytest.param(release, name, id=f"{release.stem}-{name}")
        for release in RELEASES
        for name in sorted(zipfile.ZipFile(release).namelist())
        if name.startswith(folder) and name.endswith(".nird")
    ]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folders = {release: tmp_path_factory.mktemp("release") for release in RELEASES}
    for release, folder in folders.items():
        shutil.unpack_archive(release, folder)
    return folders


@pytest.fixture(params=RELEASES, ids=lambda path: path.stem)
def lab(request, tmp_path):
    shutil.unpack_archive(request.param, tmp_path)
    return tmp_path


def in_lab(lab, *arguments, **options):
    return run(*arguments, "--config", lab / "nird.yaml", **options)


def json_lines(text):
    return list(map(json.loads, text.splitlines()))


def assert_holds(found, recorded, place="it"):
    """All that was recorded is still there. Later versions may add keys."""
    if isinstance(recorded, dict):
        for key, value in recorded.items():
            assert_holds(found[key], value, f"{place}.{key}")
    elif isinstance(recorded, list):
        assert len(found) == len(recorded), place
        for index, value in enumerate(recorded):
            assert_holds(found[index], value, f"{place}.{index}")
    elif isinstance(recorded, float):
        # The diagnostics are rounded to four digits, so a last bit can move the fourth.
        rounded = place.rpartition(".")[2] in ("input_q", "t2", "q", "gh", "nh")
        assert found == pytest.approx(recorded, rel=2e-3 if rounded else 1e-7), place
    else:
        assert found == recorded, place


def assert_gives_what_it_did(model, transfer, folder, recorded):
    results = nird.predict(model, nird.read_spectra(folder / recorded["spectra"]), transfer=transfer)
    expected = [{key: row[key] for key in row if key not in NOT_KEPT} for row in recorded["results"]]
    assert_holds([result._asdict() for result in results], expected)


def assert_saved_again_whole(artifact, path, recorded):
    nird.save(artifact, path)
    written_by = ("format_version", "nird_version")
    assert_holds(describe(path), {key: value for key, value in recorded.items() if key not in written_by})


def test_the_latest_release_has_a_fixture_of_every_plugin():
    names = zipfile.ZipFile(RELEASES[-1]).namelist()
    registry = nird.Registry()
    assert {f"transfers/{method.name}.nird" for method in registry.all(nird.TransferMethod)} <= set(names)
    models = [
        json.loads(zipfile.ZipFile(RELEASES[-1]).read(name))
        for name in names
        if name.startswith("models/") and name.endswith(".json")
    ]
    selections = [figures.get("selection") for model in models for figures in model["inspected"]["properties"].values()]
    assert {selection["method"] for selection in selections if selection} == {
        selector.name for selector in registry.all(nird.Selector)
    }


@pytest.mark.parametrize(("release", "name"), stored("models/"))
def test_a_model_opens_whole_and_gives_what_it_did(unpacked, release, name, tmp_path):
    folder = unpacked[release]
    recorded = json.loads((folder / name).with_suffix(".json").read_text())
    assert_holds(describe(folder / name), recorded["inspected"])
    assert_saved_again_whole(nird.load_model(folder / name), tmp_path / "again.nird", recorded["inspected"])
    for path in (folder / name, tmp_path / "again.nird"):
        model = nird.load_model(path)
        assert_gives_what_it_did(model, None, folder, recorded)
        spectra = nird.read_spectra(folder / recorded["spectra"])
        predicted = model.predict(spectra.y[:3, np.isin(spectra.x, model.x)])
        assert_holds({"names": model.names, "errors": model.errors, "predicted": predicted}, recorded["for_plugins"])


@pytest.mark.parametrize(("release", "name"), stored("transfers/"))
def test_a_transfer_opens_whole_and_gives_what_it_did(unpacked, release, name, tmp_path):
    folder = unpacked[release]
    recorded = json.loads((folder / name).with_suffix(".json").read_text())
    model, registry = (
        nird.load_model(folder / f"models/{recorded['for_model']}.nird"),
        nird.Registry([folder / "plugins"]),
    )
    assert_holds(describe(folder / name), recorded["inspected"])
    transfer = nird.load_transfer(folder / name, model, registry)
    assert_saved_again_whole(transfer, tmp_path / "again.nird", recorded["inspected"])
    for path in (folder / name, tmp_path / "again.nird"):
        assert_gives_what_it_did(model, nird.load_transfer(path, model, registry), folder, recorded)


def complete_the_open_set(lab, recorded):
    scans = nird.read_spectra(lab / "inbox/mill/open.csv")
    nird.write_spectra(nird.Spectra(scans.x, scans.y.mean(axis=0), scans.ids[:1]), path := lab / "inbox/mill/last.csv")
    measured_at = next(row["measured_at"] for row in recorded if row["sample_id"] == scans.ids[0])
    os.utime(path, (datetime.fromisoformat(measured_at).timestamp(),) * 2)


@pytest.mark.parametrize("daemon_has_run", [False, True])
def test_a_store_keeps_its_history(lab, daemon_has_run):
    recorded = json_lines((lab / "recorded/results.jsonl").read_text())
    if daemon_has_run:
        complete_the_open_set(lab, recorded)
        in_lab(lab, "run", "--once")
    results = json_lines(in_lab(lab, "results", *EVERY_ROW).stdout)
    assert_holds(results[: len(recorded)], recorded)
    # The files that it had read are still in their folders, and must not be counted again.
    added = [(row["kind"], row["status"]) for row in results[len(recorded) :]]
    assert added == ([("replicate", "ok")] * 2 + [("average", "ok")] * 2 if daemon_has_run else [])
    for name in ("reference", "correction", "event"):
        listed = json.loads(in_lab(lab, name, "list", "--json").stdout)
        assert_holds(listed, json.loads((lab / f"recorded/{name}.json").read_text()))
    # Its check sample failed, and the event that followed no longer clears that.
    monitored = json.loads(in_lab(lab, "monitor", "--json", status=int(daemon_has_run)).stdout)
    assert_holds(monitored, json.loads((lab / "recorded/monitor.json").read_text()))
    with StoreReader(lab / "state") as store:
        registry = nird.Registry([lab / "plugins"])
        assert [row["result_id"] for row in results if not trace(store, registry, row["result_id"]).matches] == []


def test_a_store_applies_its_correction_to_new_scans(lab):
    spectra = nird.read_spectra(lab / "slave.csv").take(range(3))
    nird.write_spectra(nird.Spectra(spectra.x, spectra.y + 1e-9, ["x", "y", "z"]), lab / "inbox/slave/new.csv")
    in_lab(lab, "run", "--once")
    [correction] = json.loads((lab / "recorded/correction.json").read_text())
    uncorrected = json.loads((lab / "transfers/pds.json").read_text())["results"][:6]
    new = json_lines(in_lab(lab, "results", "--jsonl", "--instrument", "slave").stdout)[-6:]
    for result, before in zip(new, uncorrected, strict=True):
        slope, bias = (correction["slope"], correction["bias"]) if result["property"] == "moisture" else (1, 0)
        assert result["estimate"] == pytest.approx(slope * before["estimate"] + bias, abs=1e-4)


def test_half_delivered_outputs_go_on_with_no_row_lost_repeated_or_misplaced(lab):
    before = {path: path.read_bytes() for path in (lab / "out").iterdir()}
    in_lab(lab, "run", "--once")
    assert all(path.read_bytes().startswith(content) for path, content in before.items())
    expected = json_lines(in_lab(lab, "results", "--jsonl", "--all-revisions").stdout)
    for line, result in zip(json_lines((lab / "out/results.jsonl").read_text()), expected, strict=True):
        assert line.items() <= result.items()
    printed = rows(in_lab(lab, "results", "--all-revisions").stdout)
    for row, result in zip(rows((lab / "out/results.csv").read_text()), printed, strict=True):
        assert row.items() <= result.items()


@pytest.mark.parametrize("ending", [b"}\n", b"}", b"", b'}\n{"result_'])
def test_a_line_that_was_written_but_not_recorded_is_not_written_again(lab, ending):
    path = lab / "out/results.jsonl"
    path.write_bytes(path.read_bytes().rpartition(b"}\n")[0] + ending)
    in_lab(lab, "run", "--once")
    expected = json_lines(in_lab(lab, "results", "--jsonl", "--all-revisions").stdout)
    assert [line["result_id"] for line in json_lines(path.read_text())] == [row["result_id"] for row in expected]


def test_a_replay_of_an_unchanged_lab_sends_nothing_again(lab):
    assert rows(in_lab(lab, "replay").stdout) == []
    in_lab(lab, "run", "--once")
    delivered = (lab / "out/results.csv").read_bytes()
    assert in_lab(lab, "replay", "--commit").stderr.startswith("0 results revised")
    in_lab(lab, "run", "--once")
    assert (lab / "out/results.csv").read_bytes() == delivered


def test_a_replay_keeps_what_stood_against_old_scans(lab):
    before = json_lines(in_lab(lab, "results", "--jsonl", "--checks", "--replicates").stdout)
    config = yaml.safe_load((lab / "nird.yaml").read_text())
    for instrument in config["instruments"].values():
        for product in instrument.get("products", [instrument]):
            product.setdefault("properties", {}).setdefault("protein", {})["upper"] = 99
    (lab / "nird.yaml").write_text(yaml.safe_dump(config))
    revised = json_lines(in_lab(lab, "replay", "--commit", "--jsonl").stdout)
    old_codes = {row["result_id"]: set(row["codes"].split()) for row in before}
    assert [set(row["codes"].split()) for row in revised] == [old_codes[row["old_result_id"]] for row in revised]
    assert {"repeated_values", "check_failed", "wrong_serial", "wrong_material"} <= {
        code for row in revised for code in row["codes"].split()
    }
