"""How commands show things: data on stdout, messages on stderr."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any


def tell(*messages: str) -> None:
    for message in messages:
        print(message, file=sys.stderr)


def print_labelled(lines: Mapping[str, object], indent: str = "") -> None:
    """Those that have a value."""
    width = max(map(len, lines))
    for label, value in lines.items():
        if value:
            print(printable(f"{indent}{label:<{width}}  {value}"))


def printable(text: str) -> str:
    """A file's text must not steer the terminal."""
    return "".join(each if each.isprintable() else " " for each in text)


def print_lines(lines: Sequence[str]) -> None:
    # UTF-8 whatever the locale, since programs read it.
    rest = memoryview(("\n".join(lines) + "\n").encode())
    while rest:  # with PYTHONUNBUFFERED a write can stop short, and only the next one gives the error
        rest = rest[sys.stdout.buffer.write(rest) :]
    sys.stdout.buffer.flush()


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    body = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, heading in enumerate(header):
        table.add_column(heading, justify="left" if any(isinstance(row[index], str) for row in body) else "right")
    for row in body:
        table.add_row(
            *(
                "-" if cell is None else f"{cell:.4g}" if isinstance(cell, float) else printable(str(cell))
                for cell in row
            )
        )
    # Wide enough never to cut a number short, and without markup, since cells hold users' text.
    console = Console(markup=False, emoji=False, highlight=False, width=400)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def print_records(names: Sequence[str], rows: Iterable[Sequence[object]], as_json: bool) -> None:
    if as_json:
        print_json([dict(zip(names, row, strict=True)) for row in rows])
    else:
        print_table(names, rows)


def print_rankings(properties: Mapping[str, Mapping[str, Any]], shown: int = 5) -> None:
    from nird.files.descriptions import ranking_rows

    for name, figures in properties.items():
        if search := figures.get("search"):
            print(f"{printable(name)}: the best of {search['tried']} candidates")
            print_table(["preprocessing", "range", "factors", "RMSECV"], ranking_rows(search)[:shown])
            print(f"On samples that the search did not see, its error is {search['nested_rmsecv']:.4g}.\n")


def print_model_figures(properties: Mapping[str, Mapping[str, Any]]) -> None:
    """The table, and which samples its figures come from."""
    from nird.files.descriptions import is_optimistic

    print_figures(properties)
    tested = [name for name, figures in properties.items() if "rmsep" in figures]
    crossed = [name for name, figures in properties.items() if name not in tested and figures.get("r2") is not None]
    for names, source in ((tested, "the test set"), (crossed, "cross-validation")):
        if names:
            which = "" if len(names) == len(properties) else f" of {', '.join(names)}"
            tell(printable(f"R², bias, SEP, slope and RPD{which} are from {source}."))
    for name, figures in properties.items():
        if is_optimistic(figures) and not figures.get("selection"):  # a selection has a note of its own
            why = "outliers were removed" if figures["removed"] else "the model was chosen for it"
            used = f"; intervals use {figures['expected_error']:.4g}"
            tell(printable(f"{name}: RMSECV is optimistic, since {why}{used}."))


def print_figures(properties: Mapping[str, Mapping[str, Any]]) -> None:
    """A row for each property, with whichever figures it has."""
    headings = {
        "n": "n",
        "n_variables": "variables",
        "components": "factors",
        "rmsec": "RMSEC",
        "rmsecv": "RMSECV",
        "n_test": "n test",
        "rmsep": "RMSEP",
    }
    headings |= {"r2": "R²", "bias": "bias", "sep": "SEP", "slope": "slope", "rpd": "RPD"}
    headings |= {"method": "method", "accuracy": "accuracy", "declined": "declined", "accuracy_answered": "of the rest"}
    headings |= {status: status for status in ("ok", "warning", "invalid")}
    rows = {name: {**figures, **figures.get("statuses", {})} for name, figures in properties.items()}
    shown = [key for key in headings if any(key in row for row in rows.values())]
    print_table(
        ["property", *map(headings.__getitem__, shown)], ([name, *map(row.get, shown)] for name, row in rows.items())
    )
    tell(
        "Accuracy is over all samples, by the best guess."
        if "accuracy" in shown
        else "Bias is reference minus predicted."
    )
