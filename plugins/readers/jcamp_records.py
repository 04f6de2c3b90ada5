"""The labelled records of a JCAMP-DX file, sorted into blocks."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from math import isfinite

from nird import DataError
from nird.tables import parse_time

from .jcamp_blocks import Block, RawBlock

_IGNORED_IN_LABELS = str.maketrans("", "", " \t-/_")
_TABLE_LABELS = ("XYDATA", "XYPOINTS", "DATATABLE")
# NTUPLES lists have an entry for each variable. These are the labels of the entries for X or Y in a simple block.
_SIMPLE_LABELS = {
    "UNITS": "{}UNITS",
    "FACTOR": "{}FACTOR",
    "FIRST": "FIRST{}",
    "LAST": "LAST{}",
    "VARDIM": "{}DIM",
    "VARNAME": "{}NAME",
}
_PAGE_LABELS = ("PAGE", "NPOINTS", "UNITS", "FACTOR", "FIRST", "LAST")


def blocks_with_tables(text: str) -> list[Block]:
    """The records of each table, whose own text is under TABLE. NTUPLES pages are worded as simple blocks."""
    blocks = list(_raw_blocks(text))
    simple_blocks = [simple_block for block in blocks for simple_block in _simple_blocks(block)]
    for block in blocks:
        block.check_page_count()
        if simple_blocks and block.has_lost_its_table():
            title = " ".join(block.records["TITLE"][:80].split())
            raise DataError(f'its block "{title}" has lost its table: there is no XYDATA, XYPOINTS or DATA TABLE')
    return simple_blocks


def _simple_blocks(block: RawBlock) -> Iterator[Block]:
    """One for each of a block's tables."""
    first_values = set()
    for table in block.tables:
        # Records may follow a table, but those that a page had at its own table hold for it.
        simple_block = _as_simple_block(block.records | table)
        # A first value that later pages merely inherit says nothing about them.
        first_value = (simple_block.get("YSYMBOL"), simple_block.get("FIRSTY"))
        if first_value in first_values:
            simple_block.pop("FIRSTY", None)
        first_values.add(first_value)
        yield simple_block


def _raw_blocks(text: str) -> Iterator[RawBlock]:
    """Each block as it ends, so that linked blocks come before the one that holds them."""
    open_blocks: list[RawBlock] = []  # the innermost last
    for label, value in _records(text):
        if label == "TITLE":
            open_blocks.append(RawBlock())
        if not open_blocks:
            raise DataError(f"it has ##{label[:30]} outside any block; it may be cut short")
        block = open_blocks[-1]
        if label == "END":
            open_blocks.pop()
            if open_blocks:
                open_blocks[-1].is_link = True
                open_blocks[0].linked.append(block.records)
            else:
                block.check_linked_count()
            yield block
        elif label in _TABLE_LABELS:
            table = {name: block.records[name] for name in _PAGE_LABELS if name in block.records}
            table["TABLE"] = value
            block.tables.append(table)
        else:
            block.records[label] = value
            if label == "PAGE":
                block.pages += 1
    if open_blocks:
        raise DataError("it ends without ##END, so it is cut short")


def _records(text: str) -> Iterator[tuple[str, str]]:
    """Each record's label and value, without comments."""
    if "\0" in text:
        raise DataError("it has zero bytes, as when a copy has not finished")
    if "\n" not in text[:1000]:
        text = text.replace("\r", "\n")
    text = text.lstrip("\ufeff").partition("\x1a")[0]
    for record in re.split(r"\n[ \t]*+##", "\n" + text)[1:]:
        label, _, value = record.partition("=")
        if "$" in value:
            value = re.sub(r"\$\$.*", "", value)
        label = _normalised_label(label[:100])
        if label == "END" and "#" in value:
            raise DataError("it is cut short at the start of a block")
        if label:  # without one it is a comment
            yield label, value.strip()


@lru_cache(maxsize=1024)
def _normalised_label(label: str) -> str:
    return label.translate(_IGNORED_IN_LABELS).strip().upper()


def variable_list(block: Block) -> str:
    """What heads the table and gives its form, such as (X++(Y..Y))."""
    first_line = block["TABLE"][:200].partition("\n")[0]
    variables = first_line.partition(",")[0]
    return "".join(variables.upper().split())


def _as_simple_block(block: Block) -> Block:
    """Give an NTUPLES page the records that a simple block would have."""
    if "NTUPLES" not in block:
        return block
    symbols = [symbol.strip() for symbol in block.get("SYMBOL", "").upper().split(",")]
    variables = variable_list(block)
    match = re.fullmatch(r"\((\w+)\+\+\((\w+)\.\.\2\)\)|\((\w)(\w)\.\.\3\4\)", variables)
    used_symbols = [symbol for symbol in match.groups() if symbol] if match else []
    if not used_symbols or not set(used_symbols) <= set(symbols):
        raise DataError(f"its table {variables[:30]!r} does not use two of its ##SYMBOL names")
    for axis, symbol in zip("XY", used_symbols, strict=True):
        position = symbols.index(symbol)
        for list_label, simple_label in _SIMPLE_LABELS.items():
            entries = block.get(list_label, "").split(",")
            entry = entries[position].strip() if position < len(entries) else ""
            if entry:
                block[simple_label.format(axis)] = entry
    block.setdefault("NPOINTS", block.get("XDIM") or block.get("YDIM", ""))
    block["YSYMBOL"] = used_symbols[1]
    return block


def header_number(block: Block, label: str, default: float | None = None) -> float:
    """A record's value as a finite number. Without a `default`, the record must be there."""
    text = block.get(label, "")
    if not text:
        if default is None:
            raise DataError(f"its ##{label} is missing")
        return default
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        raise DataError(f"its ##{label} is {text[:30]!r}, not a number") from None
    if not isfinite(value) or abs(value) > 1e50:
        raise DataError(f"its ##{label} is out of range")
    return value


def measured_at(block: Block) -> datetime | None:
    """From LONGDATE, or DATE and TIME. None where the order of the date's parts is in doubt."""
    time = re.sub(r"^(\d\d?:\d\d)\.", r"\1:", block.get("TIME", "")[:40])
    long_date = " ".join(block.get("LONGDATE", "")[:60].split())
    if long_date:
        return parse_time(long_date) or parse_time(f"{long_date} {time}")
    date = _with_century(block.get("DATE", "")[:40])
    if date is None:
        return None
    return parse_time(f"{date} {time}".strip())


def _with_century(date: str) -> str | None:
    """A date such as 96/11/04 as 1996/11/4, or None if its order is in doubt. Other forms are left as they are."""
    match = re.fullmatch(r"(\d\d?)/ ?(\d\d?)/ ?(\d\d?)", date)
    if not match:
        return date
    first, second, third = map(int, match.groups())
    # The standard says year/month/day, but month/day/year is written too.
    if third > 31 or second > 12:
        if first <= 12 and second <= 12 and first != second:  # it could be day/month/year
            return None
        month, day, year = first, second, third
    elif 1 <= first <= 12:
        return None
    else:
        year, month, day = first, second, third
    century = 1900 if year >= 70 else 2000
    return f"{century + year}/{month}/{day}"
