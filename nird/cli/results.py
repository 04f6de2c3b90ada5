"""nird results"""

from pathlib import Path

import click

from nird.cli import arguments as arg
from nird.cli.terminal import print_lines
from nird.data.results import COLUMNS, PRODUCTION, csv_lines, json_lines
from nird.errors import UsageError, unknown


@click.command()
@arg.config
@click.option("--instrument", metavar="NAME", help="Only this instrument's.")
@click.option("--sample", metavar="ID", help="Only this sample's.")
@click.option("--since", metavar="TIME", help="Only those measured since, as 2026-03-01 or 2026-03-01T14:00.")
@click.option("--checks", is_flag=True, help="Check samples too.")
@click.option("--replicates", is_flag=True, help="The scans behind averages too.")
@click.option("--all-revisions", is_flag=True, help="Also those that a replay has superseded.")
@arg.jsonl
@arg.plugin_dirs
def command(
    config: Path,
    instrument: str | None,
    sample: str | None,
    since: str | None,
    checks: bool,
    replicates: bool,
    all_revisions: bool,
    jsonl: bool,
    plugin_dirs: tuple[Path, ...],
) -> None:
    """Print the stored results, oldest first."""
    from nird.config import load_config
    from nird.store import StoreReader
    from nird.store.result_search import ResultFilter, result_pages
    from nird.store.results import last_result

    kinds = list(PRODUCTION)
    if checks:
        kinds.append("check")
    if replicates:
        kinds.append("replicate")
    wanted = ResultFilter(
        instrument=instrument,
        sample=sample,
        since=arg.moment("--since", since) if since is not None else None,
        kinds=kinds,
        current=not all_revisions,
    )
    loaded = load_config(config)
    with StoreReader(loaded.state_dir) as store:
        if instrument and instrument not in loaded.instruments and not last_result(store, instrument):
            raise UsageError(unknown("instrument", instrument, loaded.instruments))
        if not jsonl:
            print_lines([",".join(COLUMNS)])
        for page in result_pages(store, wanted):
            print_lines(json_lines(page) if jsonl else csv_lines(page))
