"""nird reload"""

from pathlib import Path

import click

from nird.cli import arguments as arg
from nird.cli.terminal import print_lines


@click.command()
@arg.config
def command(config: Path) -> None:
    """Have the daemon switch to the configuration as it is now, and wait for its answer."""
    from nird.daemon.control.requests import reload

    print_lines(reload(config) or ["Nothing has changed."])
