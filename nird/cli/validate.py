"""nird validate"""

import nird
from nird.cli import arguments as arg
from nird.cli.printing import print_figures, print_json, tell


def command(
    model_file: arg.ModelFile,
    spectra: arg.SpectraFiles,
    reference: arg.ReferenceFile,
    transfer_file: arg.TransferFile = None,
    as_json: arg.AsJson = False,
    format: arg.Format = None,
    x_unit: arg.AxisUnit = None,
    y_kind: arg.SignalKind = None,
    encoding: arg.Encoding = None,
    plugin_dirs: arg.PluginDirs = None,
) -> None:
    """Compare predictions with laboratory values."""
    registry = nird.Registry(plugin_dirs or ())
    model, transfer = arg.model_and_transfer(model_file, transfer_file, registry)
    validation = nird.validate(
        model,
        nird.read_spectra(
            *spectra, registry=registry, format=format, x_unit=x_unit, y_kind=y_kind, encoding=encoding
        ),
        nird.read_references(reference, registry=registry, encoding=encoding),
        transfer=transfer,
    )
    tell(*validation.notes)
    if as_json:
        print_json({"properties": validation.properties, "notes": validation.notes})
    else:
        print_figures(validation.properties)
