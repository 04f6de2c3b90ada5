"""nird predict"""

from typing import Annotated

from typer import Exit, Option

import nird
from nird.cli import arguments as arg
from nird.cli.printing import print_lines, tell


def command(
    model_file: arg.ModelFile,
    files: arg.SpectraFiles,
    transfer_file: arg.TransferFile = None,
    instrument: Annotated[str, Option(metavar="NAME", help="Fills the instrument column.")] = "",
    jsonl: Annotated[bool, Option("--jsonl", help="Print JSON Lines, not CSV.")] = False,
    format: arg.Format = None,
    x_unit: arg.AxisUnit = None,
    y_kind: arg.SignalKind = None,
    encoding: arg.Encoding = None,
    plugin_dirs: arg.PluginDirs = None,
) -> None:
    """Print a result row for each spectrum and property."""
    from nird.pipeline import Pipeline
    from nird.reading import read_files

    registry = nird.Registry(plugin_dirs or ())
    pipeline = Pipeline(*arg.model_and_transfer(model_file, transfer_file, registry))
    settings = nird.ReadSettings(format=format, x_unit=x_unit, y_kind=y_kind, encoding=encoding)
    header, failed = [] if jsonl else [",".join(nird.COLUMNS)], False
    for outcome in pipeline.stream(read_files(files, registry, settings), instrument):
        if isinstance(outcome, nird.NirdError):
            tell(f"nird: {outcome}")
            failed = True
        else:
            print_lines(header + (nird.json_lines if jsonl else nird.csv_lines)(outcome))
            header = []
    raise Exit(failed)
