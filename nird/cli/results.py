import sys
from datetime import datetime
from typing import Annotated

from typer import Option

from nird.cli.arguments import ConfigFile, PluginDirs
from nird.errors import UsageError, unknown
from nird.results import COLUMNS, csv_lines, json_lines


def command(
    config: ConfigFile,
    instrument: Annotated[str | None, Option(metavar="NAME", help="Only this instrument's.")] = None,
    sample: Annotated[str | None, Option(metavar="ID", help="Only this sample's.")] = None,
    since: Annotated[
        str | None,
        Option(metavar="TIME", help="Only those measured since, as 2026-03-01 or 2026-03-01T14:00."),
    ] = None,
    jsonl: Annotated[bool, Option("--jsonl", help="Print JSON Lines instead of CSV.")] = False,
    plugin_dirs: PluginDirs = None,
) -> None:
    """Print the stored results, oldest first."""
    from nird.config import load_config
    from nird.store import StoreReader

    try:
        start = datetime.fromisoformat(since).astimezone() if since else None
    except (ValueError, OverflowError):
        raise UsageError(
            f'--since takes a time such as 2026-03-01 or 2026-03-01T14:00; got "{since}"'
        ) from None
    loaded = load_config(config)
    with StoreReader(loaded.state_dir) as store:
        if (
            instrument
            and instrument not in loaded.instruments
            and not store.results(instrument=instrument)[0]
        ):
            raise UsageError(unknown("instrument", instrument, loaded.instruments))
        if not jsonl:
            print(",".join(COLUMNS))
        for page in store.pages(instrument=instrument, sample=sample, since=start):
            sys.stdout.write("\n".join(json_lines(page) if jsonl else csv_lines(page)) + "\n")
