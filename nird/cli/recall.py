"""nird recall"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

import nird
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
    start = arg.moment("--since", since) if since is not None else None
    found = nird.recall(config, instrument=instrument, product=product, since=start)
    header = [] if jsonl else [",".join(CSV_COLUMNS)]
    lines = header + [_line(recalled, jsonl) for recalled in found]
    if lines:
        print_lines(lines)
    ok_count = sum(recalled.result.status == "ok" for recalled in found)
    advice = " `nird replay --commit` sends them again, judged by what is now known." if found else ""
    tell(f"{len(found)} results, of which {ok_count} went out as ok.{advice}")


def _line(recalled: "Recalled", jsonl: bool) -> str:
    import orjson

    from nird.data.results import csv_row

    bias = None if recalled.bias is None else float(f"{recalled.bias:.3g}")
    fields = recalled.result._asdict()
    fields |= {"doubts": " ".join(recalled.doubts), "doubt_since": recalled.since, "estimated_bias": bias}
    return orjson.dumps(fields).decode() if jsonl else csv_row(fields[name] for name in CSV_COLUMNS)
