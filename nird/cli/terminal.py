"""How commands show things: data on stdout, messages on stderr."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence


def tell(*messages: str) -> None:
    """Print each message on a line of stderr."""
    for message in messages:
        print(message, file=sys.stderr)


def print_labelled(lines: Mapping[str, object], indent: str = "") -> None:
    """Print labels and values in two columns, leaving out the labels that have no value."""
    width = max(map(len, lines))
    for label, value in lines.items():
        if value:
            print(printable(f"{indent}{label:<{width}}  {value}"))


def printable(text: str, stand_in: str = " ") -> str:
    """Replace control characters, since a file's text must not steer the terminal."""
    return "".join(character if character.isprintable() else stand_in for character in text)


def print_lines(lines: Sequence[str]) -> None:
    """Print and flush lines as UTF-8 whatever the locale, since programs read them."""
    rest = memoryview(("\n".join(lines) + "\n").encode())
    while rest:  # with PYTHONUNBUFFERED a write can stop short, and only the next one gives the error
        written_bytes = sys.stdout.buffer.write(rest)
        rest = rest[written_bytes:]
    sys.stdout.buffer.flush()


def print_json(value: object) -> None:
    """Print indented JSON. NaN is an error, since JSON has none."""
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table, with text aligned left and numbers right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    body = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, heading in enumerate(header):
        holds_text = any(isinstance(row[index], str) for row in body)
        table.add_column(heading, justify="left" if holds_text else "right")
    for row in body:
        table.add_row(*map(_cell_text, row))
    # Wide enough never to cut a number short, and without markup, since cells hold users' text.
    console = Console(markup=False, emoji=False, highlight=False, width=400)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def print_records(names: Sequence[str], rows: Iterable[Sequence[object]], as_json: bool) -> None:
    """Print rows as a table, or as a JSON list of objects."""
    if as_json:
        print_json([dict(zip(names, row, strict=True)) for row in rows])
    else:
        print_table(names, rows)


def _cell_text(cell: object) -> str:
    if cell is None:
        return "-"
    if isinstance(cell, float):
        return f"{cell:.4g}"
    return printable(str(cell))
