"""nird monitor"""

import shlex
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from nird.cli import arguments as arg
from nird.cli.figures import correction_formula
from nird.cli.terminal import print_json, print_table, printable

if TYPE_CHECKING:
    from nird.monitoring.series import Series

_HEADER = ["instrument", "product", "property", "state", "n", "bias", "limit", "SEP", "limit", "slope", "t", "limit"]
_OFFSET_REMARKS = {
    "this instrument": "the offset is on this instrument only: look at the instrument and its transfer",
    "several instruments": "the offset is on several instruments, but not on all",
    "all instruments": "the offset is on all instruments with enough samples: look at the model and the laboratory",
    "unknown": "no other instrument has enough samples to tell whether it shares the offset",
}


@click.command()
@arg.config
@click.option("--instrument", metavar="NAME", help="Only this instrument's.")
@click.option("--strict", is_flag=True, help="Exit 1 on a warning too.")
@arg.as_json
def command(config: Path, instrument: str | None, strict: bool, as_json: bool) -> None:
    """Test the results against the laboratory's values, after ISO 12099. Exits 1 on an alarm."""
    from nird.config import load_config
    from nird.monitoring.series import series
    from nird.monitoring.statistics import SIGN_CONVENTION
    from nird.store import StoreReader

    loaded = load_config(config)
    if instrument:
        loaded.require_instrument(instrument)
    with StoreReader(loaded.state_dir) as store:
        store.require_existing()
        charts = [chart for chart in series(store, instrument) if chart.instrument in loaded.instruments]
    if as_json:
        print_json({"method": "after ISO 12099", "sign": SIGN_CONVENTION, "series": list(map(asdict, charts))})
    else:
        print_table(_HEADER, map(_row, charts))
        for chart in charts:
            _print_remarks(chart, config)
        print(f"Tests after ISO 12099. {SIGN_CONVENTION}")
    failing_states = ("alarm", "warning") if strict else ("alarm",)
    sys.exit(1 if any(chart.state in failing_states for chart in charts) else 0)


def _row(series: "Series") -> list[object]:
    row: list[object] = [series.instrument, series.product, series.property, series.state, series.n]
    for test in (series.bias, series.sep):
        row += [test.value, test.limit] if test else [None, None]
    slope = series.slope
    row += [slope.value, slope.statistic, slope.limit] if slope else [None, None, None]
    return row


def _print_remarks(series: "Series", config: Path) -> None:
    remarks = list(_remarks(series, config))
    if not remarks:
        return
    title = " ".join(name for name in (series.instrument, series.product, series.property) if name)
    print(printable(f"{title}:"))
    for remark in remarks:
        print(printable(f"  {remark}"))


def _remarks(series: "Series", config: Path) -> Iterator[str]:
    if series.event:
        yield f"since {series.since[:16]}: {series.event}"
    if series.correction:
        yield f"correction {series.correction} is in force"
    for finding in series.findings:
        yield f"{finding.level}: {finding.text}"
    if series.findings and not series.bias:
        yield "too few samples for the tests, or for a correction"
    if series.offset_on:
        yield _OFFSET_REMARKS[series.offset_on]
    proposal = series.proposal
    if proposal:
        formula = correction_formula(proposal.slope, proposal.bias)
        yield f"proposed {proposal.kind} correction, from {proposal.n} samples: {formula}"
        words = ["--config", str(config), "--instrument", series.instrument, "--property", series.property]
        if series.product:
            words += ["--product", series.product]
        yield f"to accept it: nird correction accept {shlex.join(words)}"
