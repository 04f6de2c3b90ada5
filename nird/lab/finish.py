"""Finish: all that needs the lab's state. The daemon, replay and trace share it, so they report alike."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from nird.data.findings import NEGATIVE_VALUE, OUT_OF_RANGE, PREDATES_TRANSFER, Finding
from nird.data.results import Result, with_verdict
from nird.lab.plans import Route, Rules
from nird.monitoring.joins import seconds
from nird.prediction.pipeline import Prediction
from nird.store.decisions import Correction
from nird.store.result_rows import Entry


class Draft(NamedTuple):
    """An admitted measurement, as far as the model and the file can tell."""

    measurement: int
    route: Route
    prediction: Prediction
    findings: tuple[Finding, ...] = ()  # against the scan, beyond what its spectrum shows
    spectrum: bytes = b""  # on the model's axis, as float32, for the instrument watch


class LabState(Protocol):
    """What is known of the lab: as it is now for new scans, and as it was recorded for stored ones."""

    def correction_for(self, measurement: int, result: Result) -> Correction | None:
        """The correction that this result takes."""

    def standing_findings(
        self, drafts: Sequence[Draft], entries: Sequence[Entry]
    ) -> Sequence[Sequence[Finding]] | None:
        """What stands against each of the drafts' corrected results, or None if nothing does against any."""


def finish(drafts: Sequence[Draft], state: LabState) -> list[Entry]:
    """The rows to report: corrected, judged, rounded and held against their specification, in that order."""
    entries = []
    rules = []
    for draft in drafts:
        scan_findings = draft.findings + _check_age(draft)
        for result, findings in zip(*draft.prediction, strict=True):
            correction = state.correction_for(draft.measurement, result)
            entry = Entry(draft.measurement, draft.route.setup, corrected(result, correction), findings)
            entries.append(with_findings(entry, scan_findings + _check_sign(entry, draft.route)))
            rules.append(draft.route.rules.get(result.property))

    # After the corrections, since a check scan is judged by its corrected value.
    standing = state.standing_findings(drafts, entries)
    if standing:
        entries = list(map(with_findings, entries, standing))
    return list(map(reported, entries, rules))


def with_findings(entry: Entry, more: Sequence[Finding]) -> Entry:
    """The entry with more findings, and the verdict of them all."""
    if not more:
        return entry
    findings = (*entry.findings, *more)
    return Entry(entry.measurement, entry.setup, with_verdict(entry.result, findings), findings, entry.half_width())


def corrected(result: Result, correction: Correction | None) -> Result:
    """The result with its numbers moved by an accepted correction."""
    if not correction or not isinstance(result.estimate, float):
        return result
    value, estimate, lower, upper = (
        correction.slope * number + correction.bias if isinstance(number, float) else None
        for number in (result.value, result.estimate, result.lower, result.upper)
    )
    if correction.slope < 0:
        lower, upper = upper, lower
    return result._replace(value=value, estimate=estimate, lower=lower, upper=upper, correction=str(correction.id))


def reported(entry: Entry, rules: Rules | None) -> Entry:
    """Rounded, and only then held against the specification, so that `in_spec` fits the number that people see."""
    if rules is None:
        return entry
    value = entry.result.value
    if isinstance(value, float) and rules.decimals is not None:
        value = round(value, rules.decimals) + 0.0  # never -0.0
    result = entry.result._replace(value=value, spec_lower=rules.lower, spec_upper=rules.upper)
    if isinstance(value, float) and (rules.lower is not None or rules.upper is not None):
        too_low = rules.lower is not None and value < rules.lower
        too_high = rules.upper is not None and value > rules.upper
        result = result._replace(in_spec="no" if too_low or too_high else "yes")
    return entry._replace(result=result)


def _check_sign(entry: Entry, route: Route) -> tuple[Finding, ...]:
    """A correction can take a small estimate below zero."""
    result = entry.result
    if not isinstance(result.estimate, float) or result.estimate >= 0 or result.property not in route.never_negative:
        return ()
    is_said = any(finding.code in (NEGATIVE_VALUE.code, OUT_OF_RANGE.code) for finding in entry.findings)
    return () if is_said else (NEGATIVE_VALUE.finding("warning"),)


def _check_age(draft: Draft) -> tuple[Finding, ...]:
    fitted_at = draft.route.fitted_at
    measured_at = draft.prediction.results[0].measured_at
    if fitted_at and seconds(measured_at) < fitted_at:
        return (PREDATES_TRANSFER.finding("warning"),)
    return ()
