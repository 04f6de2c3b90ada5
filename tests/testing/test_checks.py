import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import nird
from nird.testing import check_file, check_output, check_transfer
from nird.testing.transfers import CHECKS
from tests.support import ROOT, rows

SHIPPED = nird.Registry()
OFFSET = ROOT / "docs/examples/offset.py"
LEARNT = {}


@pytest.mark.parametrize(
    ("name", "options"), [*((each.name, {}) for each in SHIPPED.all(nird.TransferMethod)), ("tcads", {"kernel": "rbf"})]
)
def test_shipped_methods_pass(name, options):
    report = check_transfer(SHIPPED.get(nird.TransferMethod, name), **options)
    report.require()
    not_passed = [finding.check for finding in report.findings if finding.status != "ok"]
    assert not_passed == (["improvement"] if name == "none" else [])


class Sound(nird.TransferMethod):
    name = "mine"

    def fit(self, standards, model):
        return {"offset": (standards.master - standards.slave).mean(axis=0)}

    def transform(self, fitted, spectra):
        return spectra + fitted["offset"]


class DropsAChannel(Sound):
    def transform(self, fitted, spectra):
        return super().transform(fitted, spectra)[:, 1:]


class TrustsReferences(Sound):
    def fit(self, standards, model):
        return {"offset": super().fit(standards, model)["offset"] + 0 * standards.reference.mean()}


class WritesSpectra(Sound):
    def transform(self, fitted, spectra):
        spectra += fitted["offset"]
        return spectra


class SortsIds(Sound):
    def fit(self, standards, model):
        standards.ids.sort(reverse=True)
        return super().fit(standards, model)


class WritesModel(Sound):
    def fit(self, standards, model):
        model.principal_components.variances[:] *= 2
        return super().fit(standards, model)


class Unseeded(Sound):
    def fit(self, standards, model):
        return {"offset": super().fit(standards, model)["offset"] + np.random.default_rng().normal(0, 1e-6)}


class CachesFirstFit(Sound):
    def transform(self, fitted, spectra):
        return spectra + vars(self).setdefault("offset", fitted["offset"])


class UsesBatchMean(Sound):
    def transform(self, fitted, spectra):
        return super().transform(fitted, spectra) + 0.01 * (spectra - spectra.mean(axis=0))


class KeepsOnSelf(Sound):
    def fit(self, standards, model):
        self.learnt = super().fit(standards, model)
        return {}

    def transform(self, fitted, spectra):
        return super().transform(self.learnt, spectra)


class KeepsInGlobal(Sound):
    def fit(self, standards, model):
        LEARNT.update(super().fit(standards, model))
        return {}

    def transform(self, fitted, spectra):
        return spectra + LEARNT.get("offset", 0)


@dataclass
class PathOption(Sound):
    table: Path = Path("table.csv")


@dataclass
class ListOption(Sound):
    channels: list[int] | None = None

    @classmethod
    def candidates(cls, standards):
        return {"channels": [None, [1, 2]]}


class NeedsFour(Sound):
    def fit(self, standards, model):
        return super().fit(standards.take([0, 1, 2, 3]), model)


class RefusesFew(Sound):
    def fit(self, standards, model):
        if len(standards) < 4:
            raise nird.DataError("it needs 4 standards")
        return super().fit(standards, model)


class Backwards(Sound):
    def transform(self, fitted, spectra):
        return spectra - fitted["offset"]


class DoesNothing(Sound):
    def transform(self, fitted, spectra):
        return spectra


FAULTY = {
    "shapes and values": [KeepsOnSelf, DropsAChannel, TrustsReferences],
    "inputs unchanged": [WritesSpectra, SortsIds, WritesModel],
    "determinism": [Unseeded, CachesFirstFit],
    "alone equals in a batch": [UsesBatchMean],
    "round trip": [KeepsInGlobal, PathOption, ListOption],
    "few standards": [NeedsFour],
    "improvement": [Backwards, DoesNothing],
}


@pytest.mark.parametrize(("check", "method"), [(check, each) for check in CHECKS for each in FAULTY[check]])
def test_a_fault_fails_exactly_its_check(check, method):
    report = check_transfer(method)
    assert report.failed == [check], str(report)
    assert not report
    with pytest.raises(AssertionError, match=f"FAILED  mine: {check}"):
        report.require()


def test_a_method_may_refuse_few_standards():
    assert check_transfer(RefusesFew)


@pytest.mark.parametrize("name", ["pds", "auto"])
def test_a_taken_name_fails(tmp_path, name):
    (tmp_path / "pds.py").write_text(OFFSET.read_text().replace('name = "offset"', f'name = "{name}"'))
    assert "name" in check_file(tmp_path / "pds.py").failed


@pytest.mark.parametrize(("name", "parse"), [("csv", rows), ("jsonl", lambda text: map(json.loads, text.splitlines()))])
def test_shipped_outputs_pass(tmp_path, name, parse):
    path = tmp_path / "results"
    output = SHIPPED.get(nird.Output, name)
    assert check_output(lambda: output(path), lambda: [row["result_id"] for row in parse(path.read_text())])


@pytest.mark.parametrize(("buffering", "check"), [(-1, "delivery"), (1, "repeated batch")])
def test_a_faulty_output_fails_exactly_its_check(tmp_path, buffering, check):
    class Appends(nird.Output):
        name = "appends"

        def __init__(self):
            self.file = (tmp_path / "ids").open("a", buffering)

        def write(self, results):
            self.file.writelines(f"{each.result_id}\n" for each in results)

        def close(self):
            self.file.close()

    assert check_output(Appends, lambda: (tmp_path / "ids").read_text().split()).failed == [check]
