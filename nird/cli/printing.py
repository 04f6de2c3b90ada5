"""How commands show things: data on stdout, messages on stderr."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any


def tell(*messages: str) -> None:
    for message in messages:
        print(message, file=sys.stderr)


def print_lines(lines: Sequence[str]) -> None:
    # UTF-8 whatever the locale, since programs read it.
    sys.stdout.buffer.write(("\n".join(lines) + "\n").encode())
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
            *("-" if cell is None else f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row)
        )
    # Wide enough never to cut a number short, and without markup, since cells hold users' text.
    console = Console(markup=False, emoji=False, highlight=False, width=400)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def print_rankings(properties: Mapping[str, Mapping[str, Any]], shown: int = 5) -> None:
    for name, figures in properties.items():
        if search := figures.get("search"):
            print(f"{name}: the best of {search['tried']} candidates")
            rows = [
                [
                    " ".join(each["preprocess"]) or "none",
                    describe_ranges(each["ranges"]),
                    each["components"],
                    each["rmsecv"],
                ]
                for each in search["ranking"][:shown]
            ]
            print_table(["preprocessing", "range", "factors", "RMSECV"], rows)
            print(f"On samples that the search did not see, its error is {search['nested_rmsecv']:.4g}.\n")


def describe_ranges(ranges: Iterable[Sequence[float]]) -> str:
    return " ".join(f"{low:.6g}:{high:.6g}" for low, high in ranges)


def print_figures(properties: Mapping[str, Mapping[str, Any]]) -> None:
    """A row for each property, with whichever figures it has."""
    headings = {
        "n": "n",
        "n_variables": "variables",
        "components": "factors",
        "rmsec": "RMSEC",
        "rmsecv": "RMSECV",
        "rmsep": "RMSEP",
    }
    headings |= {"r2": "R²", "bias": "bias", "sep": "SEP", "slope": "slope", "rpd": "RPD"}
    headings |= {status: status for status in ("ok", "warning", "invalid")}
    rows = {name: {**figures, **figures.get("statuses", {})} for name, figures in properties.items()}
    shown = [key for key in headings if any(key in row for row in rows.values())]
    print_table(
        ["property", *map(headings.__getitem__, shown)],
        ([name, *map(row.get, shown)] for name, row in rows.items()),
    )
    tell("Bias is reference minus predicted.")
