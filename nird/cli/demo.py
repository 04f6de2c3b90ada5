"""nird demo"""

from pathlib import Path

import click

from nird.cli import arguments as arg
from nird.cli.terminal import print_table, tell


@click.command()
@click.argument("folder", metavar="[DIR]", type=arg.PATH, default="nird-demo")
@arg.plugin_dirs
def command(folder: Path, plugin_dirs: tuple[Path, ...]) -> None:
    """Run a simulated lab from calibration to a drift alarm, and leave it to play with."""
    from shlex import quote

    from nird.demo import run_demo

    demo = run_demo(folder, plugin_dirs, tell)
    print("\nRMSEP on simulated samples that the model has not seen, before the drift:\n")
    print_table(["instrument", "property", "before transfer", "after transfer", "on the master"], demo.errors)
    print("\nAlarms from the laboratory's values:\n")
    for series in demo.alarms:
        print(f"  {series.instrument}, {series.property}:")
        for finding in series.findings:
            print(f"    {finding.text}")
        if series.proposal:
            print(f"    proposed, not applied: slope {series.proposal.slope:.4g}, bias {series.proposal.bias:+.3g}")
    here = quote(str(demo.folder))
    print(
        f"\nThe lab is in {demo.folder}. To see the drift, in the terminal and on the dashboard:\n\n"
        f"  nird monitor --config {here}/nird.yaml\n"
        f"  nird web --config {here}/nird.yaml    # then open http://127.0.0.1:8750/\n\n"
        "To go on, start the daemon and give it more scans:\n\n"
        f"  nird run --config {here}/nird.yaml &\n"
        f"  cp {here}/spare/intake/* {here}/inbox/intake/\n"
        f"  nird results --config {here}/nird.yaml"
    )
