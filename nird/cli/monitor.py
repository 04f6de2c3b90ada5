"""nird monitor"""

import shlex
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from nird.cli import arguments as arg
from nird.cli.figures import correction_formula
from nird.cli.terminal import print_json, print_lines, print_table, printable

if TYPE_CHECKING:
    from nird.monitoring.series import Series
    from nird.trust.readings import Reading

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
@click.option("--strict", is_flag=True, help="Exit 1 on a warning or an unverified event too.")
@arg.as_json
@arg.plugin_dirs
def command(config: Path, instrument: str | None, strict: bool, as_json: bool, plugin_dirs: tuple[Path, ...]) -> None:
    """Show the state of trust, the instrument watch, and tests after ISO 12099. Exits 1 on an alarm or a doubt."""
    from nird.config import load_config
    from nird.lab.plugins import registry_of
    from nird.monitoring.series import series
    from nird.monitoring.statistics import SIGN_CONVENTION
    from nird.store import StoreReader
    from nird.store.series import series_setups
    from nird.trust.readings import watch_readings
    from nird.trust.state import doubt_lines, trust_in

    loaded = load_config(config)
    if instrument:
        loaded.require_instrument(instrument)
    names = [instrument] if instrument else list(loaded.instruments)
    with StoreReader(loaded.state_dir) as store:
        store.require_existing()
        charts = [chart for chart in series(store, instrument) if chart.instrument in names]
        series_keys = list(series_setups(store))
        trust = {name: trust_in(store, name, series_keys) for name in names}
        readings = watch_readings(store, registry_of(loaded, plugin_dirs), names)
        doubts = doubt_lines(store, names)
    if as_json:
        print_json(
            {
                "method": "after ISO 12099",
                "sign": SIGN_CONVENTION,
                "series": list(map(asdict, charts)),
                "trust": [{"instrument": name, **asdict(state)} for name, states in trust.items() for state in states],
                "watch": list(map(asdict, readings)),
            }
        )
    else:
        print_table(_HEADER, map(_row, charts))
        for chart in charts:
            _print_remarks(chart, config)
        print(f"Tests after ISO 12099. {SIGN_CONVENTION}")
        _print_readings(readings)
        print_lines(["", *map(printable, doubts or ["No instrument is in doubt."])])
    failing_states = ("alarm", "warning") if strict else ("alarm",)
    is_biased = any(state.codes not in ([], ["unverified_event"]) for states in trust.values() for state in states)
    has_failed = is_biased or (strict and doubts) or any(chart.state in failing_states for chart in charts)
    sys.exit(1 if has_failed else 0)


def _print_readings(readings: Sequence["Reading"]) -> None:
    if not readings:
        return
    print("\nThe last scans, against the standards or the calibration. A * marks a significant change:")
    changes = [estimate.name for estimate in readings[0].estimates]
    print_table(["instrument", "product", *changes, "implied bias"], map(_reading_row, readings))


def _reading_row(reading: "Reading") -> list[object]:
    *named, unexplained = reading.estimates
    cells = [f"{each.value:+.2g} {each.unit}{' *' if each.is_significant else ''}" for each in named]
    cells.append(f"{unexplained.value:.2g}{' *' if unexplained.is_significant else ''}")
    significant = [estimate for estimate in reading.estimates if estimate.is_significant]
    totals = {name: sum(estimate.biases[name] for estimate in significant) for name in unexplained.biases}
    biases = ", ".join(f"{name} {total:+.2g}" for name, total in totals.items()) if significant else "none"
    return [reading.instrument, reading.product, *cells, biases]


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
