"""Drafts made again for stored measurements."""

from nird.lab.finish import Draft
from nird.lab.plans import Route
from nird.prediction.pipeline import Prediction
from nird.store.result_rows import Entry


def redraft(stored: Entry, route: Route, prediction: Prediction) -> Draft:
    """A new prediction for a stored measurement, under the ID, time, file and kind that it was given."""
    old = stored.result
    results = [
        result._replace(sample_id=old.sample_id, measured_at=old.measured_at, file=old.file, kind=old.kind)
        for result in prediction.results
    ]
    return Draft(stored.measurement, route, Prediction(results, prediction.findings))
