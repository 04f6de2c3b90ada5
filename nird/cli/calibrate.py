"""nird calibrate"""

import re
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import nird
from nird.cli import arguments as arg
from nird.cli.printing import print_figures, print_json, tell
from nird.errors import UsageError


def command(
    spectra: arg.SpectraFiles,
    reference: arg.ReferenceFile,
    out: Annotated[Path, Option(metavar="MODEL", help="Where to write the model.")],
    properties: Annotated[
        list[str] | None,
        Option("--property", metavar="NAME", help="Repeatable. Default: every numeric column."),
    ] = None,
    components: Annotated[
        int | None, Option(metavar="N", help="PLS factors. Default: cross-validated.")
    ] = None,
    preprocess: Annotated[
        list[str] | None,
        Option(
            metavar="STEP",
            help="snv, msc, normalize, detrend[:ORDER], savgol:WINDOW:ORDER:DERIVATIVE, or smooth, d1, d2[:WINDOW]."
            " Repeatable; applied in order.",
        ),
    ] = None,
    ranges: Annotated[
        list[str] | None, Option("--range", metavar="LO:HI", help="Keep this range. Repeatable.")
    ] = None,
    cv: Annotated[
        str | None, Option(metavar="loo|K", help="Default: loo up to 50 samples, then 10 folds.")
    ] = None,
    test: Annotated[str | None, Option(metavar="SPECTRA", help="Master spectra to test on.")] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="Seeds the folds.")] = 0,
    as_json: arg.AsJson = False,
    format: arg.Format = None,
    x_unit: arg.AxisUnit = None,
    y_kind: arg.SignalKind = None,
    encoding: arg.Encoding = None,
    plugin_dirs: arg.PluginDirs = None,
) -> None:
    """Build a PLS model for each property from the master's spectra."""
    arg.refuse_overwriting(out, *spectra, reference, test)
    registry = nird.Registry(plugin_dirs or ())
    settings = {"format": format, "x_unit": x_unit, "y_kind": y_kind, "encoding": encoding}
    references = nird.read_references(reference, registry=registry, encoding=encoding)
    model = nird.calibrate(
        nird.read_spectra(*spectra, registry=registry, **settings),
        references,
        properties=properties or (),
        components=components,
        preprocess=preprocess or (),
        ranges=[_range(text) for text in ranges or ()],
        cv=_folding(cv),
        seed=seed,
    )
    summary = model.summary()
    if test:
        tested = nird.validate(
            model, nird.read_spectra(test, registry=registry, **settings), references, transfer=None
        )
        summary["notes"] += tested.notes
        for name, figures in tested.properties.items():
            summary["properties"][name] |= {
                **figures,
                "n": summary["properties"][name]["n"],
                "n_test": figures["n"],
            }
    nird.save(model, out)
    tell(*summary["notes"])
    print_json(summary) if as_json else print_figures(summary["properties"])
    tell(f"Wrote {out}, fingerprint {model.fingerprint}.")


def _range(text: str) -> tuple[float, float]:
    if match := re.fullmatch(r"\s*(\d+\.?\d*)\s*[:-]\s*(\d+\.?\d*)\s*", text):
        return float(match[1]), float(match[2])
    raise UsageError(f'--range takes LO:HI, such as 1100:2300; got "{text}"')


def _folding(text: str | None) -> Literal["loo"] | int | None:
    if text is None:
        return None
    if text.lower() == "loo":
        return "loo"
    if text.isdecimal():
        return int(text)
    raise UsageError(f'--cv takes loo or a number of folds; got "{text}"')
