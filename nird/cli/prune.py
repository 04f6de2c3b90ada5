"""nird prune"""

from pathlib import Path

import click

from nird.cli import arguments as arg
from nird.errors import listed


@click.command()
@arg.config
@click.option("--before", required=True, metavar="DATE", help="Results processed before this, such as 2026-03-01.")
@click.option("--yes", is_flag=True, help="Drop them. Without this, only count them.")
@arg.plugin_dirs
def command(config: Path, before: str, yes: bool, plugin_dirs: tuple[Path, ...]) -> None:
    """Drop old results and the stored files behind them."""
    from nird.lab.loader import prepare
    from nird.store.retention import prune

    cutoff = arg.moment("--before", before)
    lab = prepare(config, plugin_dirs)
    pruned = prune(lab.config.state_dir, cutoff, lab.outputs, confirmed=yes)
    amount = f"{pruned.results} results and {pruned.sources} stored files ({pruned.source_bytes / 2**20:.1f} MB)"
    print(f"Dropped {amount}." if yes else f"Would drop {amount}. To do so, stop the daemon and add --yes.")
    if pruned.held_back:
        print(f"Kept: {pruned.held_back} old results that have yet to reach {listed(pruned.waiting_outputs)}.")
