"""The finish of a set of replicates: one result for each property, from its finished scans."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from hashlib import sha256
from statistics import fmean
from typing import Any

from nird.data import findings as causes
from nird.data.findings import Finding, worst_of_each_doubt
from nird.data.results import Result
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
        # A doubt is against the instrument, so a scan that it made invalid still counts.
        usable = [entry for entry in entries if entry.is_usable()]
        average = _mean_entry(measurement, entries, usable)
        findings = _check_set(entries, usable, average, wanted, rules.get(name, Rules()))
        averages.append(reported(with_findings(average, findings), rules.get(name)))
    return averages


def _mean_entry(measurement: int, entries: Sequence[Entry], usable: Sequence[Entry]) -> Entry:
    """The mean of the usable scans, with the worst of each diagnostic and no verdict yet."""
    result_ids = [entry.result.result_id for entry in entries]
    average = (usable or entries)[-1].result._replace(
        result_id=sha256(ascii(result_ids).encode()).hexdigest()[:24],
        measured_at=entries[-1].result.measured_at,
        processed_at=timestamp(datetime.now().astimezone()),
        status="ok",
        reasons="",
        codes="",
        in_spec="",
        kind="average",
        revision=0,
    )
    results = [entry.result for entry in usable]
    numbers: dict[str, Any] = {name: max(_given(results, name), default=None) for name in DIAGNOSTICS if usable}
    if not usable:
        numbers["estimate"] = None
    elif not isinstance(average.estimate, str):
        for name in ("estimate", "lower", "upper"):
            given = _given(results, name)
            numbers[name] = fmean(given) if given else None
        numbers["value"] = numbers["estimate"]
    half_widths = [entry.half_width() or 0 for entry in usable]
    kept_half_width = fmean(half_widths) if any(half_widths) else None
    return Entry(measurement, entries[-1].setup, average._replace(**numbers), (), kept_half_width)


def _check_set(
    entries: Sequence[Entry], usable: Sequence[Entry], average: Entry, wanted: int, rules: Rules
) -> list[Finding]:
    if not usable:
        return [causes.REPLICATES_INVALID.finding("invalid", reasons=entries[0].result.reasons)]
    findings = _check_agreement([entry.result for entry in usable], average, rules)
    left_out = len(entries) - len(usable)
    if left_out:
        findings.append(causes.REPLICATES_LEFT_OUT.finding("warning", left_out=left_out, count=len(entries)))
    if len(entries) < wanted:
        findings.append(causes.REPLICATES_MISSING.finding("warning", count=len(entries), wanted=wanted))
    return findings + worst_of_each_doubt(finding for entry in usable for finding in entry.findings)


def _check_agreement(usable: Sequence[Result], average: Entry, rules: Rules) -> list[Finding]:
    if isinstance(average.result.estimate, str):
        classes = {result.estimate for result in usable}
        return [causes.REPLICATES_DISAGREE.finding("invalid", by_how_much="")] if len(classes) > 1 else []
    if len({(result.model, result.transfer, result.correction) for result in usable}) > 1:
        return [causes.REPLICATES_MIXED.finding("invalid")]
    estimates = _given(usable, "estimate")
    spread = max(estimates, default=0) - min(estimates, default=0)
    tolerance = rules.replicate_tolerance or DEFAULT_TOLERANCE * (average.half_width() or 0)
    if tolerance and spread > tolerance:
        return [causes.REPLICATES_DISAGREE.finding("invalid", by_how_much=f" by {spread:.3g}, over {tolerance:.3g}")]
    return []


def _given(results: Sequence[Result], field: str) -> list[float]:
    values = [getattr(result, field) for result in results]
    return [value for value in values if value is not None]
