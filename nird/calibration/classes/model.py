"""Building a class model from the master's spectra and their labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nird.calibration.assembly import Samples, assemble, gather_samples, groups_of, prepare, require_seed
from nird.calibration.classes.labels import class_numbers, classes_in, labels_of
from nird.calibration.classes.problem import NO_TERMS, ClassProblem, Terms, Tried
from nird.calibration.regression.pls import Choices, fit_property
from nird.calibration.threads import on_one_thread
from nird.chemometrics.envelope import Envelope, fit_envelope
from nird.chemometrics.linear_classifiers import METHODS
from nird.chemometrics.nuisance import Covariance
from nird.chemometrics.preprocessing import Preprocessing
from nird.chemometrics.validation import Folding, assign_folds
from nird.data.pairing import text_column
from nird.data.replicates import replicates_by_labels
from nird.data.signatures import type_checked
from nird.data.spectra import Indices, References, Spectra, ids_where
from nird.errors import DataError, UsageError, about, listed, unknown
from nird.model.classifier import Classifier, appearance
from nird.model.model import Model
from nird.model.pls import PlsRegression
from nird.tables.headings import role
from nird.tables.labels import label_key

MIN_IN_A_CLASS = 4
MOST_CLASSES = 100
FOLDS = 5
# So many classes of each label get a PLS model of their own, on which transfers are judged.
_MOST_MEMBERSHIPS = 6
_LEAST_PARAMETER = {"plsda": 1, "logistic": 1e-9}


@type_checked
@on_one_thread
def calibrate_classes(
    spectra: Spectra,
    references: References,
    *,
    method: str = "auto",
    properties: Sequence[str] = (),
    options: Mapping[str, Any] | None = None,
    cross_terms: int = 0,
    cross_threshold: float | None = None,
    preprocess: Sequence[str] = (),
    ranges: Sequence[tuple[float, float]] = (),
    cv: Folding = None,
    group: str | None = None,
    seed: int = 0,
) -> Model:
    """Build a classifier for each property whose values are classes.

    Parameters
    ----------
    spectra : Spectra
        The master's calibration spectra, with `y` of shape (spectra, points). They count as a peak table if the
        axis is in m/z, or if it has no unit and most values are zero.
    references : References
        The labels, as text or numbers, joined to the spectra by sample ID. Letter case does not matter.
    method : {"auto", "logistic", "plsda", "tlu"}, default "auto"
        "auto" takes logistic regression, unless PLS-DA makes clearly fewer errors in cross-validation.
    properties : list of str, optional
        The reference columns to model. By default, each that looks like classes.
    options : dict, optional
        The parameter of a named method: "C" for logistic, "components" for plsda or "dead_zone" for tlu. By
        default it is cross-validated.
    cross_terms : int, default 0
        Add between-group cross terms: for each class, this many pairs of peaks that tell it from the others.
    cross_threshold : float, optional
        Add within-group cross terms: every pair of peaks at least this similar; above 0 and at most 1.
    preprocess : list of str, optional
        Steps such as "snv" or "d1:15", applied in order after the ranges are cut. A peak table takes none.
    ranges : list of (low, high), optional
        The parts of the axis to keep, in its unit, ends included. By default, all of it.
    cv : "loo" or int, optional
        Leave-one-out, or the number of folds. By default 5 folds, with the classes spread evenly.
    group : str, optional
        A reference column, such as a batch. Samples with the same entry stay in one fold, as replicates always do.
    seed : int, default 0
        Seeds the folds; 0 or more.

    Returns
    -------
    Model
        `classes` lists its answers, and `summary()` gives its accuracy in cross-validation.

    Raises
    ------
    UsageError
        If an argument is wrong.
    DataError
        If the data cannot give a model. A property needs from 2 to 100 classes, each of at least 4 samples.
    """
    require_seed(seed)
    method = method.lower()
    if method != "auto" and method not in METHODS:
        raise UsageError(unknown("classifier", method, ["auto", *METHODS]))
    terms = _checked_terms(cross_terms, cross_threshold)
    parameters = _checked_options(method, options or {})
    group_column = text_column(group, references) if group else ""
    names = [text_column(name, references) for name in properties]
    if not names:
        names = _class_columns(spectra, references, group_column)

    columns = {name: labels_of(spectra, references, name) for name in names}
    has_label = np.zeros(len(spectra), dtype=bool)
    for texts, _ in columns.values():
        has_label |= [bool(label_key(text)) for text in texts]
    peak_table = _is_peak_table(spectra)
    if peak_table and preprocess:
        raise UsageError("a peak table is scaled to its base peak and takes no preprocessing; leave out --preprocess")
    X, ids, preprocessing = prepare(spectra, has_label, preprocess, ranges)
    groups = groups_of(spectra, references, group_column, has_label)
    all_labels = np.column_stack([class_numbers(texts, classes_in(texts)) for texts, _ in columns.values()])[has_label]
    replicates = replicates_by_labels(ids, np.where(all_labels < 0, np.nan, all_labels))
    samples, notes = gather_samples(X, ids, groups, replicates)

    classifiers = []
    for name, (texts, label_notes) in columns.items():
        with about(name):
            classes = classes_in(texts)
            labels = class_numbers(ids_where(texts, has_label), classes)
            _require_enough(samples.names, labels, classes)
            known = labels >= 0
            problem = ClassProblem(
                spectra=X[known],
                labels=labels[known],
                folds=_folds(ids_where(samples.groups, known), labels[known], classes, cv, seed),
                preprocessing=preprocessing,
                peak_table=peak_table,
            )
            tried = problem.choose(method, parameters, terms)
            classifier = _fit(name, classes, labels, samples.names, problem, tried, terms)
            classifiers.append(replace(classifier, memberships=_memberships(classifier, samples, preprocessing, seed)))
        notes += label_notes
        training = classifier.trainings[-1]
        if not training.converged:
            notes.append(
                f"{name}: training did not converge in {training.corrections:,} corrections, so the classes may not be"
                " separable; it kept the weights that made the fewest errors"
            )
    model = assemble(spectra, preprocessing.x, samples, classifiers, notes)
    return replace(model, seed=seed, group=group_column, x_unit="m/z" if peak_table else model.x_unit)


def _is_peak_table(spectra: Spectra) -> bool:
    if spectra.x_unit == "unknown":
        # Most of a peak table is zeros, and no continuous spectrum is.
        return bool((spectra.y == 0).mean() > 0.5)
    return spectra.x_unit == "m/z"


def _checked_terms(count: int, threshold: float | None) -> Terms:
    if count < 0 or (threshold is not None and not 0 < threshold <= 1):
        raise UsageError("cross terms must be 0 or more, and their threshold above 0 and at most 1")
    return Terms(count, threshold)


def _checked_options(method: str, options: Mapping[str, Any]) -> dict[str, float]:
    known = [METHODS[method].parameter] if method in METHODS else []
    for name in options:
        if name not in known:
            raise UsageError(unknown(f"{method} option", name, known))
    least = _LEAST_PARAMETER.get(method, 0)
    values = {}
    for name, given in options.items():
        try:
            values[name] = float(given)
        except (TypeError, ValueError):
            values[name] = np.nan
        if not least <= values[name] < np.inf:
            raise UsageError(f"{method} option {name} must be a number of {least:g} or more")
    return values


def _class_columns(spectra: Spectra, references: References, group_column: str) -> list[str]:
    columns = [name for name in {**references.texts, **references.values} if name != group_column]
    if not columns:
        raise DataError("the reference file has no column of class labels")
    # A date, an operator or a test set can look like classes.
    columns = [name for name in columns if role(name)[0] in ("", "product")] or columns
    fitting = []
    for name in columns:
        texts, _ = labels_of(spectra, references, name)
        if 2 <= len(classes_in(texts)) <= len(spectra) / MIN_IN_A_CLASS:
            fitting.append(name)
    # With none that fits, the first is tried, so that the message says what is wrong with it.
    return fitting or columns[:1]


def _require_enough(sample_names: Sequence[str], labels: Indices, classes: Sequence[str]) -> None:
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise DataError(
            f"a class model needs from 2 to {MOST_CLASSES} classes; got {len(classes)} ({listed(classes, 3)})"
        )
    for place, class_name in enumerate(classes):
        count = len(set(ids_where(sample_names, labels == place)))
        if count < MIN_IN_A_CLASS:
            raise DataError(
                f'each class needs at least {MIN_IN_A_CLASS} samples, and "{class_name}" has {count};'
                " add some, or clear its labels"
            )


def _folds(groups: Sequence[str], labels: Indices, classes: Sequence[str], cv: Folding, seed: int) -> Indices:
    folds = assign_folds(groups, cv or min(FOLDS, len(set(groups))), seed, strata=labels)
    for place, class_name in enumerate(classes):
        if len(set(folds[labels == place])) < 2:
            raise DataError(
                f'class "{class_name}" lies in one group, so it cannot be cross-validated; leave out --group'
            )
    return folds


def _fit(
    name: str,
    classes: tuple[str, ...],
    labels: Indices,
    sample_names: list[str],
    problem: ClassProblem,
    tried: Tried,
    terms: Terms,
) -> Classifier:
    """The classifier of the chosen setting. `labels` and `sample_names` also cover the rows without a label."""
    setting = tried.setting
    linear, pairs, training = problem.finish(tried, terms)
    trainings = [training]
    if terms != NO_TERMS:
        # The same setting without cross terms shows what they add.
        [without_terms] = problem.cross_validate([setting], NO_TERMS)
        trainings.insert(0, problem.finish(without_terms, NO_TERMS).training)

    known = labels >= 0
    guesses = np.full(len(labels), -1)
    guesses[known] = tried.guesses
    declined = np.zeros(len(labels), dtype=bool)
    declined[known] = tried.undecided
    return Classifier(
        name=name,
        classes=classes,
        method=setting.method,
        options={METHODS[setting.method].parameter: setting.value},
        preprocessing=problem.preprocessing.fit(problem.spectra),
        scaling=setting.scaling,
        peak_table=problem.peak_table,
        pairs=pairs,
        weights=linear.weights,
        intercepts=linear.intercepts,
        dead_zone=linear.dead_zone,
        envelopes=_envelopes(problem, ids_where(sample_names, known), len(classes)),
        trainings=tuple(trainings),
        labels=labels,
        cross_validated=guesses,
        declined=declined,
        memberships=(),
    )


def _envelopes(problem: ClassProblem, sample_names: Sequence[str], class_count: int) -> tuple[Envelope, ...]:
    """One for each class. Generous: it must tell another material from this one, not a poor scan from a good one."""
    spectra = appearance(problem.spectra, problem.peak_table)
    points = spectra.shape[1]
    sample_numbers = assign_folds(sample_names, "loo")
    envelopes = []
    for place in range(class_count):
        is_member = problem.labels == place
        members = spectra[is_member]
        variance = members.var(axis=0).mean() + 1e-12 * np.square(members).mean()
        floor = np.full(points, variance if problem.peak_table else 1e-3 * variance)
        envelopes.append(fit_envelope(members, sample_numbers[is_member], Covariance(np.empty((0, points)), floor)))
    return tuple(envelopes)


def _memberships(
    classifier: Classifier, samples: Samples, preprocessing: Preprocessing, seed: int
) -> tuple[PlsRegression, ...]:
    """PLS models that give 1 for a class's members and 0 for the rest."""
    labels = classifier.labels
    choices = Choices(preprocessing=preprocessing, cv=min(FOLDS, len(set(samples.groups))), seed=seed)
    # The jitter leaves PLS a direction to take where the classes' means coincide.
    jitter = np.random.default_rng(seed).normal(0, 1e-4, len(labels))
    # Of two classes, one says all.
    first = 1 if len(classifier.classes) == 2 else 0
    memberships = []
    for place in range(first, min(len(classifier.classes), _MOST_MEMBERSHIPS)):
        membership = np.where(labels < 0, np.nan, (labels == place) + jitter)
        regression = fit_property(f"{classifier.name}={classifier.classes[place]}", "", samples, membership, choices)
        memberships.append(replace(regression, outliers={}))
    return tuple(memberships)
