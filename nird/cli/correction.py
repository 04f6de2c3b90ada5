"""nird correction"""

from pathlib import Path

import click

from nird.cli import arguments as arg
from nird.cli.figures import correction_formula
from nird.cli.terminal import print_records, printable


@click.group()
def command() -> None:
    """Accept, withdraw and list corrections of bias or slope."""


def _series_options(command: arg.Command) -> arg.Command:
    """Add the options that name an instrument's product and property, and the note."""
    for option in (
        arg.plugin_dirs,
        click.option("--note", default="", metavar="TEXT", help="Why, or who decided."),
        click.option("--product", metavar="NAME", help="Where the instrument has several."),
        click.option("--property", "name", required=True, metavar="NAME"),
        click.option("--instrument", required=True, metavar="NAME"),
        arg.config,
    ):
        command = option(command)
    return command


@command.command()
@_series_options
def accept(
    config: Path, instrument: str, product: str | None, name: str, note: str, plugin_dirs: tuple[Path, ...]
) -> None:
    """Apply what `nird monitor` proposes to all later results. It replaces the last correction."""
    from nird.lab.decisions import open_decisions

    with open_decisions(config, instrument, plugin_dirs) as decisions:
        correction = decisions.accept_correction(product, name, note)
        formula = correction_formula(correction.slope, correction.bias)
        subject = f"{correction.property} on {correction.instrument}"
        print(printable(f"Correction {correction.id}: from now on, {subject} is {formula}."))
        for line in decisions.doubt_lines():
            print(printable(line))


@command.command()
@_series_options
def withdraw(
    config: Path, instrument: str, product: str | None, name: str, note: str, plugin_dirs: tuple[Path, ...]
) -> None:
    """Leave later results uncorrected."""
    from nird.lab.decisions import open_decisions

    with open_decisions(config, instrument, plugin_dirs) as decisions:
        correction = decisions.withdraw_correction(product, name, note)
        print(printable(f"From now on, {correction.property} on {correction.instrument} is uncorrected."))
        for line in decisions.doubt_lines():
            print(printable(line))


@command.command("list")
@arg.config
@arg.as_json
def list_(config: Path, as_json: bool) -> None:
    """Show every correction, oldest first."""
    from nird.config import load_config
    from nird.store import StoreReader
    from nird.store.decisions import Correction
    from nird.trust.corrections import correction_fates

    with StoreReader(load_config(config).state_dir) as store:
        fates = correction_fates(store)
    rows = [(*correction[:-1], fate, correction.origin) for correction, fate in fates.items()]
    print_records((*Correction._fields[:-1], "state", "origin"), rows, as_json)
