"""How commands show a model's figures and a correction."""

from collections.abc import Mapping
from typing import Any

from nird.cli.terminal import print_table, printable, tell

FiguresByProperty = Mapping[str, Mapping[str, Any]]

CANDIDATES_SHOWN = 5
_HEADINGS = {  # by figure, in the order of the columns
    "n": "n",
    "n_variables": "variables",
    "components": "factors",
    "rmsec": "RMSEC",
    "rmsecv": "RMSECV",
    "n_test": "n test",
    "rmsep": "RMSEP",
    "r2": "R²",
    "bias": "bias",
    "sep": "SEP",
    "slope": "slope",
    "rpd": "RPD",
    "method": "method",
    "accuracy": "accuracy",
    "declined": "declined",
    "accuracy_answered": "of the rest",
    "ok": "ok",
    "warning": "warning",
    "invalid": "invalid",
}


def print_rankings(properties: FiguresByProperty) -> None:
    """Print the best candidates of each property whose model came from a search."""
    from nird.files.descriptions import ranking_rows

    for name, figures in properties.items():
        search = figures.get("search")
        if search:
            print(f"{printable(name)}: the best of {search['tried']} candidates")
            print_table(["preprocessing", "range", "factors", "RMSECV"], ranking_rows(search)[:CANDIDATES_SHOWN])
            print(f"On samples that the search did not see, its error is {search['nested_rmsecv']:.4g}.\n")


def print_model_figures(properties: FiguresByProperty) -> None:
    """Print the table of figures, which samples they come from, and which of them flatter the model."""
    print_figures(properties)
    _tell_sources(properties)
    _tell_optimism(properties)


def print_figures(properties: FiguresByProperty) -> None:
    """Print a row for each property, with whichever figures it has."""
    cells = {name: {**figures, **figures.get("statuses", {})} for name, figures in properties.items()}
    shown = [key for key in _HEADINGS if any(key in row for row in cells.values())]
    header = ["property", *(_HEADINGS[key] for key in shown)]
    rows = [[name, *map(row.get, shown)] for name, row in cells.items()]
    print_table(header, rows)
    if "accuracy" in shown:
        tell("Accuracy is over all samples, by the best guess.")
    else:
        tell("Bias is reference minus predicted.")


def correction_formula(slope: float, bias: float) -> str:
    """A correction as text, such as "1 × uncorrected -0.461"."""
    return f"{slope:.5g} × uncorrected {bias:+.4g}"


def _tell_sources(properties: FiguresByProperty) -> None:
    tested = []
    cross_validated = []
    for name, figures in properties.items():
        if "rmsep" in figures:
            tested.append(name)
        elif figures.get("r2") is not None:
            cross_validated.append(name)
    for names, source in ((tested, "the test set"), (cross_validated, "cross-validation")):
        if names:
            which = "" if len(names) == len(properties) else f" of {', '.join(names)}"
            tell(printable(f"R², bias, SEP, slope and RPD{which} are from {source}."))


def _tell_optimism(properties: FiguresByProperty) -> None:
    from nird.files.descriptions import is_optimistic

    for name, figures in properties.items():
        if is_optimistic(figures) and not figures.get("selection"):  # a selection has a note of its own
            why = "outliers were removed" if figures["removed"] else "the model was chosen for it"
            error = figures["expected_error"]
            tell(printable(f"{name}: RMSECV is optimistic, since {why}; intervals use {error:.4g}."))
