"""Building a model from the master's spectra and reference values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nird.calibration.assembly import Samples, assemble, gather_samples, groups_of, prepare, require_seed
from nird.calibration.regression.pls import MOST_FACTORS_SEARCHED, Choices, fit_property
from nird.calibration.threads import on_one_thread
from nird.chemometrics.validation import Folding
from nird.data.pairing import reference_values, require_column, text_column
from nird.data.replicates import replicates_by_values
from nird.data.signatures import type_checked
from nird.data.spectra import References, Spectra, Vector
from nird.errors import DataError, UsageError, about
from nird.model.model import Model
from nird.model.pls import PlsRegression
from nird.plugin_api.contracts import Selector
from nird.plugin_api.options import configure
from nird.plugin_api.registry import Registry


@type_checked
@on_one_thread
def calibrate(
    spectra: Spectra,
    references: References,
    *,
    properties: Sequence[str] = (),
    components: int | None = None,
    preprocess: Sequence[str] = (),
    ranges: Sequence[tuple[float, float]] = (),
    cv: Folding = None,
    group: str | None = None,
    seed: int = 0,
    optimize: bool = False,
    select: str | None = None,
    options: Mapping[str, Any] | None = None,
    repeats: int = 1,
    remove_outliers: bool = False,
    registry: Registry | None = None,
) -> Model:
    """Build a mean-centred PLS1 model for each property.

    Parameters
    ----------
    spectra : Spectra
        The master's calibration spectra, with `y` of shape (spectra, points). Those with one ID are replicates,
        and so are copies, and those named like "100_1" and "100_2" whose reference values agree.
    references : References
        The laboratory values, joined to the spectra by sample ID. A missing value leaves the sample out for that
        property only.
    properties : list of str, optional
        The reference columns to model. By default, every numeric one.
    components : int, optional
        The number of PLS factors. By default the fewest, up to 20, whose cross-validated error is not clearly above
        the least (Haaland and Thomas).
    preprocess : list of str, optional
        Steps such as "snv", "msc", "detrend" or "d1:15", applied in order after the ranges are cut.
    ranges : list of (low, high), optional
        The parts of the axis to keep, in its unit, ends included. By default, all of it.
    cv : "loo" or int, optional
        Leave-one-out, or the number of folds. By default leave-one-out up to 50 samples, then 10 folds.
    group : str, optional
        A reference column, such as a batch. Samples with the same entry stay in one fold, as replicates always do.
    seed : int, default 0
        Seeds the folds and the selection; 0 or more.
    optimize : bool, default False
        Search preprocessing, ranges and factors. `preprocess` and `components` then fix their part of the search.
    select : str, optional
        The name of a variable selector, such as "vpsai" or "cars".
    options : dict, optional
        The selector's options, by name.
    repeats : int, default 1
        How often to run the selector. The subset with the least RMSECV is kept.
    remove_outliers : bool, default False
        Fit once more without the samples that the first fit names as outliers.
    registry : Registry, optional
        Where to find the selector. By default, among the shipped and installed plugins.

    Returns
    -------
    Model
        `summary()` gives its figures of merit, and `notes` what needs attention.

    Raises
    ------
    UsageError
        If an argument is wrong.
    DataError
        If the data cannot give a model. A property needs 4 samples, or 10 with `optimize` or `select`.
    """
    require_seed(seed)
    selector = None
    if select:
        selector = configure((registry or Registry()).get(Selector, select), options or {})
    elif options or repeats != 1:
        raise UsageError("options and repeats belong to a selector; name one with --select")
    group_column = text_column(group, references) if group else ""
    names = _property_columns(references, properties, group_column)

    values, notes = reference_values(spectra, references, names)
    has_value = np.asarray(np.isfinite(values).any(axis=1))
    X, ids, preprocessing = prepare(spectra, has_value, preprocess, ranges)
    groups = groups_of(spectra, references, group_column, has_value)
    samples, repeat_notes = gather_samples(X, ids, groups, replicates_by_values(ids, values[has_value]))
    notes += repeat_notes
    choices = Choices(
        preprocessing=preprocessing,
        components=components,
        cv=cv,
        seed=seed,
        optimize=optimize,
        selector=selector,
        repeats=repeats,
    )

    regressions = []
    for name, y in zip(names, values[has_value].T, strict=True):
        with about(name):
            regression = fit_property(name, references.units.get(name, ""), samples, y, choices)
            if remove_outliers and regression.outliers:
                regression = _without_outliers(regression, samples, y, choices)
        notes += [f"{name}: {note}" for note in _notes_on(regression, choices)]
        regressions.append(regression)

    # A spectrum that no property kept must not shape the checks either.
    kept_rows = np.any([np.isfinite(regression.reference) for regression in regressions], axis=0)
    kept = samples.where(kept_rows)
    regressions = [regression.of_rows(kept_rows) for regression in regressions]
    model = assemble(spectra, preprocessing.x, kept, regressions, notes)
    return replace(model, seed=seed, group=group_column)


def _property_columns(references: References, wanted: Sequence[str], group_column: str) -> list[str]:
    if wanted:
        return list(dict.fromkeys(require_column(name, references) for name in wanted))
    names = [name for name in references.values if name != group_column]
    if not names:
        raise DataError("the reference file has no column of numbers; for class labels, add --classify")
    return names


def _without_outliers(first_fit: PlsRegression, samples: Samples, y: Vector, choices: Choices) -> PlsRegression:
    is_outlier = [sample_id in first_fit.outliers for sample_id in samples.ids]
    second_fit = fit_property(first_fit.name, first_fit.unit, samples, np.where(is_outlier, np.nan, y), choices)
    return replace(second_fit, removed=first_fit.outliers)


def _notes_on(regression: PlsRegression, choices: Choices) -> Iterator[str]:
    for sample_id, reason in regression.removed.items():
        yield f'removed the outlier "{sample_id}", {reason}'
    for sample_id, reason in regression.outliers.items():
        yield f'"{sample_id}" is an outlier, {reason}'
    if choices.components is None and regression.components == MOST_FACTORS_SEARCHED:
        yield (
            f"cross-validation chose {regression.components} factors, the most that it tries; more may do"
            " better (--components), or fewer after --preprocess"
        )
    reference_sd = np.nanstd(regression.reference, ddof=1)
    if regression.error >= reference_sd:
        yield (
            f"the model is no better than the mean of the reference values (error {regression.error:.3g}, their"
            f" standard deviation {reference_sd:.3g}); check that the IDs match and that the range carries a signal"
        )
    if regression.selection:
        yield (
            f"{regression.selection.variables.sum()} variables were selected on these same samples, so RMSECV"
            f" is optimistic; intervals use {regression.error:.3g}"
        )
