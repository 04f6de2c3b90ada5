"""nird transfer"""

from pathlib import Path
from typing import Annotated

from typer import Option

import nird
from nird.cli import arguments as arg
from nird.cli.printing import print_json, print_table, tell


def command(
    model_file: arg.ModelFile,
    master: Annotated[str, Option(metavar="SPECTRA", help="The standards scanned on the master.")],
    slave: Annotated[str, Option(metavar="SPECTRA", help="The same samples scanned on the slave.")],
    out: Annotated[Path, Option(metavar="TRANSFER", help="Where to write the transfer.")],
    method: Annotated[str, Option(metavar="NAME", help="See `nird plugins`.")] = "ds",
    options: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Fix an option of the method. Repeatable."),
    ] = None,
    reference: Annotated[str | None, Option(metavar="FILE", help="The standards' laboratory values.")] = None,
    as_json: arg.AsJson = False,
    format: arg.Format = None,
    x_unit: arg.AxisUnit = None,
    y_kind: arg.SignalKind = None,
    encoding: arg.Encoding = None,
    plugin_dirs: arg.PluginDirs = None,
) -> None:
    """Fit a slave's transfer from standards. The options for reading files apply to the slave's."""
    from nird.options import describe_options

    arg.refuse_overwriting(out, model_file, master, slave, reference)
    registry = nird.Registry(plugin_dirs or ())
    model = nird.load_model(model_file)
    transfer = nird.fit_transfer(
        model,
        master=nird.read_spectra(master, registry=registry),
        slave=nird.read_spectra(
            slave, registry=registry, format=format, x_unit=x_unit, y_kind=y_kind, encoding=encoding
        ),
        method=method,
        options=arg.key_values(options),
        reference=nird.read_references(reference, registry=registry) if reference else None,
        registry=registry,
    )
    nird.save(transfer, out)
    tell(*transfer.notes)
    if as_json:
        print_json(transfer.summary(model.names))
    else:
        tell(f"Root mean square error on held-out standards ({len(transfer.standards)}):")
        rows = (
            [each.method, *each.errors.tolist(), describe_options(each.options)] for each in transfer.trials
        )
        print_table(["method", *model.names, "options"], rows)
    tell(f"Wrote {out}: {transfer.method}, fingerprint {transfer.fingerprint}.")
