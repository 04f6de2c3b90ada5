"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import nird
from nird.errors import UsageError
from nird.units import XUnit, YKind

ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model from `nird calibrate`.")]
SpectraFiles = Annotated[
    list[str], Argument(metavar="SPECTRA...", help="Files or folders; FILE.mat:NAME picks a variable.")
]
ReferenceFile = Annotated[
    str, Option("--reference", metavar="FILE", help="Laboratory values: sample IDs and a column a property.")
]
TransferFile = Annotated[
    Path | None, Option("--transfer", metavar="FILE", help="The slave's transfer; none for the master.")
]
ConfigFile = Annotated[Path, Option("--config", "-c", metavar="FILE", help="The daemon's configuration.")]
PluginDirs = Annotated[
    list[Path] | None, Option("--plugin-dir", metavar="DIR", help="A folder of plugin files. Repeatable.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]

Format = Annotated[str | None, Option("--format", metavar="NAME", help="Read with this reader.")]
AxisUnit = Annotated[XUnit | None, Option("--x-unit", help="The axis unit, where files do not state it.")]
SignalKind = Annotated[
    YKind | None, Option("--y-kind", metavar="KIND", help="Such as absorbance, where files do not state it.")
]
Encoding = Annotated[str | None, Option("--encoding", metavar="NAME", help="The encoding of text files.")]


def key_values(texts: list[str] | None) -> dict[str, str]:
    pairs = [text.partition("=") for text in texts or ()]
    if bad := [key for key, equals, _ in pairs if not equals]:
        raise UsageError(f'--set takes KEY=VALUE; got "{bad[0]}"')
    return {key.strip().replace("-", "_"): value.strip() for key, _, value in pairs}


def refuse_overwriting(out: Path | None, *inputs: str | Path | None) -> None:
    if out and out.exists() and any(each and Path(each).exists() and out.samefile(each) for each in inputs):
        raise UsageError(f"{out} is one of the command's inputs; write to another file")


def model_and_transfer(
    model_file: Path, transfer_file: Path | None, registry: "nird.Registry"
) -> "tuple[nird.Model, nird.Transfer | None]":
    model = nird.load_model(model_file)
    if transfer_file is None or str(transfer_file) == "none":
        return model, None
    return model, nird.load_transfer(transfer_file, model, registry)
