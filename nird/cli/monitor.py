"""nird monitor"""

import shlex
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from nird.cli import arguments as arg
from nird.cli.terminal import print_json, print_table, printable

if TYPE_CHECKING:
    from nird.monitoring.series import Series

_SCOPES = {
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
        found = [each for each in series(store, instrument) if each.instrument in loaded.instruments]
    if as_json:
        print_json({"method": "after ISO 12099", "sign": SIGN_CONVENTION, "series": list(map(asdict, found))})
    else:
        header = [
            "instrument",
            "product",
            "property",
            "state",
            "n",
            "bias",
            "limit",
            "SEP",
            "limit",
            "slope",
            "t",
            "limit",
        ]
        print_table(header, map(_row, found))
        for each in found:
            if lines := list(_remarks(each, config)):
                print(printable(" ".join(filter(None, (each.instrument, each.product, each.property)))) + ":")
                print(*(printable(f"  {line}") for line in lines), sep="\n")
        print(f"Tests after ISO 12099. {SIGN_CONVENTION}")
    sys.exit(any(each.state == "alarm" or (strict and each.state == "warning") for each in found))


def _row(series: "Series") -> list[object]:
    row: list[object] = [series.instrument, series.product, series.property, series.state, series.n]
    for test in (series.bias, series.sep):
        row += [test.value, test.limit] if test else [None, None]
    return row + ([slope.value, slope.statistic, slope.limit] if (slope := series.slope) else [None] * 3)


def _remarks(series: "Series", config: Path) -> Iterator[str]:
    if series.event:
        yield f"since {series.since[:16]}: {series.event}"
    if series.correction:
        yield f"correction {series.correction} is in force"
    yield from (f"{each.level}: {each.text}" for each in series.findings)
    if series.findings and not series.bias:
        yield "too few samples for the tests, or for a correction"
    if series.offset_on:
        yield _SCOPES[series.offset_on]
    if proposal := series.proposal:
        line = f"{proposal.slope:.5g} × uncorrected {proposal.bias:+.4g}"
        yield f"proposed {proposal.kind} correction, from {proposal.n} samples: {line}"
        words = ["--config", str(config), "--instrument", series.instrument, "--property", series.property]
        words += ["--product", series.product] if series.product else []
        yield f"to accept it: nird correction accept {shlex.join(words)}"
