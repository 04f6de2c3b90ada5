"""nird demo"""

import shutil
import sysconfig
import textwrap
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING

import click

from nird.cli import arguments as arg
from nird.cli.terminal import print_table, tell

if TYPE_CHECKING:
    from nird.demo.figures import LampChange
    from nird.monitoring.series import Series

LINE_WIDTH = 100


@click.command()
@click.argument("folder", metavar="[DIR]", type=arg.PATH, default="nird-demo")
@arg.plugin_dirs
def command(folder: Path, plugin_dirs: tuple[Path, ...]) -> None:
    """Run a simulated lab through a lamp change and a slow drift, and leave it to play with."""
    from nird.demo import run_demo

    demo = run_demo(folder, plugin_dirs, tell)
    print("\nRMSEP on simulated samples that the model has not seen, before any fault:")
    print_table(["instrument", "property", "before transfer", "after transfer", "on the master"], demo.errors)
    _print_lamp_change(demo.lamp_change)
    _print_alarms(demo.alarms)
    _print_next_steps(demo.folder)


def _print_lamp_change(change: "LampChange") -> None:
    from nird.demo import scenario

    flagged = change.first_flagged
    recalled = " and ".join(f"{result.sample_id} ({result.status})" for result in change.recalled)
    print(
        f"\nDay {scenario.LAMP_CHANGE_DAY}: a new lamp moves the wavelength axis of {flagged.instrument}. "
        "Nobody tells nird."
    )
    print(
        f"  Caught at scan {change.scans_until_caught}, from the scans alone. "
        f"{flagged.sample_id}'s {flagged.property} is {flagged.status}:"
    )
    print(textwrap.fill(f'"{flagged.reasons}"', LINE_WIDTH, initial_indent="    ", subsequent_indent="    "))
    print(
        f"  Last estimates: shift {change.estimated_shift_nm:+.2f} nm (true {scenario.LAMP_SHIFT_NM:+.2f}), "
        f"bias {change.estimated_bias:+.2f} {flagged.unit} (true {change.true_bias:+.2f})."
    )
    print(f"  `nird recall` names the results that had gone out: {recalled}.")
    print(
        f"Day {scenario.LAMP_REPAIR_DAY}: the lamp is aligned. "
        f"Results are ok again by themselves at scan {change.scans_until_ok}."
    )


def _print_alarms(alarms: "list[Series]") -> None:
    from nird.demo.scenario import DAMP_DAYS, DAMP_PERCENT, DAMP_SLAVE

    print(
        f"\nDay {DAMP_DAYS[0]}: damp creeps into {DAMP_SLAVE} and passes for {DAMP_PERCENT} % more moisture. "
        "Only laboratory values show it."
    )
    for series in alarms:
        alarm = next(finding for finding in series.findings if finding.level == "alarm")
        print(f"  Alarm for {series.instrument}, {series.property}: {alarm.text}.")
        if series.proposal:
            print(f"  Proposed, not applied: slope {series.proposal.slope:.4g}, bias {series.proposal.bias:+.3g}.")


def _print_next_steps(folder: Path) -> None:
    from nird.demo.scenario import DAMP_SLAVE, LAMP_SLAVE

    print("\nTo look around:")
    if not shutil.which("nird"):  # as after `make demo`
        print(f'  export PATH={quote(sysconfig.get_path("scripts"))}:"$PATH"')
    print(
        f"  cd {quote(str(folder))}\n"
        f"  nird recall -c nird.yaml --instrument {LAMP_SLAVE}\n"
        "  nird monitor -c nird.yaml\n"
        "  nird web -c nird.yaml    # open http://127.0.0.1:8750/, and end it with Ctrl-C\n"
        f"No new moisture result of {DAMP_SLAVE} is ok while the alarm stands. To correct it, and scan again:\n"
        f"  nird correction accept -c nird.yaml --instrument {DAMP_SLAVE} --property moisture\n"
        f"  cp spare/{DAMP_SLAVE}/* inbox/{DAMP_SLAVE}/\n"
        "  nird run -c nird.yaml --once\n"
        "  nird results -c nird.yaml --sample sim100"
    )
