"""Gathering replicates into sets, and storing each set's average exactly once."""

import time
from collections.abc import Sequence

from nird.data.results import Result
from nird.lab.averages import finish_average
from nird.lab.finish import Draft, with_findings
from nird.lab.plans import Plan, Route
from nird.monitoring.joins import seconds
from nird.store import Ledger
from nird.store.doubts import open_doubts
from nird.store.replicates import OpenSet, Replicate, close_set, join_set, replicates_of
from nird.store.result_rows import Entry
from nird.store.results import current_entries, insert_results
from nird.trust.alarms import judge_waiting_values
from nird.trust.doubts import findings_against


def average_completed_sets(store: Ledger, plan: Plan, drafts: Sequence[Draft]) -> list[Entry]:
    """Add each replicate to its set, and store the averages of those now whole. After their results are inserted."""
    averages = []
    for draft in drafts:
        result = draft.prediction.results[0]
        if result.kind != "replicate":
            continue
        replicate = Replicate(
            measurement=draft.measurement,
            instrument=result.instrument,
            product=result.product,
            sample_id=result.sample_id,
            wanted=draft.route.replicates,
            measured=seconds(result.measured_at),
            stored=time.time(),
        )
        first, count = join_set(store, replicate, draft.route.replicate_seconds)
        if count >= replicate.wanted:
            averages += _store_average(store, plan, first, draft.route)
    return averages


def average_overdue_sets(store: Ledger, plan: Plan, sets: Sequence[OpenSet], *, last_chance: bool) -> list[Entry]:
    """Store the averages of the incomplete `sets` whose time is up.

    The wait counts from when a scan was stored, since an instrument's clock may be wrong. A run that is
    about to end cannot wait, and goes by that clock too.
    """
    windows = {route.product: route.replicate_seconds for route in plan.every_route}
    overdue = []
    for open_set in sets:
        waiting_since = min(open_set.last_stored, open_set.first_measured) if last_chance else open_set.last_stored
        if abs(time.time() - waiting_since) >= windows.get(open_set.product, 0):
            overdue.append(open_set.first)
    if not overdue:
        return []
    with store.transaction():
        averages = [average for first in overdue for average in _store_average(store, plan, first, None)]
        judge_waiting_values(store, plan.instrument, averages)
    return averages


def _store_average(store: Ledger, plan: Plan, first: int, route: Route | None) -> list[Entry]:
    measurement = close_set(store, plan.instrument, first)
    if measurement is None:  # the instrument's thread from before a reload was quicker
        return []
    replicates = replicates_of(store, measurement)
    entries = [entry for replicate in replicates for entry in current_entries(store, replicate.measurement)]
    if route is None:
        # A doubt may have been raised while the set was waiting.
        doubts = open_doubts(store, plan.instrument)
        entries = [with_findings(entry, findings_against(entry, doubts)) for entry in entries]
    route = route or _route_of(plan, entries[-1].result)
    averages = finish_average(measurement, entries, replicates[-1].wanted, route.rules if route else {})
    insert_results(store, averages)
    return averages


def _route_of(plan: Plan, result: Result) -> Route | None:
    """Products without a name are called after their model, so several may share one."""
    named = [route for route in plan.every_route if route.product == result.product]
    path = result.file.removeprefix(f"{plan.folder}/")
    fitting = [route for route in named if route.takes_path(path)]
    return next(iter(fitting or named), None)
