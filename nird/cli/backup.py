"""nird backup"""

from pathlib import Path

import click

from nird.cli import arguments as arg


@click.command()
@arg.config
@click.argument("target", metavar="DEST", type=arg.PATH)
@click.option("--overwrite", is_flag=True, help="Replace DEST if it exists.")
def command(config: Path, target: Path, overwrite: bool) -> None:
    """Copy the store to a file, or into a folder under a dated name. The daemon may keep running."""
    from nird.config import load_config
    from nird.store.backups import back_up

    loaded = load_config(config)
    watched = [instrument.watch for instrument in loaded.instruments.values()]
    written = back_up(loaded.state_dir, target, overwrite=overwrite, watched=watched)
    click.echo(click.format_filename(written))
