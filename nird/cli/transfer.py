"""nird transfer"""

from pathlib import Path
from typing import Any

import click

import nird
from nird.cli import arguments as arg
from nird.cli.terminal import print_json, print_table, tell


@click.command()
@arg.model_file
@click.option("--master", required=True, metavar="SPECTRA", help="The standards scanned afresh on the model's master.")
@click.option("--slave", required=True, metavar="SPECTRA", help="The same samples scanned on the slave.")
@click.option("--out", required=True, type=arg.PATH, metavar="TRANSFER", help="Where to write the transfer.")
@click.option("--method", default="auto", metavar="NAME", help="See `nird plugins`. Default: auto compares all.")
@click.option("--set", "options", multiple=True, metavar="KEY=VALUE", help="Fix an option of the method.")
@click.option("--reference", metavar="FILE", help="The standards' laboratory values.")
@click.option("--force", is_flag=True, help="Keep a transfer that fails its checks. Its results carry a warning.")
@arg.report
@arg.as_json
@arg.read_options
def command(
    model_file: Path,
    master: str,
    slave: str,
    out: Path,
    method: str,
    options: tuple[str, ...],
    reference: str | None,
    force: bool,
    report: Path | None,
    as_json: bool,
    registry: "nird.Registry",
    settings: dict[str, Any],
) -> None:
    """Fit a slave's transfer from standards. The options for reading files apply to the slave's."""
    arg.refuse_overwriting(out, model_file, master, slave, reference)
    arg.check_report(report, model_file, master, slave, reference, out=out)
    model = nird.load_model(model_file)
    standards: dict[str, Any] = {
        "master": nird.read_spectra(master, registry=registry),
        "slave": nird.read_spectra(slave, registry=registry, **settings),
        "reference": nird.read_references(reference, registry=registry) if reference else None,
    }
    transfer = nird.fit_transfer(
        model, **standards, method=method, options=arg.method_options(options), force=force, registry=registry
    )
    nird.save(transfer, out)
    tell(*transfer.notes)
    if not as_json:
        _print_comparison(model, transfer)
    tell(f"Wrote {out}: {transfer.method}, fingerprint {transfer.fingerprint}.")
    if as_json or report:
        performance = nird.transfer_performance(model, transfer, **standards)
    if as_json:
        print_json({**transfer.summary(model.names), "held_out": performance.summary()})
    if report:
        from nird.reports.transfer import performance_report

        performance_report(model, transfer, performance).save(report)
        tell(f"Wrote {report}.")


def _print_comparison(model: "nird.Model", transfer: "nird.Transfer") -> None:
    from nird.plugin_api.options import describe_options

    tell(f"Root mean square error on held-out standards ({len(transfer.standards)}); * marks the choice:")
    rows = []
    for trial in transfer.trials:
        mark = " *" if trial.method == transfer.method else ""
        rows.append([trial.method + mark, *trial.errors.tolist(), describe_options(trial.options)])
    print_table(["method", *model.names, "options"], rows)
