"""JCAMP-DX: simple and linked blocks and NTUPLES, with plain or compressed numbers."""

import re
from collections.abc import Sequence

import numpy as np

import nird
from nird import DataError, Matrix, Reader, Scan, Source, Spectra, Vector, XUnit, YKind
from nird.tables import stated_kind, stated_unit

from .jcamp_blocks import Block
from .jcamp_factor import y_factor
from .jcamp_numbers import read_ordinates, read_pairs
from .jcamp_records import blocks_with_tables, header_number, measured_at, variable_list

_METADATA_NAMES = {
    "DATATYPE": "data type",
    "SPECTROMETERDATASYSTEM": "instrument",
    "SAMPLEDESCRIPTION": "description",
    "ORIGIN": "origin",
    "OWNER": "owner",
    "RESOLUTION": "resolution",
    "DATE": "date",
    "TIME": "time",
    "PAGE": "page",
}
_DEFAULT_TITLES = ("untitled", "no title", "none", "sample", "spectrum", "unknown")
_PERCENT: dict[YKind, YKind] = {"transmittance": "percent_transmittance", "reflectance": "percent_reflectance"}
# Noise and a poor reference take a ratio past 1, but not past this.
_LARGEST_RATIO = 2
_MOST_LISTED_BLOCKS = 10


class JcampReader(Reader):
    """JCAMP-DX spectra. `block` is a block's title or its number."""

    name = "jcamp"

    def recognises(self, source: Source) -> bool:
        """By ##TITLE as its first record, which comments may precede."""
        start = source.data[:32].lstrip(b"\xef\xbb\xbf \t\r\n")
        if not start.startswith((b"##", b"$$")):
            return False
        return re.match(rb"(?i)\xef?\xbb?\xbf?\s*(?:\$\$.*\n\s*)*## ?TITLE *=", source.data[:1000]) is not None

    def read(self, source: Source) -> Spectra:
        """A spectrum for each chosen block or page. They must agree in axis and signal."""
        # ASCII needs no search for its encoding, and zero bytes are refused with their likely cause.
        is_plain = source.data.isascii() or b"\0" in source.data
        text = source.data.decode("latin_1") if is_plain else source.text
        blocks = _chosen_blocks(blocks_with_tables(text), source.settings.block)
        x, y = _axis_and_values(blocks, _point_counts(blocks, source))
        scans = [_scan(block) for block in blocks]
        y_kind = _y_kind(blocks[0], y, source.settings.y_kind)
        return Spectra(x, y, _sample_ids(blocks), x_unit=_x_unit(blocks[0]), y_kind=y_kind, scans=scans)


def _chosen_blocks(blocks: list[Block], wanted: str | None) -> list[Block]:
    if not blocks:
        raise DataError("it holds no spectrum: there is no XYDATA, XYPOINTS or DATA TABLE")
    if wanted is None:
        return blocks
    chosen = [block for block in blocks if _title(block).lower() == wanted.lower()]
    if not chosen:
        chosen = [block for number, block in enumerate(blocks, 1) if str(number) == wanted]
    if not chosen:
        raise DataError(f'it has no block "{wanted}"; choose from {_listing(blocks)}')
    return chosen


def _point_counts(blocks: Sequence[Block], source: Source) -> list[int]:
    """Each block's ##NPOINTS, checked before anything of that size is made."""
    counts = [header_number(block, "NPOINTS") for block in blocks]
    if any(count < 2 or not count.is_integer() for count in counts):
        raise DataError("its ##NPOINTS is not a count of two or more")
    source.settings.check_size(len(blocks), int(max(counts)))
    # Repeat counts let a few bytes claim any number of points.
    if sum(counts) > 1_000_000 + 100 * len(source.data):
        raise DataError(f"it claims {sum(counts):,.0f} points, too many for its size")
    return list(map(int, counts))


