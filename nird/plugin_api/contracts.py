"""The contracts of transfer methods, selectors and readers. A plugin is a dataclass whose fields are its options."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np

from nird.chemometrics.selection import SelectionProblem
from nird.data.source import Source
from nird.data.spectra import Indices, Mask, Matrix, References, Spectra, read_only
from nird.errors import DataError
from nird.model.model import Model
from nird.model.transfer import Arrays


class Plugin(Protocol):
    """What plugins of every kind have."""

    name: ClassVar[str]


def is_preferred(plugin: type[Any]) -> bool:
    """Whether this very class declares itself the default of its kind. A subclass must earn that anew."""
    return bool(plugin.__dict__.get("is_preferred"))


@dataclass(frozen=True, eq=False)
class Standards:
    """The same samples on both instruments, row for row, on the model's axis. The arrays are read-only.

    Parameters
    ----------
    ids
        The sample IDs. Replicate scans have been averaged.
    master, slave : (standards, points)
        Their spectra, before preprocessing.
    reference : (standards, properties)
        Their laboratory values; NaN where none was given.
    """

    ids: Sequence[str]
    master: Matrix
    slave: Matrix
    reference: Matrix

    def __post_init__(self) -> None:
        object.__setattr__(self, "master", read_only(self.master))
        object.__setattr__(self, "slave", read_only(self.slave))
        object.__setattr__(self, "reference", read_only(self.reference))

    def __len__(self) -> int:
        return len(self.ids)

    def targets(self, model: Model) -> Matrix:
        """What the slave should predict: the reference value where given, else what `model` gives on the master."""
        return np.where(np.isfinite(self.reference), self.reference, model.predict(self.master))

    def take(self, rows: Indices) -> "Standards":
        """The standards at the positions `rows`."""
        ids = [self.ids[row] for row in rows]
        return Standards(ids, self.master[rows], self.slave[rows], self.reference[rows])


class TransferMethod:
    """Brings a slave into the master's space. Define `fit`, and `transform` or `correct` or both.

    Attributes
    ----------
    name
        What users call it.
    needs_calibration
        Whether `fit` learns from `model.calibration`. It is then refused for a model imported without that set.
    is_preferred
        Whether `auto` keeps it unless another method wins clearly. It is not inherited.
    is_baseline
        Whether it changes nothing, and so is what every other method is held against.
    """

    name: ClassVar[str]
    needs_calibration: ClassVar[bool] = False
    is_preferred: ClassVar[bool] = False
    is_baseline: ClassVar[bool] = False

    @classmethod
    def candidates(cls, standards: Standards) -> Mapping[str, Sequence[Any]]:
        """Values to cross-validate on these `standards` for each option left unset, the most cautious first."""
        return {}

    def fit(self, standards: Standards, model: Model) -> Arrays:
        """Learn from the `standards`, for this `model`. nird stores the arrays and hands them back as `fitted`."""
        raise NotImplementedError

    def transform(self, fitted: Arrays, spectra: Matrix) -> Matrix:
        """Slave spectra as the master would have measured them.

        Parameters
        ----------
        fitted
            What `fit` returned.
        spectra : (spectra, points)
            The slave's, on the model's axis. The result has the same shape.
        """
        return spectra

    def correct(self, fitted: Arrays, spectra: Matrix, predictions: Matrix) -> Matrix:
        """Better predictions.

        Parameters
        ----------
        fitted
            What `fit` returned.
        spectra : (spectra, points)
            The slave's, untransformed.
        predictions : (spectra, properties)
            The model's, for the transformed spectra. The result has the same shape.
        """
        return predictions


class Selector:
    """Chooses the variables that a PLS model is built on.

    Attributes
    ----------
    name
        What users call it.
    is_preferred
        Whether it is taken where none is named. It is not inherited.
    """

    name: ClassVar[str]
    is_preferred: ClassVar[bool] = False

    def select(self, problem: SelectionProblem) -> Mask:
        """True for each column of the `problem`'s X to keep."""
        raise NotImplementedError


class Reader:
    """Reads one file format. Raise `DataError` with the cause for a file that is damaged.

    Attributes
    ----------
    name
        What users call the format.
    generic
        Whether it is asked only about files that no other reader recognises.
    """

    name: ClassVar[str]
    generic: ClassVar[bool] = False

    def recognises(self, source: Source) -> bool:
        """Whether the `source` is of this format. It is asked about every file, so it should be quick."""
        raise NotImplementedError

    def read(self, source: Source) -> Spectra:
        """The spectra as the `source` holds them, in its own units."""
        raise NotImplementedError

    def read_references(self, source: Source) -> References:
        """The laboratory values in the `source`, for a format that has any."""
        raise DataError(f"{self.name} files hold no reference values")
