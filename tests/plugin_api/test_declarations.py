"""What plugins declare, and what the manual offers them."""

import ast
import re
from dataclasses import dataclass

import pytest
from sklearn.cross_decomposition import PLSRegression

import nird
from nird.data.simulation import simulate
from nird.plugin_api.registry import Entry
from tests.support import ROOT, rows

LAB = simulate(samples=40)
STANDARDS = {"master": LAB.master, "slave": LAB.slaves["intake"].take(range(10))}
MANUAL = "".join((ROOT / "docs" / page).read_text() for page in ("plugins.md", "reader-guide.md", "tables-api.md"))


def with_subclass_of(shipped, **attributes):
    registry = nird.Registry()
    subclass = type("Renamed", (registry.get(nird.TransferMethod, shipped),), {"name": "renamed", **attributes})
    registry.entries[nird.TransferMethod]["renamed"] = Entry(subclass, "a test")
    return registry


@pytest.mark.parametrize(("shipped", "declared"), [("tcads", {}), ("wiener", {}), ("ds", {"needs_calibration": True})])
def test_a_method_that_needs_the_calibration_set_is_refused_without_it_under_any_name(shipped, declared):
    pls = PLSRegression(5).fit(LAB.master.y, LAB.references.values["protein"])
    bare = nird.import_model(pls, x=LAB.master.x, properties="protein")
    registry = with_subclass_of(shipped, **declared)
    with pytest.raises(nird.DataError, match="the method renamed needs the calibration spectra"):
        nird.fit_transfer(bare, **STANDARDS, method="renamed", registry=registry)
    assert "renamed" not in [trial.method for trial in nird.fit_transfer(bare, **STANDARDS, registry=registry).trials]


@pytest.mark.parametrize(("declared", "chosen"), [({}, "wiener"), ({"is_preferred": True}, "renamed")])
def test_a_slightly_better_subclass_is_preferred_only_if_it_says_so(declared, chosen):
    def correct(self, fitted, spectra, predictions):
        known = [(STANDARDS["slave"].y == spectrum).all(axis=1).argmax() for spectrum in spectra]
        exact = (STANDARDS["slave"].y[known] == spectra).all(axis=1, keepdims=True)
        return predictions + 0.02 * exact * (model.predict(LAB.master.y[known]) - predictions)

    model = nird.calibrate(LAB.master, LAB.references)
    registry = with_subclass_of("wiener", correct=correct, **declared)
    assert nird.fit_transfer(model, **STANDARDS, registry=registry).method == chosen


def test_an_output_is_spared_the_results_that_it_says_it_holds(bench):
    bench.drop("scans.csv", bench.table(0, 1, 2))
    bench.run("run", "--once")
    first, second, third = (row["result_id"] for row in rows(bench.run("results").stdout))
    (bench.folder / "plugins").mkdir()
    (bench.folder / "plugins/lims.py").write_text(f"""
from pathlib import Path
import nird

class Lims(nird.Output):
    name = "lims"

    def held_result_ids(self):
        return ["{second}"]

    def write(self, results):
        Path(__file__).with_name("got").write_text(" ".join(result.result_id for result in results))

@nird.hookimpl
def nird_outputs():
    return [Lims]
""")
    bench.configure(outputs=[{"type": "lims"}], a={})
    bench.run("run", "--once", "--plugin-dir", bench.folder / "plugins")
    assert (bench.folder / "plugins/got").read_text() == f"{first} {third}"


def test_a_file_output_of_ones_own_needs_only_its_lines(tmp_path):
    @dataclass
    class Ids(nird.FileOutput):
        name = "ids"

        def lines(self, results, first_line):
            return [result.result_id for result in results]

    from nird.testing import check_output

    check_output(lambda: Ids(tmp_path / "ids"), lambda: (tmp_path / "ids").read_text().split()).require()


def shipped_trees():
    return [ast.parse(path.read_text()) for path in ROOT.glob("plugins/**/*.py")]


def test_the_manual_offers_all_that_shipped_plugins_use_of_what_they_are_handed():
    handed = ("model", "standards", "problem")
    used = {
        node.attr
        for tree in shipped_trees()
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in handed
    }
    assert {"tolerated_variation", "targets", "cross_validate"} < used
    assert [name for name in sorted(used) if not re.search(rf"`(\w+\.)?{name}\b", MANUAL)] == []


def test_the_core_names_no_shipped_method_selector_or_server():
    registry = nird.Registry()
    names = {plugin.name for kind in (nird.TransferMethod, nird.Selector) for plugin in registry.all(kind)}
    names |= {output.name for output in registry.all(nird.Output) if issubclass(output, nird.RemoteOutput)}
    names.remove("none")  # also the word for having no transfer
    texts = {
        node.value
        for path in ROOT.glob("nird/**/*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    }
    assert "wiener" in names
    assert names & texts == set()