def _axis_and_values(blocks: Sequence[Block], point_counts: Sequence[int]) -> tuple[Vector, Matrix]:
    axes = []
    rows = []
    for block, points in zip(blocks, point_counts, strict=True):
        x, y = _read_table(block, points)
        axes.append(x)
        rows.append(y)
    if len(blocks) > 1:
        signals = {(_x_unit(block), block.get("YUNITS", "").upper(), block.get("YSYMBOL")) for block in blocks}
        if len(signals) > 1 or not all(np.array_equal(axes[0], x) for x in axes[1:]):
            raise DataError(f"its blocks differ in axis or signal; set block to one of {_listing(blocks)}")
    return axes[0], np.array(rows)


def _read_table(block: Block, points: int) -> tuple[Vector, Vector]:
    """One block's axis and values, with their factors applied."""
    variables = variable_list(block)
    table = block["TABLE"].partition("\n")[2].encode("ascii", "backslashreplace")
    if re.fullmatch(r"\(\w+\+\+\((\w+)\.\.\1\)\)", variables):
        y = read_ordinates(table, points)
        first = header_number(block, "FIRSTX")
        last = header_number(block, "LASTX")
        x = np.arange(points, dtype=np.float64) * ((last - first) / (points - 1)) + first
        x[-1] = last
    elif re.fullmatch(r"\((\w\w)\.\.\1\)", variables):
        x, y = read_pairs(table, points)
        x = x * header_number(block, "XFACTOR", default=1)
        # Digitised curves write a point twice. Both are kept, a rounding step apart, so that the count holds.
        repeated = np.flatnonzero((x[1:] == x[:-1]) & (y[1:] == y[:-1]))
        x[repeated] = np.nextafter(x[repeated], np.inf)
    else:
        raise DataError(f"its table has the form {variables[:30]!r}, not (X++(Y..Y)) or (XY..XY)")
    y = y * y_factor(block, y)
    direction = 1 if x[0] < x[-1] else -1  # spares Spectra a sort
    return x[::direction].copy(), y[::direction]


def _listing(blocks: Sequence[Block]) -> str:
    names = [f"{number} ({_title(block)}, {block.get('YUNITS', 'no unit')})" for number, block in enumerate(blocks, 1)]
    listing = ", ".join(names[:_MOST_LISTED_BLOCKS])
    if len(names) > _MOST_LISTED_BLOCKS:
        listing += f" and {len(names) - _MOST_LISTED_BLOCKS} more"
    return listing


def _title(block: Block) -> str:
    title = " ".join(block["TITLE"].split())
    return "" if title.lower() in _DEFAULT_TITLES else title


def _sample_ids(blocks: Sequence[Block]) -> Sequence[str]:
    # The pages of one block are a series, not replicates of one sample.
    if len(blocks) > 1 and any("PAGE" in block for block in blocks):
        return ()
    titles = [_title(block) for block in blocks]
    return titles if all(titles) else ()


def _scan(block: Block) -> Scan:
    metadata = {name: block[label] for label, name in _METADATA_NAMES.items() if block.get(label)}
    return Scan(measured_at(block), metadata=metadata)


def _x_unit(block: Block) -> XUnit:
    if "RAMAN" in block.get("DATATYPE", "").upper():
        return "other"
    text = block.get("XUNITS", "")
    unit = stated_unit(text)
    if unit == "unknown" and text.upper() in ("HZ", "PPM", "SECONDS", "MINUTES"):
        return "other"
    return unit


def _y_kind(block: Block, y: Matrix, configured: YKind | None) -> YKind:
    kind = stated_kind(block.get("YUNITS", ""), alone=True)
    if kind not in _PERCENT:
        return kind
    # The standard means a ratio, but percentages are written under the same word.
    shares_too_high = [np.count_nonzero(row) / len(row) for row in y > _LARGEST_RATIO]
    if configured == _PERCENT[kind] or min(shares_too_high) > 0.5:
        return _PERCENT[kind]
    return "unknown" if max(shares_too_high) > 0.05 else kind


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    """Register the reader."""
    return [JcampReader]
