"""nird check"""

from pathlib import Path

import click

from nird.cli import arguments as arg
from nird.errors import DataError


@click.command()
@arg.config
@arg.plugin_dirs
def command(config: Path, plugin_dirs: tuple[Path, ...]) -> None:
    """Check a configuration, with its models, transfers and plugins. Nothing is written."""
    from nird.lab.dry_run import check
    from nird.lab.loader import prepare

    refusals = []
    for finding in check(prepare(config, plugin_dirs)):
        if finding.refused:
            refusals.append(finding.text)
        else:
            print(finding.text)
    if refusals:
        raise DataError("\n".join(refusals))
    print(f"{config} is valid")
