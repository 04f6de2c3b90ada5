"""The finish of a set of replicates: one result for each property, from its finished scans."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from hashlib import sha256
from statistics import fmean
from typing import Any

from nird.data import findings as causes
from nird.data.findings import Finding
from nird.data.results import Result, half_width
from nird.lab.finish import reported, with_findings
from nird.lab.plans import Rules
from nird.prediction.pipeline import timestamp
from nird.store.result_rows import Entry

DEFAULT_TOLERANCE = 1.5  # in halves of the 95 % interval
DIAGNOSTICS = ("input_q", "t2", "q", "gh", "nh")


def finish_average(
    measurement: int, replicates: Iterable[Entry], wanted: int, rules: Mapping[str, Rules]
) -> list[Entry]:
    """The rows of the average's own `measurement`. `wanted` is the number of scans in a whole set."""
    by_property: dict[str, list[Entry]] = {}
    for entry in replicates:
        by_property.setdefault(entry.result.property, []).append(entry)
    averages = []
    for name, entries in by_property.items():
        average = _mean_result([entry.result for entry in entries])
        findings = _check_set(entries, average, wanted, rules.get(name, Rules()))
        judged = with_findings(Entry(measurement, entries[-1].setup, average), findings)
        averages.append(reported(judged, rules.get(name)))
    return averages


def _mean_result(results: Sequence[Result]) -> Result:
    """The mean of the usable scans, with the worst of each diagnostic and no verdict yet."""
    usable = [result for result in results if result.status != "invalid"]
    average = (usable or results)[-1]._replace(
        result_id=sha256(ascii([result.result_id for result in results]).encode()).hexdigest()[:24],
        measured_at=results[-1].measured_at,
        processed_at=timestamp(datetime.now().astimezone()),
        status="ok",
        reasons="",
        codes="",
        in_spec="",
        kind="average",
        revision=0,
    )
    if not usable:
        return average._replace(estimate=None)
    numbers: dict[str, Any] = {name: max(_given(usable, name), default=None) for name in DIAGNOSTICS}
    if not isinstance(average.estimate, str):
        for name in ("estimate", "lower", "upper"):
            given = _given(usable, name)
            numbers[name] = fmean(given) if given else None
        numbers["value"] = numbers["estimate"]
    return average._replace(**numbers)


def _check_set(entries: Sequence[Entry], average: Result, wanted: int, rules: Rules) -> list[Finding]:
    usable = [entry for entry in entries if entry.result.status != "invalid"]
    if not usable:
        return [causes.REPLICATES_INVALID.finding("invalid", reasons=entries[0].result.reasons)]
    findings = _check_agreement([entry.result for entry in usable], average, rules)
    left_out = len(entries) - len(usable)
    if left_out:
        findings.append(causes.REPLICATES_LEFT_OUT.finding("warning", left_out=left_out, count=len(entries)))
    if len(entries) < wanted:
        findings.append(causes.REPLICATES_MISSING.finding("warning", count=len(entries), wanted=wanted))
    warnings_of_scans = [finding for entry in usable for finding in entry.findings]
    return findings + list(dict.fromkeys(warnings_of_scans))


def _check_agreement(usable: Sequence[Result], average: Result, rules: Rules) -> list[Finding]:
    if isinstance(average.estimate, str):
        classes = {result.estimate for result in usable}
        return [causes.REPLICATES_DISAGREE.finding("invalid", by_how_much="")] if len(classes) > 1 else []
    if len({(result.model, result.transfer, result.correction) for result in usable}) > 1:
        return [causes.REPLICATES_MIXED.finding("invalid")]
    estimates = _given(usable, "estimate")
    spread = max(estimates, default=0) - min(estimates, default=0)
    tolerance = rules.replicate_tolerance or DEFAULT_TOLERANCE * (half_width(average) or 0)
    if tolerance and spread > tolerance:
        return [causes.REPLICATES_DISAGREE.finding("invalid", by_how_much=f" by {spread:.3g}, over {tolerance:.3g}")]
    return []


def _given(results: Sequence[Result], field: str) -> list[float]:
    values = [getattr(result, field) for result in results]
    return [value for value in values if value is not None]
