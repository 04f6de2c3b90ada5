"""Class models on mass spectra, beside the figures that Jurs and Isenhour give for oxygen."""

import time

import numpy as np

import nird
from benchmarks import data
from benchmarks.printing import table

QUESTIONS = ("has_oxygen", "h_gt_14", "h_over_c_gt_2")
CROSS_TERMS = 27
THE_TEXT = {"has_oxygen": ("0.977-0.987", "0.54-0.77")}


def run() -> None:
    spectra, references = data.spectra("mass_spectra", "spectra"), data.references("mass_spectra")
    sets = np.array(references.texts["set"])
    calibration, test = (spectra.take(np.flatnonzero(sets == name)) for name in ("calibrate", "test"))
    accuracies, trainings = [], []
    for question in QUESTIONS:
        for method, terms in (("auto", 0), ("plsda", 0), ("tlu", 0), ("tlu", CROSS_TERMS)):
            start = time.process_time()
            model = nird.calibrate_classes(
                calibration, references, properties=[question], method=method, cross_terms=terms
            )
            seconds = time.process_time() - start
            found = nird.validate(model, test, references, transfer=None).properties[question]
            shares = [found[key] for key in ("accuracy", "declined", "accuracy_answered", "majority_rate")]
            accuracies.append([question, method + f" + {terms} terms" * bool(terms), *shares, seconds])
        without, with_terms = model.predictors[0].trainings
        counts = [each.corrections for each in (without, with_terms)]
        pruned = f"{without.pruned_linear}, {with_terms.pruned_linear}"
        trainings.append([question, *counts, counts[1] / counts[0], pruned, *THE_TEXT.get(question, ("", ""))[::-1]])
    header = ["Question", "Method", "Accuracy", "Declined", "Accuracy of the rest", "Majority class", "Training, s"]
    table(f"{len(calibration)} calibration and {len(test)} test spectra", header, accuracies)
    header = ["Question", "Corrections", "With terms", "Ratio", "Linear features pruned, without and with"]
    table(
        f"`tlu` with {CROSS_TERMS} cross terms",
        [*header, "The text's ratio", "The text's accuracy"],
        trainings,
        digits=2,
    )
