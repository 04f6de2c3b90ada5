"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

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
