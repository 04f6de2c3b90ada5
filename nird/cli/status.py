"""nird status"""

import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from nird.cli import arguments as arg
from nird.cli.terminal import print_json, print_lines
from nird.errors import ConfigError

if TYPE_CHECKING:
    from nird.daemon.status import Status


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
    _show(status := read_status(loaded), as_json)
    sys.exit(0 if status.healthy else 1)


def _show(status: "Status", as_json: bool) -> None:
    if as_json:
        print_json(asdict(status))
    else:
        # Names and reasons quote users' files, which must not steer the terminal.
        print_lines(["".join(each if each.isprintable() else "?" for each in line) for line in _lines(status)])


def _lines(status: "Status") -> Iterator[str]:
    from nird.daemon.status import span

    yield f"daemon: {status.daemon}" + (f", process {status.pid}, since {status.started_at}" if status.pid else "")
    yield from (f"  {problem}" for problem in status.problems)
    if status.failed_reload:
        yield "  the last reload failed, and the configuration before it is running:"
        yield from (f"    {line}" for line in status.failed_reload.splitlines())
    for each in status.instruments:
        facts = [each.health, *([] if each.backlog is None else [f"backlog {each.backlog}"])]
        age = each.last_file_age_seconds
        facts.append("no result yet" if age is None else f"last file {each.last_file} ({span(age)} ago)")
        facts += [f"{n} {state}" for n, state in ((each.rejected, "rejected"), (each.unmatched, "unmatched")) if n]
        yield f"instrument {each.name}: {', '.join(facts)}"
        yield from (f"  {problem}" for problem in each.problems)
        yield from (f"  {file.at} {file.state} {file.file}: {file.reason}" for file in each.failed_files)
    for output in status.outputs:
        lag = f"{output.behind} behind, the oldest for {span(output.behind_seconds)}" if output.behind else "up to date"
        yield f"output {output.name}: {output.health}, {lag}"
        yield from (f"  {problem}" for problem in output.problems)
