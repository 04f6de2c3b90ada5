"""One result for each property from a set of replicate scans."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from hashlib import sha256
from statistics import fmean
from typing import Any

from nird.data.results import Result
from nird.lab.plans import Rules
from nird.lab.specifications import reported
from nird.monitoring.check_samples import half_width
from nird.store import Entry

DEFAULT_RANGE = 1.5  # in halves of the 95 % interval
NUMBERS = ("value", "estimate", "lower", "upper")
DIAGNOSTICS = ("input_q", "t2", "q", "gh", "nh")


def averages(number: int, scans: Sequence[Sequence[Entry]], wanted: int, rules: Mapping[str, Rules]) -> list[Entry]:
    """The rows of measurement `number`. Each diagnostic is that of the worst scan."""
    by_property: dict[str, list[Entry]] = {}
    for scan in scans:
        for entry in scan:
            by_property.setdefault(entry.result.property, []).append(entry)
    rows = []
    for name, entries in by_property.items():
        result = _average([entry.result for entry in entries], wanted, rules.get(name, Rules()))
        rows.append(Entry(number, entries[-1].setup, reported(result, rules.get(name))))
    return rows


def _average(results: Sequence[Result], wanted: int, rules: Rules) -> Result:
    usable = [each for each in results if each.status != "invalid"]
    average = (usable or results)[-1]._replace(
        result_id=sha256(ascii([each.result_id for each in results]).encode()).hexdigest()[:24],
        measured_at=results[-1].measured_at,
        processed_at=datetime.now().astimezone().isoformat(timespec="milliseconds"),
        status="ok",
        reasons="",
        in_spec="",
        kind="average",
        revision=0,
    )
    if not usable:
        return average._replace(estimate=None).flagged("invalid", f"every replicate is invalid: {results[0].reasons}")
    worst: dict[str, Any] = {name: max(_given(usable, name), default=None) for name in DIAGNOSTICS}
    average = average._replace(**worst)
    if isinstance(average.estimate, str):
        if len({each.estimate for each in usable}) > 1:
            average = average.flagged("invalid", "the replicates disagree")
    else:
        means: dict[str, Any] = {name: fmean(given) if (given := _given(usable, name)) else None for name in NUMBERS}
        average = average._replace(**means | {"value": means["estimate"]})
        spread = max(estimates := _given(usable, "estimate")) - min(estimates)
        tolerance = rules.replicate_tolerance or DEFAULT_RANGE * (half_width(average) or 0)
        if len({(each.model, each.transfer, each.correction) for each in usable}) > 1:
            average = average.flagged("invalid", "the model, transfer or correction changed between the replicates")
        elif tolerance and spread > tolerance:
            average = average.flagged("invalid", f"the replicates disagree by {spread:.3g}, over {tolerance:.3g}")
    if left_out := len(results) - len(usable):
        average = average.flagged("warning", f"invalid replicates were left out: {left_out} of {len(results)}")
    if len(results) < wanted:
        average = average.flagged("warning", f"only {len(results)} of {wanted} replicates arrived")
    for reason in dict.fromkeys(part for each in usable if each.reasons for part in each.reasons.split("; ")):
        average = average.flagged("warning", reason)
    return average


def _given(results: Sequence[Result], field: str) -> list[float]:
    return [value for each in results if (value := getattr(each, field)) is not None]
