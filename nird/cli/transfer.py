"""nird transfer"""

from pathlib import Path
from typing import Any

import click

import nird
from nird.cli import arguments as arg
from nird.cli.terminal import print_json, print_table, tell


@click.command()
@arg.model_file
@click.option("--master", required=True, metavar="SPECTRA", help="The standards scanned on the master.")
@click.option("--slave", required=True, metavar="SPECTRA", help="The same samples scanned on the slave.")
@click.option("--out", required=True, type=arg.PATH, metavar="TRANSFER", help="Where to write the transfer.")
@click.option("--method", default="auto", metavar="NAME", help="See `nird plugins`. Default: auto compares all.")
@click.option("--set", "options", multiple=True, metavar="KEY=VALUE", help="Fix an option of the method.")
@click.option("--reference", metavar="FILE", help="The standards' laboratory values.")
@click.option("--force", is_flag=True, help="Keep a transfer that fails its checks. Its results carry a warning.")
@arg.report
@arg.as_json
@arg.reading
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
    from nird.plugin_api.options import describe_options

    arg.refuse_overwriting(out, model_file, master, slave, reference)
    arg.check_report(report, model_file, master, slave, reference, out=out)
    model = nird.load_model(model_file)
    standards: dict[str, Any] = {
        "master": nird.read_spectra(master, registry=registry),
        "slave": nird.read_spectra(slave, registry=registry, **settings),
        "reference": nird.read_references(reference, registry=registry) if reference else None,
    }
    transfer = nird.fit_transfer(
        model, **standards, method=method, options=dict(map(arg.key_value, options)), force=force, registry=registry
    )
    nird.save(transfer, out)
    tell(*transfer.notes)
    if not as_json:
        tell(f"Root mean square error on held-out standards ({len(transfer.standards)}); * marks the choice:")
        marks = {transfer.method: " *"}
        rows = (
            [each.method + marks.get(each.method, ""), *each.errors.tolist(), describe_options(each.options)]
            for each in transfer.trials
        )
        print_table(["method", *model.names, "options"], rows)
    tell(f"Wrote {out}: {transfer.method}, fingerprint {transfer.fingerprint}.")
    if as_json or report:
        performance = nird.transfer_performance(model, transfer, **standards)
    if as_json:
        print_json({**transfer.summary(model.names), "held_out": performance.summary()})
    if report:
        from nird.reports.transfer import performance_report

        performance_report(model, transfer, performance).save(report)
        tell(f"Wrote {report}.")
