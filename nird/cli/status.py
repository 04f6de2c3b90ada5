"""nird status"""

import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from nird.cli import arguments as arg
from nird.cli.terminal import print_json, print_lines, printable
from nird.errors import ConfigError

if TYPE_CHECKING:
    from nird.daemon.status import InstrumentStatus, OutputStatus, Status


@click.command()
@arg.config
@arg.as_json
def command(config: Path, as_json: bool) -> None:
    """Show how the daemon, its instruments and its outputs are doing. Exits 1 unless all is healthy."""
    from nird.config import load_config
    from nird.config.loader import load_state_dir
    from nird.daemon.status import read_status, status_at

    try:
        loaded = load_config(config)
    except ConfigError:
        _show(status_at(load_state_dir(config)), as_json)  # the daemon may well be running the one before
        raise
    status = read_status(loaded)
    _show(status, as_json)
    sys.exit(0 if status.healthy else 1)


def _show(status: "Status", as_json: bool) -> None:
    if as_json:
        print_json(asdict(status))
    else:
        # Names and reasons quote users' files.
        print_lines([printable(line, stand_in="?") for line in _lines(status)])


def _lines(status: "Status") -> Iterator[str]:
    process = f", process {status.pid}, since {status.started_at}" if status.pid else ""
    yield f"daemon: {status.daemon}{process}"
    for problem in status.problems:
        yield f"  {problem}"
    if status.failed_reload:
        yield "  the last reload failed, and the configuration before it is running:"
        for line in status.failed_reload.splitlines():
            yield f"    {line}"
    for instrument in status.instruments:
        yield from _instrument_lines(instrument)
    for output in status.outputs:
        yield from _output_lines(output)


def _instrument_lines(instrument: "InstrumentStatus") -> Iterator[str]:
    from nird.daemon.status import describe_duration

    facts: list[str] = [instrument.health]
    if instrument.backlog is not None:
        facts.append(f"backlog {instrument.backlog}")
    if instrument.last_file_age_seconds is None:
        facts.append("no result yet")
    else:
        facts.append(f"last file {instrument.last_file} ({describe_duration(instrument.last_file_age_seconds)} ago)")
    if instrument.rejected:
        facts.append(f"{instrument.rejected} rejected")
    if instrument.unmatched:
        facts.append(f"{instrument.unmatched} unmatched")
    yield f"instrument {instrument.name}: {', '.join(facts)}"
    for problem in instrument.problems:
        yield f"  {problem}"
    for failed in instrument.failed_files:
        yield f"  {failed.at} {failed.state} {failed.file}: {failed.reason}"


def _output_lines(output: "OutputStatus") -> Iterator[str]:
    from nird.daemon.status import describe_duration

    lag = "up to date"
    if output.behind:
        lag = f"{output.behind} behind, the oldest for {describe_duration(output.behind_seconds)}"
    yield f"output {output.name}: {output.health}, {lag}"
    for problem in output.problems:
        yield f"  {problem}"
