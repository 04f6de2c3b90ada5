"""What is applied to new results as they are stored. It all shares their transaction, so it happens exactly once."""

import time
from hashlib import sha256

from nird.data.results import Result
from nird.lab.averages import averages
from nird.lab.plans import Plan
from nird.lab.specifications import Corrections, reported
from nird.monitoring.check_samples import CheckHistory, CheckRules, moment_of
from nird.store import Entry, Store

WAITING = "FROM replicates WHERE average IS NULL AND instrument = ?"


class Finisher:
    def __init__(self, plan: Plan, store: Store) -> None:
        self._plan, self._store = plan, store
        self._rules = {route.product: route.rules for route in plan.routes}
        self._windows = {route.product: route.replicate_seconds for route in plan.routes}
        self._routes = {(route.product, route.setup): route for route in reversed(plan.routes)}
        self._plain = not (plan.check_pattern or any(route.rules or route.replicates for route in plan.routes))
        self._may_wait = True  # an earlier run may have left sets open

    def add(self, entries: list[Entry]) -> list[Result]:
        """Store these, and the averages of the sets that they complete."""
        if corrections := Corrections(self._store, self._plan.instrument):
            entries = [Entry(number, setup, corrections.applied(result)) for number, setup, result in entries]
        if history := self._history(entries) if self._plan.check_pattern and entries else None:
            entries = self._checked(entries, history)
        if not self._plain:
            entries = [Entry(number, setup, self._reported(setup, result)) for number, setup, result in entries]
        added = self._store.add_results(entries)
        if history:
            history.save(self._store)
        for entry in {each.measurement: each for each in entries if each.result.kind == "replicate"}.values():
            added += self._join(entry)
        return added

    def close_sets(self, *, last_chance: bool) -> list[Result]:
        """Average the incomplete sets whose time is up.

        The wait counts from when a scan was stored, since an instrument's clock may be wrong. A run that is
        about to end cannot wait, and goes by that clock too.
        """
        if not self._may_wait:
            return []
        sql = f"SELECT first, product, max(stored), min(measured) {WAITING} GROUP BY first"
        sets = self._store.query(sql, self._plan.instrument)
        self._may_wait = bool(sets)
        due = [
            first
            for first, product, stored, measured in sets
            if abs(time.time() - (min(stored, measured) if last_chance else stored)) >= self._windows.get(product, 0)
        ]
        if not due:
            return []
        with self._store.transaction():
            return [result for first in due for result in self._close(first)]

    def _reported(self, setup: int, result: Result) -> Result:
        route = self._routes.get((result.product, setup))
        return reported(result, (route.rules if route else self._rules.get(result.product, {})).get(result.property))

    def _checked(self, entries: list[Entry], history: CheckHistory) -> list[Entry]:
        problems = {entry.measurement: history.problems(moment_of(entry)) for entry in entries}
        faults = [(number, reason) for number, reasons in problems.items() for reason in reasons]
        self._store.execute_many("INSERT INTO faults VALUES (?, 'warning', ?)", faults)
        checked = []
        for number, setup, result in entries:
            reasons = "; ".join(problems[number])
            checked.append(Entry(number, setup, result.flagged("warning", reasons) if reasons else result))
        return checked

    def _history(self, entries: list[Entry]) -> CheckHistory:
        tolerances = {
            product: {name: each.check_tolerance for name, each in rules.items()}
            for product, rules in self._rules.items()
        }
        rules = CheckRules(self._plan.check_hours, tolerances)
        new = [entry for entry in entries if entry.result.kind == "check"]
        return CheckHistory(self._store, self._plan.instrument, rules, new, min(map(moment_of, entries)))

    def _join(self, entry: Entry) -> list[Result]:
        result, (measured, _) = entry.result, moment_of(entry)
        route = self._routes.get((result.product, entry.setup))
        # Without a route, the scan was computed just before a reload.
        route = route or next((each for each in self._plan.routes if each.product == result.product), None)
        wanted, window = (route.replicates, route.replicate_seconds) if route else (0, 0)
        key = (result.instrument, result.product, result.sample_id)
        sql = f"""SELECT first, count(*) {WAITING} AND product = ? AND sample_id = ? GROUP BY first
            HAVING max(abs(measured - ?)) <= ? ORDER BY first DESC LIMIT 1"""
        [(first, count)] = self._store.query(sql, *key, measured, window) or [(entry.measurement, 0)]
        row = (entry.measurement, first, *key, wanted, measured, time.time())
        self._store.query("INSERT INTO replicates VALUES (?, ?, NULL, ?, ?, ?, ?, ?, ?)", *row)
        self._may_wait = True
        return self._close(first) if count + 1 >= wanted else []

    def _close(self, first: int) -> list[Result]:
        store, instrument = self._store, self._plan.instrument
        members = store.query(f"SELECT measurement, wanted {WAITING} AND first = ? ORDER BY 1", instrument, first)
        if not members:  # the instrument's thread from before a reload was quicker
            return []
        scans = [store.current(measurement) for measurement, _ in members]
        digest = sha256(f"the average of the set from {first}".encode()).digest()[:16]
        number = store.insert(
            """INSERT INTO measurements SELECT NULL, ?1, ?1, instrument, sample_id, measured_at, source, position
            FROM measurements WHERE id = ?2""",
            digest,
            first,
        )
        store.execute_many("UPDATE replicates SET average = ? WHERE measurement = ?", [(number, m) for m, _ in members])
        rules = self._rules.get(scans[0][0].result.product, {})
        return store.add_results(averages(number, scans, members[-1][1], rules))
