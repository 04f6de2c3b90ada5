"""The state of trust as every command and page shows it."""

from collections.abc import Sequence
from dataclasses import dataclass

from nird.data.findings import CHECK_FAILED, Finding, worst_of_each_doubt
from nird.data.results import Status, status_of
from nird.monitoring.joins import seconds
from nird.store import StoreReader
from nird.store.doubts import Doubt, open_doubts
from nird.store.series import SeriesKey, series_setups
from nird.store.watches import adopted_uses
from nird.trust.doubts import finding_of


@dataclass(frozen=True)
class Trust:
    """One instrument's state for one product and property."""

    product: str
    property: str
    state: Status  # what a good scan's result would now be
    since: str | None  # when the oldest doubt began
    bias: float | None  # the largest estimate of true minus predicted
    codes: list[str]
    reasons: list[str]


def trust_in(store: StoreReader, instrument: str, series_keys: Sequence[SeriesKey]) -> list[Trust]:
    """For each of its series that has results or a doubt. A product that is no longer configured is left out."""
    doubts = open_doubts(store, instrument)
    products = {use.product for use in adopted_uses(store, instrument)}
    series = {key[1:] for key in series_keys if key[0] == instrument}
    series |= {(doubt.product, doubt.property) for doubt in doubts}
    return [_trust(product, name, doubts) for product, name in sorted(series) if product in products or not products]


def describe_doubts(states: Sequence[Trust]) -> list[str]:
    """A line for each doubt, which names the properties unless it is against them all."""
    by_reason: dict[str, list[str]] = {}
    for state in states:
        for reason in state.reasons:
            by_reason.setdefault(reason, []).append(f"{state.product} {state.property}".strip())
    return [
        reason if len(names) == len(states) else f"{', '.join(names)}: {reason}" for reason, names in by_reason.items()
    ]


def doubt_lines(store: StoreReader, instruments: Sequence[str]) -> list[str]:
    """The same for each of these instruments, as commands print them."""
    series_keys = list(series_setups(store))
    return [
        f"in doubt: {instrument}: {doubt}"
        for instrument in instruments
        for doubt in describe_doubts(trust_in(store, instrument, series_keys))
    ]


def _trust(product: str, name: str, doubts: Sequence[Doubt]) -> Trust:
    own = [doubt for doubt in doubts if doubt.is_against(product, name)]
    failed_checks = [doubt for doubt in doubts if doubt.code == CHECK_FAILED.code and doubt not in own]
    findings: list[Finding] = [finding_of(doubt) for doubt in own]
    findings = worst_of_each_doubt(findings + [finding_of(doubt, is_own_series=False) for doubt in failed_checks])
    return Trust(
        product=product,
        property=name,
        state=status_of(findings),
        since=min((doubt.since for doubt in own + failed_checks), key=seconds, default=None),
        bias=max((doubt.bias for doubt in own if doubt.bias is not None), key=abs, default=None),
        codes=[finding.code for finding in findings],
        reasons=[finding.sentence for finding in findings],
    )
