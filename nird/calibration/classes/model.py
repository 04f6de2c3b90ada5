"""Building a class model from the master's spectra and their labels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from nird.calibration.classes.labels import class_numbers, classes_in, labels_of
from nird.calibration.classes.problem import ClassProblem, Terms
from nird.calibration.regression.model import assemble, groups_of, prepare
from nird.calibration.regression.pls import Choices, Samples, fit_property
from nird.calibration.threads import on_one_thread
from nird.chemometrics.envelope import Envelope, fit_envelope
from nird.chemometrics.linear_classifiers import METHODS
from nird.chemometrics.nuisance import Covariance
from nird.chemometrics.preprocessing import Preprocessing
from nird.chemometrics.validation import Folding, assign_folds
from nird.data.pairing import text_column
from nird.data.signatures import type_checked
from nird.data.spectra import Indices, Matrix, References, Spectra, ids_where
from nird.errors import DataError, UsageError, about, listed, unknown
from nird.model.classifier import Classifier, appearance
from nird.model.model import Model
from nird.tables.headings import role
from nird.tables.labels import label_key

MIN_IN_A_CLASS, MOST_CLASSES = 4, 100
FOLDS = 5
# So many classes of each label get a PLS model of their own, on which transfers are judged.
_MOST_INDICATORS = 6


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
    """A classifier for each named reference column, or else for each that looks like classes."""
    method, terms = method.lower(), Terms(cross_terms, cross_threshold)
    checked = _checked_options(method, options or {}, terms)
    group = group and text_column(group, references)
    names = [text_column(name, references) for name in properties] or _class_columns(spectra, references, group)
    labelled = {name: labels_of(spectra, references, name) for name in names}
    rows = np.array([any(map(label_key, row)) for row in zip(*(texts for texts, _ in labelled.values()), strict=True)])
    # Most of a peak table is zeros, and no continuous spectrum is.
    peak_table = spectra.x_unit == "m/z" or (spectra.x_unit == "unknown" and (spectra.y == 0).mean() > 0.5)
    if peak_table and preprocess:
        raise UsageError("a peak table is scaled to its base peak and takes no preprocessing; leave out --preprocess")
    X, ids, preprocessing = prepare(spectra, rows, preprocess, ranges)
    samples = Samples(X, ids, groups_of(spectra, references, group, rows))
    classifiers, notes = [], []
    for name, (texts, own_notes) in labelled.items():
        with about(name):
            classes = classes_in(texts)
            labels = class_numbers(ids_where(texts, rows), classes)
            problem = _problem(samples, labels, classes, preprocessing, bool(peak_table), cv, seed)
            classifier = _fit(name, classes, labels, problem, ids, method, checked, terms)
            indicators = []
            choices = Choices(preprocessing, None, min(FOLDS, len(set(samples.groups))), seed, False, None, 1)
            for place in range(len(classes))[len(classes) == 2 : _MOST_INDICATORS]:
                # The jitter leaves PLS a direction to take where the classes' means coincide.
                jitter = np.random.default_rng(seed).normal(0, 1e-4, len(labels))
                member = np.where(labels < 0, np.nan, (labels == place) + jitter)
                indicators.append(
                    replace(fit_property(f"{name}={classes[place]}", "", samples, member, choices), outliers={})
                )
        classifiers.append(replace(classifier, memberships=tuple(indicators)))
        notes += own_notes
        if not (last := classifiers[-1].trainings[-1]).converged:
            notes.append(
                f"{name}: training did not converge in {last.corrections:,} corrections, so the classes may not be"
                " separable; it kept the weights that made the fewest errors"
            )
    model = replace(assemble(spectra, preprocessing.x, X, ids, classifiers, notes), seed=int(seed), group=group or "")
    return replace(model, x_unit="m/z" if peak_table else model.x_unit)


def _checked_options(method: str, options: Mapping[str, Any], terms: Terms) -> dict[str, float]:
    if method != "auto" and method not in METHODS:
        raise UsageError(unknown("classifier", method, ["auto", *METHODS]))
    if terms.between < 0 or not 0 < (1 if terms.threshold is None else terms.threshold) <= 1:
        raise UsageError("cross terms must be 0 or more, and their threshold above 0 and at most 1")
    known = [METHODS[method].parameter] if method in METHODS else []
    if wrong := [name for name in options if name not in known]:
        raise UsageError(unknown(f"{method} option", wrong[0], known))
    try:
        values = {name: float(value) for name, value in options.items()}
    except ValueError:
        values = dict.fromkeys(options, np.nan)
    least = {"plsda": 1, "logistic": 1e-9}.get(method, 0)
    if not all(least <= value < np.inf for value in values.values()):
        raise UsageError(f"{method} option {known[0]} must be a number of {least:g} or more")
    return values


def _class_columns(spectra: Spectra, references: References, group: str | None) -> list[str]:
    columns = [name for name in {**references.texts, **references.values} if name != group]
    # A date, an operator or a test set can look like classes.
    columns = [name for name in columns if role(name)[0] in ("", "product")] or columns
    counts = {name: len(classes_in(labels_of(spectra, references, name)[0])) for name in columns}
    # With none that fits, the first is tried, so that the message says what is wrong with it.
    return [name for name, count in counts.items() if 2 <= count <= len(spectra) / MIN_IN_A_CLASS] or columns[:1]


def _problem(
    samples: Samples,
    labels: Indices,
    classes: Sequence[str],
    preprocessing: Preprocessing,
    peak_table: bool,
    cv: Folding,
    seed: int,
) -> ClassProblem:
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise DataError(
            f"a class model needs from 2 to {MOST_CLASSES} classes; got {len(classes)} ({listed(classes, 3)})"
        )
    for place, each in enumerate(classes):
        if (count := len(set(ids_where(samples.ids, labels == place)))) < MIN_IN_A_CLASS:
            raise DataError(
                f'each class needs at least {MIN_IN_A_CLASS} samples, and "{each}" has {count};'
                " add some, or clear its labels"
            )
    known = labels >= 0
    groups, labels = ids_where(samples.groups, known), labels[known]
    folds = assign_folds(groups, cv or min(FOLDS, len(set(groups))), seed, strata=labels)
    if lone := [each for place, each in enumerate(classes) if len(set(folds[labels == place])) < 2]:
        raise DataError(f'class "{lone[0]}" lies in one group, so it cannot be cross-validated; leave out --group')
    return ClassProblem(samples.spectra[known], labels, folds, preprocessing, peak_table)


def _fit(
    name: str,
    classes: tuple[str, ...],
    labels: Indices,
    problem: ClassProblem,
    ids: list[str],
    method: str,
    options: Mapping[str, float],
    terms: Terms,
) -> Classifier:
    tried = problem.choose(method, options, terms)
    linear, pairs, training = problem.finish(tried, terms)
    trainings = [training]
    if terms != Terms():
        trainings.insert(0, problem.finish(problem.cross_validate([tried.setting], Terms())[0], Terms())[2])
    known = labels >= 0
    seen, numbers = appearance(problem.spectra, problem.peak_table), assign_folds(ids_where(ids, known), "loo")
    envelopes = tuple(
        _envelope(seen[rows], numbers[rows], problem) for rows in problem.labels == np.arange(len(classes))[:, None]
    )
    guesses, declined = np.full(len(labels), -1), np.zeros(len(labels), dtype=bool)
    guesses[known], declined[known] = tried.guesses, tried.undecided
    setting = tried.setting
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
        envelopes=envelopes,
        trainings=tuple(trainings),
        labels=labels,
        cross_validated=guesses,
        declined=declined,
        memberships=(),
    )


def _envelope(members: Matrix, numbers: Indices, problem: ClassProblem) -> Envelope:
    """Generous: it must tell another material from this one, not a poor scan from a good one."""
    points, variance = members.shape[1], members.var(axis=0).mean() + 1e-12 * np.square(members).mean()
    floor = np.full(points, variance if problem.peak_table else 1e-3 * variance)
    return fit_envelope(members, numbers, Covariance(np.empty((0, points)), floor))
