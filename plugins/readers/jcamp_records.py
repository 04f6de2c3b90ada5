"""The labelled records of a JCAMP-DX file, sorted into blocks."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import lru_cache
from math import isfinite

from nird import DataError
from nird.tables import parse_time

Block = dict[str, str]

_IGNORED_IN_LABELS = str.maketrans("", "", " \t-/_")
_TABLES = ("XYDATA", "XYPOINTS", "DATATABLE")
# Of an NTUPLES list, and the label that a simple block has for the same.
_LISTS = {"UNITS": "{}UNITS", "FACTOR": "{}FACTOR", "FIRST": "FIRST{}", "LAST": "LAST{}"}
_OF_A_PAGE = ("PAGE", "NPOINTS", *_LISTS)


def tables_in(text: str) -> list[Block]:
    """The records of each table, whose own text is under TABLE. NTUPLES pages are worded as simple blocks."""
    nested: list[Block] = []
    tables: list[Block] = []
    own: list[list[Block]] = []
    linked = 0
    for label, value in _records(text):
        if label == "TITLE":
            nested.append({})
            own.append([])
            linked += 1
        if not nested:
            raise DataError(f"it has ##{label[:30]} outside any block; it may be cut short")
        block = nested[-1]
        if label == "END":
            nested.pop()
            # Records may follow a table, but those that a page had at its own table hold for it.
            tables += [_as_simple({**block, **table}) for table in own.pop()]
            if not nested:
                if (stated := block.get("BLOCKS", "")).isdecimal() and linked - 1 < number(block, "BLOCKS"):
                    raise DataError(f"it holds {linked - 1} blocks, but its header states {stated[:20]}")
                linked = 0
        elif label in _TABLES:
            own[-1].append({key: block[key] for key in _OF_A_PAGE if key in block} | {"TABLE": value})
        else:
            block[label] = value
    if nested:
        raise DataError("it ends without ##END, so it is cut short")
    return tables


def _records(text: str) -> Iterator[tuple[str, str]]:
    if "\0" in text:
        raise DataError("it has zero bytes, as when a copy has not finished")
    if "\n" not in text[:1000]:
        text = text.replace("\r", "\n")
    for record in re.split(r"\n[ \t]*+##", "\n" + text.lstrip("\ufeff").partition("\x1a")[0])[1:]:
        label, _, value = record.partition("=")
        if "$" in value:
            value = re.sub(r"\$\$.*", "", value)
        label = _plain_label(label[:100])
        if label == "END" and "#" in value:
            raise DataError("it is cut short at the start of a block")
        if label:  # without one it is a comment
            yield label, value.strip()


@lru_cache(maxsize=1024)
def _plain_label(label: str) -> str:
    return label.translate(_IGNORED_IN_LABELS).strip().upper()


def form_of(block: Block) -> str:
    """The variable list that heads the table, such as (X++(Y..Y))."""
    return "".join(block["TABLE"][:200].partition("\n")[0].partition(",")[0].upper().split())


def _as_simple(block: Block) -> Block:
    if "NTUPLES" not in block:
        return block
    symbols = [each.strip() for each in block.get("SYMBOL", "").upper().split(",")]
    match = re.fullmatch(r"\((\w+)\+\+\((\w+)\.\.\2\)\)|\((\w)(\w)\.\.\3\4\)", form_of(block))
    used = [each for each in match.groups() if each] if match else []
    if not used or not set(used) <= set(symbols):
        raise DataError(f"its table {form_of(block)[:30]!r} does not use two of its ##SYMBOL names")
    for axis, symbol in zip("XY", used, strict=True):
        for source, target in (*_LISTS.items(), ("VARDIM", "{}DIM"), ("VARNAME", "{}NAME")):
            if entry := "".join(block.get(source, "").split(",")[symbols.index(symbol) :][:1]).strip():
                block[target.format(axis)] = entry
    block.setdefault("NPOINTS", block.get("XDIM") or block.get("YDIM", ""))
    block["YSYMBOL"] = used[1]
    return block


def number(block: Mapping[str, str], label: str, default: float | None = None) -> float:
    text = block.get(label, "")
    if not text and default is not None:
        return default
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        raise DataError(f"its ##{label} is {repr(text[:30]) + ', not a number' if text else 'missing'}") from None
    if not isfinite(value) or abs(value) > 1e50:
        raise DataError(f"its ##{label} is out of range")
    return value


def measured_at(block: Mapping[str, str]) -> datetime | None:
    """From LONGDATE, or DATE and TIME. None where the order of the date's parts is in doubt."""
    clock = re.sub(r"^(\d\d?:\d\d)\.", r"\1:", block.get("TIME", "")[:40])
    if long := " ".join(block.get("LONGDATE", "")[:60].split()):
        return parse_time(long) or parse_time(f"{long} {clock}")
    date = block.get("DATE", "")[:40]
    if short := re.fullmatch(r"(\d\d?)/ ?(\d\d?)/ ?(\d\d?)", date):
        year, month, day = map(int, short.groups())
        # The standard says year/month/day, but month/day/year is written too.
        if day > 31 or month > 12:
            year, month, day = day, year, month
        elif 1 <= year <= 12:
            return None
        if int(short[3]) > 31 and month <= 12 and day <= 12 and month != day:
            return None
        date = f"{year + (1900 if year >= 70 else 2000)}/{month}/{day}"
    return parse_time(f"{date} {clock}".strip())
