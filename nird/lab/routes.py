"""Which product each spectrum of a file belongs to."""

from collections.abc import Sequence
from typing import NamedTuple

from nird.data.results import Result
from nird.data.spectra import Spectra
from nird.lab.plans import Plan
from nird.prediction.pipeline import Pipeline
from nird.tables.labels import label_key


class Choice(NamedTuple):
    route: int
    fault: str = ""


def choose_routes(
    plan: Plan, routes: Sequence[int], spectra: Spectra, identity: Pipeline | None
) -> list[Choice | None]:
    """For each spectrum, one of the `routes` that take its file, or None."""
    answers: list[Result | None] = [None] * len(spectra)
    if identity and any(plan.routes[index].material for index in routes):
        answers = [result for batch in identity.batches(identity.measurements(spectra)) for result in batch]
    return [
        _choose(plan, [index for index in routes if plan.routes[index].takes_scan(sample_id, scan)], answer)
        for sample_id, scan, answer in zip(spectra.ids, spectra.scans, answers, strict=True)
    ]


def _choose(plan: Plan, routes: Sequence[int], answer: Result | None) -> Choice | None:
    if answer is None or not routes:
        return Choice(routes[0]) if routes else None
    found = label_key(str(answer.value or ""))
    # A scan that is named as one product is never quietly taken for another.
    named = [index for index in routes if any(plan.routes[index].conditions)]
    if named and named[0] == routes[0]:
        routes = [index for index in named if plan.routes[index].conditions == plan.routes[named[0]].conditions]
    for index in routes:
        if label_key(plan.routes[index].material or found) == found:
            return Choice(index)
    if not named:
        return Choice(len(plan.routes) - 1)
    # A check sample is often not the product's material.
    if plan.is_check(answer.sample_id):
        return Choice(named[0])
    finding = f'identified as "{answer.value}"' if found else f"not identified ({answer.reasons})"
    return Choice(named[0], f'the material must be "{plan.routes[named[0]].material}", but it was {finding}')
