"""nird init"""

from pathlib import Path
from shlex import quote

import click

from nird.cli import arguments as arg
from nird.cli.terminal import tell
from nird.errors import UsageError


@click.command()
@click.argument("folder", metavar="[DIR]", type=arg.PATH, required=False)
@click.option("--config", "-c", type=arg.PATH, metavar="FILE", help="The configuration, in place of DIR/nird.yaml.")
@click.option(
    "--print",
    "name",
    type=click.Choice(["nird.service", "nird-web.service", "nird.sysusers"]),
    default="nird.service",
    help="The file to print. Default: the daemon's unit.",
)
@click.option("--install", is_flag=True, help="As root: make the user and the folders, and install the units.")
def command(folder: Path | None, config: Path | None, name: str, install: bool) -> None:
    """Write a starting configuration if there is none, and print or install its systemd unit."""
    from nird.config.schema import absolute
    from nird.service import installation, units

    if folder and config:
        raise UsageError("give DIR or --config, not both")
    if folder and (folder.is_file() or folder.suffix in (".yaml", ".yml")):
        config = folder
    if config is None:
        config = (folder or Path()) / "nird.yaml"
    path = absolute(config, Path.cwd())
    is_new = installation.write_starting_config(path)
    layout = units.layout_of(path)
    if not install:
        print(units.render(name, layout), end="")
    tell(*installation.cautions(layout))
    if is_new and install:
        raise UsageError(f"wrote the example {path}; edit it, then run this again")
    if install:
        for step in installation.install(layout):
            tell(step)
        tell("Start it with `systemctl enable --now nird` or, if it is running, `systemctl restart nird`.")
        tell("For the dashboard, do the same with nird-web.")
    else:
        config_flag = f"--config {quote(str(path))}"
        tell(
            f"Wrote the example {path}. Edit it, then:" if is_new else f"Kept {path}. Next:",
            f"  nird check {config_flag}",
            f"  nird run {config_flag}, or for a service, as root: nird init {config_flag} --install",
        )
