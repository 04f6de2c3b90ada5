"""nird recall"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from nird.cli import arguments as arg
from nird.cli.terminal import print_lines, tell

if TYPE_CHECKING:
    from nird.audit.recall import Recalled

SHOWN = ("result_id", "instrument", "product", "sample_id", "property", "measured_at", "value", "unit", "status")
CSV_COLUMNS = (*SHOWN, "doubts", "doubt_since", "estimated_bias")


@click.command()
@arg.config
@click.option("--instrument", metavar="NAME", help="Only this instrument's.")
@click.option("--product", metavar="NAME", help="Only this product's.")
@click.option("--since", metavar="TIME", help="Only those measured since, as 2026-03-01 or 2026-03-01T14:00.")
@arg.jsonl
def command(config: Path, instrument: str | None, product: str | None, since: str | None, jsonl: bool) -> None:
    """List the results that went out with a value while their instrument was changed or in doubt."""
    from nird.audit.recall import results_to_recall
    from nird.config import load_config
    from nird.store import StoreReader
    from nird.store.result_search import ResultFilter

    wanted = ResultFilter(product=product, since=arg.moment("--since", since) if since is not None else None)
    loaded = load_config(config)
    if instrument is not None:
        loaded.require_instrument(instrument)
    statuses = []
    with StoreReader(loaded.state_dir) as store:
        store.require_existing()
        if not jsonl:
            print_lines([",".join(CSV_COLUMNS)])
        for name in [instrument] if instrument else loaded.instruments:
            for recalled in results_to_recall(store, name, wanted):
                print_lines([_line(recalled, jsonl)])
                statuses.append(recalled.result.status)
    advice = " `nird replay --commit` sends them again, judged by what is now known." if statuses else ""
    tell(f"{len(statuses)} results, of which {statuses.count('ok')} went out as ok.{advice}")


def _line(recalled: "Recalled", jsonl: bool) -> str:
    import orjson

    from nird.data.results import csv_row

    bias = None if recalled.bias is None else float(f"{recalled.bias:.3g}")
    fields = recalled.result._asdict()
    fields |= {"doubts": " ".join(recalled.doubts), "doubt_since": recalled.since, "estimated_bias": bias}
    return orjson.dumps(fields).decode() if jsonl else csv_row(fields[name] for name in CSV_COLUMNS)
