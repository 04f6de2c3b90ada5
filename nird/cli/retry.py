"""nird retry"""

from pathlib import Path

import click

from nird.cli import arguments as arg


@click.command()
@arg.config
@click.option("--instrument", metavar="NAME", help="Only this instrument's.")
@click.argument("files", metavar="[FILE]...", nargs=-1)
def command(config: Path, instrument: str | None, files: tuple[str, ...]) -> None:
    """Have rejected and unmatched files read again: those named, or all."""
    from nird.config import load_config
    from nird.daemon.control.requests import retry

    count, running = retry(load_config(config), instrument, files)
    if count:
        when = "now" if running else "when the daemon starts"
        print(f"Files to be read again {when}: {count}")
    else:
        print("There is no rejected or unmatched file.")
