"""nird run"""

from pathlib import Path

import click

from nird.cli import arguments as arg


@click.command()
@arg.config
@click.option("--once", is_flag=True, help="Work off the files that are there, then exit.")
@arg.plugin_dirs
def command(config: Path, once: bool, plugin_dirs: tuple[Path, ...]) -> None:
    """Watch the instruments' folders and store a result for each spectrum."""
    from nird.daemon.journal import configure_logging
    from nird.daemon.supervisor import Daemon
    from nird.lab.loader import prepare

    configure_logging()
    lab = prepare(config, plugin_dirs)
    Daemon(lab, once=once).run()
