"""nird standards"""

from pathlib import Path

import click

import nird
from nird.cli import arguments as arg
from nird.cli.terminal import print_lines


@click.command()
@arg.model_file
@click.option("--count", type=int, default=10, show_default=True, metavar="N", help="How many.")
@arg.plugin_dirs
def command(model_file: Path, count: int, plugin_dirs: tuple[Path, ...]) -> None:
    """List the calibration samples to scan on a slave, the most useful first."""
    model = nird.load_model(model_file)
    print_lines(nird.choose_standards(model, count))
