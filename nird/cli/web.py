"""nird web"""

from pathlib import Path

import click

from nird.cli import arguments as arg
from nird.cli.terminal import tell


@click.command()
@arg.config
@click.option("--port", type=click.IntRange(0, 65535), default=8750, metavar="N", help="Default: 8750; 0: a free one.")
@click.option(
    "--host",
    default="127.0.0.1",
    metavar="H",
    help="The address to listen on. Default: 127.0.0.1. Any but loopback needs NIRD_WEB_PASSWORD.",
)
@arg.plugin_dirs
def command(config: Path, port: int, host: str, plugin_dirs: tuple[Path, ...]) -> None:
    """Serve the read-only dashboard, its JSON API and its metrics."""
    from nird.web.server import serve

    serve(config, plugin_dirs, host, port, tell)
