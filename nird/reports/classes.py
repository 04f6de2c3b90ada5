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
SHOWN_THRESHOLD, SHOWN_CLUSTERS = 0.8, 5


def class_report(
    model: Model, figures: Mapping[str, Mapping[str, Any]], notes: Sequence[str], transfer: Transfer | None = None
) -> Report:
    properties = []
    for each in model.predictors:
        if isinstance(each, Classifier) and (own := figures.get(each.name)) is not None:
            source = "the test set" if "statuses" in own else "cross-validation"
            properties.append({**each.summary(), **own, "name": each.name, "source": source, **_graph(each, model)})
    return render("classes.html", model=model, transfer=transfer, notes=notes, properties=properties)


def _graph(each: Classifier, model: Model) -> dict[str, Any]:
    present: Mask = peaks(model.calibration[each.labels >= 0], each.peak_table)
    used = np.flatnonzero(present.any(axis=0))
    graphs = {threshold: within_group(present[:, used], threshold) for threshold in THRESHOLDS.tolist()}
    found = {threshold: clusters(edges) for threshold, edges in graphs.items()}
    largest = [len(groups[0]) if groups else 0 for groups in found.values()]
    return {
        "edges": _against_threshold([len(edges) for edges in graphs.values()], "Edges", AFTER),
        "largest": _against_threshold(largest, "Peaks in the largest cluster", BEFORE),
        "threshold": SHOWN_THRESHOLD,
        "clusters": [
            listed([f"{x:g}" for x in model.x[used[group]]], 20) for group in found[SHOWN_THRESHOLD][:SHOWN_CLUSTERS]
        ],
    }


@plot
def _against_threshold(axes: Axes, counts: Sequence[int], label: str, colour: str) -> None:
    axes.plot(THRESHOLDS, counts, "o-", color=colour, markersize=4)
    axes.set(xlabel="Similarity threshold", ylabel=label, ylim=(0, None))
