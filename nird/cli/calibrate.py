"""nird calibrate"""

import re
from pathlib import Path
from typing import Any, Literal

import click

import nird
from nird.cli import arguments as arg
from nird.cli.figures import print_model_figures, print_rankings
from nird.cli.terminal import print_json, tell
from nird.errors import UsageError


@click.command()
@arg.spectra
@arg.reference
@click.option("--out", required=True, type=arg.PATH, metavar="MODEL", help="Where to write the model.")
@click.option("--property", "properties", multiple=True, metavar="NAME", help="Default: every numeric column.")
@click.option("--components", type=int, metavar="N", help="PLS factors. Default: chosen by cross-validation.")
@click.option(
    "--preprocess",
    multiple=True,
    metavar="STEP",
    help="snv, msc, normalize, detrend[:ORDER], savgol:WINDOW:ORDER:DERIVATIVE, or smooth, d1, d2[:WINDOW]."
    " Repeatable; applied in order.",
)
@click.option("--range", "ranges", multiple=True, metavar="LO:HI", help="Keep this range. Repeatable.")
@click.option("--cv", metavar="loo|K", help="Default: loo up to 50 samples, then 10 folds.")
@click.option("--group", metavar="COLUMN", help="Keep samples that share this reference entry in one fold.")
@click.option("--optimize", is_flag=True, help="Search preprocessing, ranges and factors.")
@click.option("--select", metavar="METHOD", help="Select variables, by a selector that `nird plugins` lists.")
@click.option("--set", "options", multiple=True, metavar="KEY=VALUE", help="Set an option of that method.")
@click.option("--repeats", type=int, default=1, metavar="N", help="Select N times, keep the best, and count picks.")
@click.option("--remove-outliers", is_flag=True, help="Fit once more without the samples named as outliers.")
@click.option(
    "--classify",
    is_flag=False,
    flag_value="auto",
    metavar="[METHOD]",
    help="Build class models: tlu, plsda or logistic. Default: chosen by cross-validation.",
)
@click.option("--cross-terms", type=int, default=0, metavar="N", help="Add N pairs of peaks that tell classes apart.")
@click.option("--cross-threshold", type=float, metavar="T", help="Add every pair of peaks at least this similar.")
@click.option("--test", metavar="SPECTRA", help="Master spectra to test on.")
@click.option("--seed", type=click.IntRange(min=0), default=0, metavar="N", help="Seeds folds and selection.")
@arg.report
@arg.as_json
@arg.read_options
def command(
    spectra: tuple[str, ...],
    reference: str,
    out: Path,
    properties: tuple[str, ...],
    components: int | None,
    preprocess: tuple[str, ...],
    ranges: tuple[str, ...],
    cv: str | None,
    group: str | None,
    optimize: bool,
    select: str | None,
    options: tuple[str, ...],
    repeats: int,
    remove_outliers: bool,
    classify: str | None,
    cross_terms: int,
    cross_threshold: float | None,
    test: str | None,
    seed: int,
    report: Path | None,
    as_json: bool,
    registry: "nird.Registry",
    settings: dict[str, Any],
) -> None:
    """Build a PLS or class model for each property from the master's spectra."""
    from nird.calibration.figures import model_figures

    arg.refuse_overwriting(out, *spectra, reference, test)
    arg.check_report(report, *spectra, reference, test, out=out)
    # Read first, so that a wrong name does not cost a long search.
    test_spectra = nird.read_spectra(test, registry=registry, **settings) if test else None
    references = nird.read_references(reference, registry=registry, encoding=settings["encoding"])
    master = nird.read_spectra(*spectra, registry=registry, **settings)
    shared: dict[str, Any] = {
        "properties": properties,
        "preprocess": preprocess,
        "ranges": [_parse_range(text) for text in ranges],
        "cv": _parse_cv(cv),
        "group": group,
        "seed": seed,
        "options": arg.method_options(options),
    }
    if classify:
        if optimize or select or remove_outliers or repeats != 1:
            raise UsageError("--optimize, --select, --repeats and --remove-outliers do not apply to --classify")
        if components is not None:
            shared["options"]["components"] = components
        model = nird.calibrate_classes(
            master, references, method=classify, cross_terms=cross_terms, cross_threshold=cross_threshold, **shared
        )
    elif cross_terms or cross_threshold is not None:
        raise UsageError("cross terms are for class models; add --classify")
    else:
        model = nird.calibrate(
            master,
            references,
            components=components,
            remove_outliers=remove_outliers,
            optimize=optimize,
            select=select,
            repeats=repeats,
            registry=registry,
            **shared,
        )
    figures = model_figures(model, test_spectra, references)
    summary = figures.summary
    nird.save(model, out)
    tell(*summary["notes"])
    if as_json:
        print_json(summary)
    else:
        print_rankings(summary["properties"])
        print_model_figures(summary["properties"])
    tell(f"Wrote {out}, fingerprint {model.fingerprint}.")
    if report:
        from nird.reports.model import figures_report

        figures_report(model, figures).save(report)
        tell(f"Wrote {report}.")


def _parse_range(text: str) -> tuple[float, float]:
    match = re.fullmatch(r"\s*(\d+\.?\d*)\s*[:-]\s*(\d+\.?\d*)\s*", text)
    if not match:
        raise UsageError(f'--range takes LO:HI, such as 1100:2300; got "{text}"')
    return float(match[1]), float(match[2])


def _parse_cv(text: str | None) -> Literal["loo"] | int | None:
    if text is None:
        return None
    if text.lower() == "loo":
        return "loo"
    if text.isdecimal():
        return int(text)
    raise UsageError(f'--cv takes loo or a number of folds; got "{text}"')
