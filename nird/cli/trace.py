"""nird trace"""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nird.cli import arguments as arg
from nird.cli.terminal import print_json, print_labelled
from nird.errors import DataError

if TYPE_CHECKING:
    from nird.audit.trace import Trace


@click.command()
@click.argument("result_id")
@arg.config
@arg.as_json
@click.option("--save", "folder", type=arg.PATH, metavar="DIR", help="Write the source file, model and transfer there.")
@arg.plugin_dirs
def command(result_id: str, config: Path, as_json: bool, folder: Path | None, plugin_dirs: tuple[Path, ...]) -> None:
    """Show all that made a result, and compute it again. Exits 1 if the number differs."""
    from nird.audit.trace import save, trace
    from nird.config import load_config
    from nird.lab.plugins import registry_of
    from nird.store import StoreReader

    loaded = load_config(config)
    with StoreReader(loaded.state_dir) as store:
        traced = trace(store, registry_of(loaded, plugin_dirs), result_id)
        facts = _as_json(traced)
        if folder:
            save(store, traced, folder)
            (folder / "trace.json").write_text(json.dumps(facts, indent=2) + "\n")
    if as_json:
        print_json(facts)
    else:
        _show(traced)
    if not traced.matches:
        stored = f"estimate {traced.result.estimate} and value {traced.result.value}"
        raise DataError(f"the store holds {stored}, but computing it again gives {traced.recomputed}")


def _as_json(traced: "Trace") -> dict[str, Any]:
    facts = asdict(traced)
    # Named tuples would come out as lists.
    facts["result"] = traced.result._asdict()
    facts["findings"] = [finding._asdict() | {"advice": finding.advice} for finding in traced.findings]
    return facts


def _show(traced: "Trace") -> None:
    result = traced.result
    print_labelled(
        {
            "result": f"{result.result_id}, {result.kind}, revision {result.revision}",
            "superseded by": None if traced.current == result.result_id else traced.current,
            "instrument": result.instrument,
            "product": result.product,
            "sample": f"{result.sample_id}, measured {result.measured_at}",
            "property": f"{result.property} {result.unit}",
            "value": "none" if result.value is None else str(result.value),
            "status": result.status,
            "estimate": str(result.estimate),
            "recomputed": f"{traced.recomputed} ({'the same' if traced.matches else 'DIFFERENT'})",
        }
    )
    for finding in traced.findings:
        print()
        print_labelled({finding.level: finding.sentence, "code": finding.code, "what to do": finding.advice})
    for scan in traced.scans:
        print()
        correction = "number {id}: slope {slope}, bias {bias}, accepted {accepted_at} {note}"
        print_labelled(
            {
                "source": f"{scan.file}, {scan.size} bytes, spectrum {scan.position + 1}",
                "SHA-256": scan.sha256,
                "read with": ", ".join(f"{key} {value}" for key, value in scan.settings.items() if value),
                "model": scan.model,
                "transfer": scan.transfer,
                "correction": correction.format(**scan.correction) if scan.correction else "none",
                "versions": ", ".join(f"{name} {version}" for name, version in scan.versions.items()),
                "gives": str(scan.recomputed),
            }
        )
