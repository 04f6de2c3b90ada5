"""The plugin contracts and hooks.

A plugin is a dataclass whose fields are its options, returned by one of the hooks below.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np
import pluggy

from nird.chemometrics.selection import SelectionProblem
from nird.data.results import Result
from nird.data.source import Source
from nird.data.spectra import Indices, Mask, Matrix, References, Spectra, read_only
from nird.errors import DataError
from nird.model.model import Model
from nird.model.transfer import Arrays

hookimpl = pluggy.HookimplMarker("nird")
hookspec = pluggy.HookspecMarker("nird")


class Plugin(Protocol):
    name: ClassVar[str]


@dataclass(frozen=True, eq=False)
class Standards:
    """The same samples on both instruments, row for row, on the model's axis."""

    ids: Sequence[str]
    master: Matrix  # (standards, points)
    slave: Matrix  # (standards, points)
    reference: Matrix  # (standards, properties); NaN where no value was given

    def __post_init__(self) -> None:
        vars(self).update({name: read_only(getattr(self, name)) for name in ("master", "slave", "reference")})

    def __len__(self) -> int:
        return len(self.ids)

    def targets(self, model: Model) -> Matrix:
        """What the slave should predict: the reference value where given, else the master's prediction."""
        return np.where(np.isfinite(self.reference), self.reference, model.predict(self.master))

    def take(self, rows: Indices) -> "Standards":
        ids = [self.ids[row] for row in rows]
        return Standards(ids, self.master[rows], self.slave[rows], self.reference[rows])


class TransferMethod:
    """Brings a slave into the master's space. Define `fit`, and `transform` or `correct` or both."""

    name: ClassVar[str]

    @classmethod
    def candidates(cls, standards: Standards) -> Mapping[str, Sequence[Any]]:
        """Values to cross-validate for options that the user left unset, the most cautious first."""
        return {}

    def fit(self, standards: Standards, model: Model) -> Arrays:
        """Learn from the standards. nird stores the arrays and hands them back as `fitted`."""
        raise NotImplementedError

    def transform(self, fitted: Arrays, spectra: Matrix) -> Matrix:
        """Slave spectra as the master would have measured them. Both have shape (spectra, points)."""
        return spectra

    def correct(self, fitted: Arrays, spectra: Matrix, predictions: Matrix) -> Matrix:
        """Better predictions, shape (spectra, properties). `spectra` are the slave's, untransformed."""
        return predictions


class Selector:
    """Chooses the variables that a PLS model is built on."""

    name: ClassVar[str]

    def select(self, problem: SelectionProblem) -> Mask:
        """True for each column of `problem.X` to keep."""
        raise NotImplementedError


class Reader:
    """Reads one file format. Raise `DataError` with the cause for a file that is damaged."""

    name: ClassVar[str]
    # A generic reader is asked only about files that no other reader recognises.
    generic: ClassVar[bool] = False

    def recognises(self, source: Source) -> bool:
        """Whether the content is of this format. It is asked about every file, so it should be quick."""
        raise NotImplementedError

    def read(self, source: Source) -> Spectra:
        """The spectra as the file holds them, in its own units."""
        raise NotImplementedError

    def read_references(self, source: Source) -> References:
        raise DataError(f"{self.name} files hold no reference values")


class Output:
    """Delivers results. Options of type `Path` start at the configuration file's folder."""

    name: ClassVar[str]

    def write(self, results: Sequence[Result]) -> None:
        """Deliver the results durably and in order, or raise.

        After a failure or a crash the next call starts with the same results, perhaps followed by more.
        """
        raise NotImplementedError

    def destination(self) -> str | None:
        """Where results go, for an output with no `path` option. By default every option counts.

        An output that has no `name` in the configuration gets every result again when this changes.
        """
        return None

    def close(self) -> None:
        """Release whatever `write` keeps open."""


class Hooks:
    @hookspec
    def nird_transfer_methods(self) -> Sequence[type[TransferMethod]]:
        """The transfer methods that a plugin provides."""
        raise NotImplementedError

    @hookspec
    def nird_selectors(self) -> Sequence[type[Selector]]:
        """The variable selection methods that a plugin provides."""
        raise NotImplementedError

    @hookspec
    def nird_readers(self) -> Sequence[type[Reader]]:
        """The file formats that a plugin reads."""
        raise NotImplementedError

    @hookspec
    def nird_outputs(self) -> Sequence[type[Output]]:
        """The destinations that a plugin writes results to."""
        raise NotImplementedError
