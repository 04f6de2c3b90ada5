"""nird demo"""

from pathlib import Path

import click

from nird.cli import arguments as arg
from nird.cli.printing import print_table, tell


@click.command()
@click.argument("folder", metavar="[DIR]", type=arg.PATH, default="nird-demo")
@arg.plugin_dirs
def command(folder: Path, plugin_dirs: tuple[Path, ...]) -> None:
    """Run a simulated lab from calibration to results, and leave it to play with."""
    from shlex import quote

    from nird.demo import run_demo

    lab, rows = run_demo(folder, plugin_dirs, tell)
    print("\nRMSEP on simulated samples that the model has not seen:\n")
    print_table(["instrument", "property", "before transfer", "after transfer", "on the master"], rows)
    here = quote(str(lab))
    print(
        f"\nThe lab is in {lab}. To go on, start the daemon and give it more scans:\n\n"
        f"  nird run --config {here}/nird.yaml &\n"
        f"  cp {here}/spare/intake/* {here}/inbox/intake/\n"
        f"  nird results --config {here}/nird.yaml"
    )
