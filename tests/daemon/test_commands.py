import json

import numpy as np

import nird
from tests.bench import until
from tests.support import rows, run, shared, write_spectra

METHODS = ("ds", "pds", "sbc", "tcads")


def test_corn_scans_dropped_one_by_one_give_what_predict_gives(bench):
    corn = shared("data/corn")
    split = json.loads((corn / "splits.json").read_text())["random"][0]
    m5, mp5 = (nird.read_spectra(corn / f"{name}.csv") for name in ("m5", "mp5"))
    references = nird.read_references(corn / "reference.csv")
    model = nird.calibrate(m5.select(split["calibration"]), references, components=9)
    nird.save(model, model_file := bench.folder / "corn.nird")
    standards = {"master": m5.select(split["standards"]), "slave": mp5.select(split["standards"])}
    for method in METHODS:
        nird.save(nird.fit_transfer(model, method=method, **standards), bench.folder / f"{method}.nird")
    bench.configure(**{method: {"model": "corn.nird", "transfer": f"{method}.nird"} for method in METHODS})

    bench.start()
    for sample in split["test"]:
        scan = write_spectra(bench.folder / "scan.csv", mp5.select([sample])).read_bytes()
        for method in METHODS:
            bench.drop(f"{sample}.csv", scan, method)
        bench.wait_for(sample)
    until(lambda: len(bench.delivered()) == len(split["test"]) * 4 * len(METHODS))
    bench.stop()

    for method in METHODS:
        printed = run("predict", model_file, bench.folder / method, "--transfer", bench.folder / f"{method}.nird")
        expected = {(row["sample_id"], row["property"]): row for row in rows(printed.stdout)}
        errors = {name: [] for name in references.values}
        for row in (row for row in bench.delivered() if row["instrument"] == method):
            sample, name, estimate = row["sample_id"], row["property"], float(row["estimate"])
            assert abs(estimate - float(expected[sample, name]["estimate"])) < 1e-9
            assert row["status"] == expected[sample, name]["status"]
            errors[name].append(estimate - references.values[name][references.ids.index(sample)])
        assert np.sqrt(np.mean(np.square(list(errors.values())), axis=1)).mean() < 0.25, method


def test_a_recipe_is_fitted_once_and_a_refused_one_stops_only_its_instrument(bench):
    write_spectra(bench.folder / "standards.csv", bench.spectra.take(range(10)))
    write_spectra(bench.folder / "others.csv", bench.spectra.take(range(10, 20)))
    recipe = {"method": "sbc", "master": "standards.csv", "slave": "standards.csv"}
    bench.configure(a={"transfer": recipe}, b={"transfer": recipe | {"slave": "others.csv"}})
    for instrument in "ab":
        bench.drop("early.csv", bench.table(0), instrument)
    assert "b: the recipe is refused" in bench.run("check", status=1).stderr
    assert not (bench.folder / "state").exists()
    assert "transfer fitted" in bench.run("run", "--once", status=1).stderr

    bench.configure(a={"transfer": recipe})
    bench.drop("late.csv", bench.table(1))
    assert "transfer fitted" not in bench.run("run", "--once").stderr
    early, late = bench.results()
    assert "before the transfer was fitted" in early.reasons
    assert "before the transfer was fitted" not in late.reasons
    assert early.transfer == late.transfer != "none"


def test_what_cannot_be_loaded_is_listed_before_anything_runs(bench, simulated):
    other = nird.calibrate(simulated.master, simulated.references, components=2)
    standards = simulated.master.take(range(10))
    nird.save(nird.fit_transfer(other, master=standards, slave=standards, method="sbc"), bench.folder / "t.nird")
    outputs = [{"type": "cvs"}, {"type": "csv", "path": "r"}, {"type": "jsonl", "path": "./r"}]
    recipe = {"method": "psd", "master": "t.nird", "slave": "gone.csv"}
    bench.configure(outputs, a={"model": "gone.nird"}, b={"transfer": "t.nird"}, c={"transfer": recipe})
    message = bench.run("run", status=78).stderr
    for part in (
        "instruments.a.model: ",
        "another model",
        'instruments.c.transfer.method: unknown method "psd"; did you mean "pds"?',
        "gone.csv does not exist",
        'outputs.0: unknown output "cvs"; did you mean "csv"?',
        "outputs.2.path: is the same file as outputs.1.path",
    ):
        assert part in message
    assert not (bench.folder / "state").exists()


def test_results_prints_what_the_outputs_got(bench):
    assert rows(bench.run("results").stdout) == []
    bench.drop("day.csv", bench.table(0, 1))
    bench.run("run", "--once")
    assert rows(bench.run("results", "--instrument", "a", "--since", "2020-01-01").stdout) == bench.delivered()
    assert json.loads(bench.run("results", "--sample", "s1", "--jsonl").stdout)["sample_id"] == "s1"
    assert "--since takes" in bench.run("results", "--since", "March", status=2).stderr


def test_another_serial_number_is_invalid(bench):
    bench.configure(a={"serial": "0123"})
    for number, serial in enumerate((b"0123", b"0124")):
        header, row = bench.table(number).splitlines(keepends=True)
        bench.drop(f"{number}.csv", b"serial," + header + serial + b"," + row)
    bench.run("run", "--once")
    assert bench.wait_for("s0").status != "invalid"
    assert bench.wait_for("s1").status == "invalid"
    assert '"0124", not "0123"' in bench.wait_for("s1").reasons
