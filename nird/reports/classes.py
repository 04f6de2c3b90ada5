"""The report on a class model, and on its validation."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from nird.chemometrics.cross_terms import clusters, peaks, within_group
from nird.data.spectra import Mask
from nird.errors import listed
from nird.model.classifier import Classifier
from nird.model.model import Model
from nird.model.transfer import Transfer
from nird.reports.page import Report, render
from nird.reports.plots import AFTER, BEFORE, plot

THRESHOLDS = np.linspace(0.5, 1, 11).round(2)
SHOWN_THRESHOLD = 0.8
SHOWN_CLUSTERS = 5


def class_report(
    model: Model, figures: Mapping[str, Mapping[str, Any]], notes: Sequence[str], transfer: Transfer | None = None
) -> Report:
    """The page for the classifiers that have `figures`, which are from cross-validation or from a test set."""
    properties = []
    for classifier in model.predictors:
        if isinstance(classifier, Classifier) and classifier.name in figures:
            merit = figures[classifier.name]
            properties.append(
                {
                    **classifier.summary(),
                    **merit,
                    **_peak_clusters(classifier, model),
                    "name": classifier.name,
                    "source": "the test set" if "statuses" in merit else "cross-validation",
                }
            )
    return render("classes.html", model=model, transfer=transfer, notes=notes, properties=properties)


def _peak_clusters(classifier: Classifier, model: Model) -> dict[str, Any]:
    """The graph whose edges join peaks that occur together, at each threshold of similarity."""
    present: Mask = peaks(model.calibration[classifier.labels >= 0], classifier.peak_table)
    columns = np.flatnonzero(present.any(axis=0))
    graphs = {threshold: within_group(present[:, columns], threshold) for threshold in THRESHOLDS.tolist()}
    clusters_at = {threshold: clusters(edges) for threshold, edges in graphs.items()}
    edge_counts = [len(edges) for edges in graphs.values()]
    largest_sizes = [len(largest_first[0]) if largest_first else 0 for largest_first in clusters_at.values()]
    shown = [model.x[columns[cluster]] for cluster in clusters_at[SHOWN_THRESHOLD][:SHOWN_CLUSTERS]]
    return {
        "edges": _against_threshold(edge_counts, "Edges", AFTER),
        "largest": _against_threshold(largest_sizes, "Peaks in the largest cluster", BEFORE),
        "threshold": SHOWN_THRESHOLD,
        "clusters": [listed([f"{x:g}" for x in positions], 20) for positions in shown],
    }


@plot
def _against_threshold(axes: Axes, counts: Sequence[int], label: str, colour: str) -> None:
    axes.plot(THRESHOLDS, counts, "o-", color=colour, markersize=4)
    axes.set(xlabel="Similarity threshold", ylabel=label, ylim=(0, None))
