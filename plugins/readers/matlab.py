"""MATLAB files: Eigenvector DataSet objects, and plain matrices with an axis vector."""

from collections.abc import Mapping, Sequence

import numpy as np

import nird
from nird import DataError, Matrix, Reader, References, Source, Spectra, Vector
from nird.tables import name_and_unit, stated_unit

from .matlab_variables import Variable, load_variables

# More columns than this, on an axis and without labels, are spectra.
_MOST_UNLABELLED_PROPERTIES = 20
_MOST_LISTED_VARIABLES = 30


class MatlabReader(Reader):
    """Spectra or reference values in a MATLAB file, version 5 to 7."""

    name = "mat"

    def recognises(self, source: Source) -> bool:
        """Version 7.3, which is not read, is claimed too, so that the error can say what to do."""
        return source.data.startswith((b"MATLAB 5.0 MAT-file", b"MATLAB 7.3 MAT-file"))

    def read(self, source: Source) -> Spectra:
        """The variable that `block` names, or else the only one that has an axis or fits an axis vector."""
        block = source.settings.block
        variables = load_variables(source.data, block)
        axes = _axis_vectors(variables)
        candidates = [
            name
            for name, variable in variables.items()
            if variable.x is not None or (name not in axes and not variable.labels and _fits_an_axis(variable, axes))
        ]
        name = _chosen_name(block, variables, candidates, what="spectra", missing="spectra with an axis")
        chosen = variables[name]
        if chosen.x is None:
            axes.pop(name, None)
            x, y = _axis_and_rows(name, chosen.data, axes)
        else:
            x = chosen.x
            y = chosen.data
        source.settings.check_size(*y.shape)
        return Spectra(x, y, chosen.ids, x_unit=stated_unit(chosen.axis_name), numbered=chosen.numbered)

    def read_references(self, source: Source) -> References:
        """The variable that `block` names, or else the only one that has no axis and fits no axis vector."""
        block = source.settings.block
        variables = load_variables(source.data, block)
        axes = _axis_vectors(variables)
        candidates = [
            name for name, variable in variables.items() if variable.x is None and not _fits_an_axis(variable, axes)
        ]
        name = _chosen_name(block, variables, candidates, what="reference values", missing="reference values")
        return _references(name, variables[name])


def _references(name: str, variable: Variable) -> References:
    data = variable.data
    if len(data) == 1 and not variable.ids:  # a plain row vector is one property
        data = data.T
    columns = data.shape[1]
    if variable.x is not None and not variable.labels and columns > _MOST_UNLABELLED_PROPERTIES:
        raise DataError(f"{name} holds spectra, not reference values")
    labels = variable.labels
    if not labels:
        labels = [name] if columns == 1 else [f"{name}{column + 1}" for column in range(columns)]
    unit_by_property = dict(map(name_and_unit, labels))
    if len(unit_by_property) < len(labels):
        raise DataError(f"two columns of {name} have the same label")
    values = dict(zip(unit_by_property, data.T, strict=True))
    units = {property_name: unit for property_name, unit in unit_by_property.items() if unit}
    return References(values, variable.ids, units, numbered=variable.numbered)


def _axis_vectors(variables: Mapping[str, Variable]) -> dict[str, Vector]:
    return {name: variable.data.ravel() for name, variable in variables.items() if _is_axis(variable)}


def _is_axis(variable: Variable) -> bool:
    """A plain vector that runs one way in steps of like size. Sorted laboratory values do not."""
    data = variable.data
    if variable.ids or min(data.shape) != 1 or data.size < 3 or not np.isfinite(data).all():
        return False
    steps = np.diff(data.ravel())
    usual_step = np.median(steps)
    if not (steps * usual_step > 0).all():
        return False
    is_uneven = np.abs(np.diff(steps)) > 0.4 * abs(usual_step)
    return bool(np.mean(is_uneven) < 0.3)


def _fits_an_axis(variable: Variable, axes: Mapping[str, Vector]) -> bool:
    return any(len(x) in variable.data.shape for x in axes.values())


def _axis_and_rows(name: str, y: Matrix, axes: Mapping[str, Vector]) -> tuple[Vector, Matrix]:
    """The axis vector that fits the matrix, and the matrix with a spectrum in each row."""
    fitting = {axis_name: x for axis_name, x in axes.items() if len(x) in y.shape}
    if not fitting:
        raise DataError(f"{name} has no axis: no vector of wavelengths fits its shape {y.shape}")
    # 1, 2, 3 numbers the samples where there is another vector.
    not_counting = {axis_name: x for axis_name, x in fitting.items() if x[0] > 1 or x[1] - x[0] != 1}
    fitting = not_counting or fitting
    if len({x.tobytes() for x in fitting.values()}) > 1:
        raise DataError(f"the axis of {name} could be {' or '.join(fitting)}; save it with only one of them")
    if y.shape[0] == y.shape[1]:
        raise DataError(f"{name} is square, so its spectra could be its rows or its columns")
    x = next(iter(fitting.values()))
    if y.shape[1] != len(x):
        y = y.T
    return x, y


def _chosen_name(
    block: str | None, variables: Mapping[str, Variable], candidates: Sequence[str], *, what: str, missing: str
) -> str:
    """`block`, or else the only candidate. Errors call several candidates `what`, and the lack of any `missing`."""
    if block is not None and block in variables:
        return block
    if block is None and len(candidates) == 1:
        return candidates[0]
    if not variables:
        raise DataError("it holds no numeric matrix and no DataSet object")
    listed = (candidates or list(variables))[:_MOST_LISTED_VARIABLES]
    shapes = ", ".join("{} ({} x {})".format(name, *variables[name].data.shape) for name in listed)
    if block:
        raise DataError(f'it has no matrix "{block}"; choose one as FILE.mat:NAME from {shapes}')
    if candidates:
        raise DataError(f"it holds several sets of {what}; choose one as FILE.mat:NAME from {shapes}")
    raise DataError(f"it holds no {missing}, only {shapes}")


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    """Register the reader."""
    return [MatlabReader]
