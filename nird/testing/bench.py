"""A transfer method on a simulated pair of instruments."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from nird.calibration.regression.model import calibrate
from nird.calibration.transfer.cross_validation import fit_method, option_grid
from nird.calibration.transfer.fit import fit_transfer
from nird.data.simulation import SimulatedLab, simulate
from nird.data.spectra import Matrix, read_only
from nird.errors import DataError, about
from nird.model.format_types import Document, digest
from nird.model.model import Model
from nird.model.transfer import Arrays, Transfer, Transferred, apply_method
from nird.plugin_api.contracts import Standards, TransferMethod
from nird.plugin_api.options import describe_options, options_of
from nird.plugin_api.registry import Entry, Registry

# Rows of the simulated lab.
CALIBRATION = range(70)
STANDARDS = range(12)
OTHER_STANDARDS = range(12, 24)
NEW = range(70, 100)


class Run(NamedTuple):
    """One set of options, fitted and applied to new spectra."""

    plugin: TransferMethod
    fitted: Arrays
    output: Transferred


def label(plugin: TransferMethod) -> str:
    """The plugin's options, as the start of a message."""
    return f"with {describe_options(options_of(plugin)) or 'no options'}"


def registry_with(method: type[TransferMethod]) -> Registry:
    """The usual plugins, with this class in place of any installed copy of it."""
    registry = Registry()
    registry.entries[TransferMethod][method.name] = Entry(method, method.__module__)
    return registry


@cache
def calibrated_lab() -> tuple[SimulatedLab, Model]:
    """The simulated lab and its master's model, shared by all checks."""
    lab = simulate()
    return lab, calibrate(lab.master.take(CALIBRATION), lab.references)


class Bench:
    """A method with a model, standards and new spectra to try it on. The first check fills `runs`."""

    def __init__(self, method: type[TransferMethod], options: Mapping[str, Any]) -> None:
        self.method = method
        self.options = options
        self.lab, model = calibrated_lab()
        # A copy, which a faulty plugin cannot spoil for the next one.
        self.model = deepcopy(model)
        self.slave = self.lab.slaves["intake"]
        self.references = np.column_stack([self.lab.references.values[name] for name in self.model.names])
        self.standards = self.standards_at(STANDARDS)
        self.spectra: Matrix = read_only(self.slave.y[NEW])
        self.digests_before = self.input_digests()
        self.runs: list[Run] = []

    def standards_at(self, rows: range) -> Standards:
        """These rows of the lab, as standards."""
        ids = [self.slave.ids[row] for row in rows]
        return Standards(ids, self.lab.master.y[rows], self.slave.y[rows], self.references[rows])

    def input_digests(self) -> dict[str, str]:
        """A digest of each thing that the method is given."""
        standards = self.standards
        paired = {"master": standards.master, "slave": standards.slave, "reference": standards.reference}
        content, arrays = self.model.document()
        return {
            "the standards": digest(Document(list(standards.ids), paired)),
            "the spectra": digest(Document(None, {"spectra": self.spectra})),
            "the model": digest(Document(content, arrays | self.model.principal_components._asdict())),
        }

    def run(self, plugin: TransferMethod, standards: Standards) -> Run:
        """Fit the plugin to the standards, and apply it to the new spectra."""
        with about(label(plugin)):
            fitted = fit_method(plugin, standards, self.model)
            return Run(plugin, fitted, apply_method(plugin, fitted, self.model, self.spectra))

    def run_candidates(self, standards: Standards) -> Iterator[Run]:
        """Every combination of candidates, but for those that the method refuses with `DataError`."""
        for plugin in option_grid(self.method, self.options, standards):
            with suppress(DataError):
                yield self.run(plugin, standards)

    def fit_transfer(self, method: str, options: Mapping[str, Any]) -> Transfer:
        """A transfer made the way a user makes one, even if it does not help."""
        return fit_transfer(
            self.model,
            master=self.lab.master,
            slave=self.slave.take(STANDARDS),
            reference=self.lab.references,
            method=method,
            options=options,
            force=True,
            registry=registry_with(self.method),
        )
