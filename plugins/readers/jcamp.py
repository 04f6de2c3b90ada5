"""JCAMP-DX: simple and linked blocks and NTUPLES, with plain or compressed numbers."""

import re
from collections.abc import Sequence

import numpy as np

import nird
from nird import DataError, Matrix, Reader, Scan, Source, Spectra, Vector, XUnit, YKind
from nird.tables import stated_kind, stated_unit

from .jcamp_numbers import ordinates, pairs
from .jcamp_records import Block, form_of, measured_at, number, tables_in

_METADATA = {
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
_PERCENT: dict[YKind, YKind] = {"transmittance": "percent_transmittance", "reflectance": "percent_reflectance"}
# Noise and a poor reference take a ratio past 1, but not past this.
_LARGEST_RATIO = 2


class JcampReader(Reader):
    """JCAMP-DX spectra. `block` is a block's title or its number."""

    name = "jcamp"

    def recognises(self, source: Source) -> bool:
        start = source.data[:32].lstrip(b"\xef\xbb\xbf \t\r\n")
        if not start.startswith((b"##", b"$$")):
            return False
        return re.match(rb"(?i)\xef?\xbb?\xbf?\s*(?:\$\$.*\n\s*)*## ?TITLE *=", source.data[:1000]) is not None

    def read(self, source: Source) -> Spectra:
        plain = source.data.isascii() or b"\0" in source.data
        blocks = _chosen(tables_in(source.data.decode("latin_1") if plain else source.text), source.settings.block)
        counts = [number(block, "NPOINTS") for block in blocks]
        if any(count < 2 or count % 1 for count in counts):
            raise DataError("its ##NPOINTS is not a count of two or more")
        source.settings.check_size(len(blocks), int(max(counts)))
        # Repeat counts let a few bytes claim any number of points.
        if sum(counts) > 1_000_000 + 100 * len(source.data):
            raise DataError(f"it claims {sum(counts):,.0f} points, too many for its size")
        axes, rows = zip(
            *(_arrays(block, int(count)) for block, count in zip(blocks, counts, strict=True)), strict=True
        )
        units = {(_unit(block), block.get("YUNITS", "").upper(), block.get("YSYMBOL")) for block in blocks}
        if len(units) > 1 or not all(np.array_equal(axes[0], x) for x in axes[1:]):
            raise DataError(f"its blocks differ in axis or signal; set block to one of {_names(blocks)}")
        y = np.array(rows)
        titles = [_title(block) for block in blocks]
        # The pages of one block are a series, not replicates of one sample.
        named = all(titles) and (len(blocks) == 1 or not any("PAGE" in block for block in blocks))
        scans = [
            Scan(measured_at(block), metadata={name: block[key] for key, name in _METADATA.items() if block.get(key)})
            for block in blocks
        ]
        return Spectra(
            axes[0], y, titles if named else (), _unit(blocks[0]), _kind(blocks[0], y, source.settings.y_kind), scans
        )


def _chosen(blocks: list[Block], wanted: str | None) -> list[Block]:
    if not blocks:
        raise DataError("it holds no spectrum: there is no XYDATA, XYPOINTS or DATA TABLE")
    if wanted is None:
        return blocks
    titled = [block for block in blocks if _title(block).lower() == wanted.lower()]
    if found := titled or [block for index, block in enumerate(blocks, 1) if str(index) == wanted]:
        return found
    raise DataError(f'it has no block "{wanted}"; choose from {_names(blocks)}')


def _names(blocks: Sequence[Block]) -> str:
    names = [f"{index} ({_title(block)}, {block.get('YUNITS', 'no unit')})" for index, block in enumerate(blocks, 1)]
    return ", ".join(names[:10]) + (f" and {len(names) - 10} more" if len(names) > 10 else "")


def _title(block: Block) -> str:
    title = " ".join(block["TITLE"].split())
    return "" if title.lower() in ("untitled", "no title", "none", "sample", "spectrum", "unknown") else title


def _arrays(block: Block, points: int) -> tuple[Vector, Vector]:
    form, table = form_of(block), block["TABLE"].partition("\n")[2].encode("ascii", "backslashreplace")
    if re.fullmatch(r"\(\w+\+\+\((\w+)\.\.\1\)\)", form):
        y, first, last = ordinates(table, points), number(block, "FIRSTX"), number(block, "LASTX")
        x = np.arange(points, dtype=np.float64) * ((last - first) / (points - 1)) + first
        x[-1] = last
    elif re.fullmatch(r"\((\w\w)\.\.\1\)", form):
        x, y = pairs(table, points)
        x = x * number(block, "XFACTOR", 1)
        # Digitised curves write a point twice. Both are kept, a rounding step apart, so that the count holds.
        twice = np.flatnonzero((x[1:] == x[:-1]) & (y[1:] == y[:-1]))
        x[twice] = np.nextafter(x[twice], np.inf)
    else:
        raise DataError(f"its table has the form {form[:30]!r}, not (X++(Y..Y)) or (XY..XY)")
    if not (factor := number(block, "YFACTOR", 1)):
        raise DataError("its ##YFACTOR is zero")
    step = 1 if x[0] < x[-1] else -1  # spares Spectra a sort
    return x[::step].copy(), y[::step] * factor


def _unit(block: Block) -> XUnit:
    if "RAMAN" in block.get("DATATYPE", "").upper():
        return "other"
    text = block.get("XUNITS", "")
    unit = stated_unit(text)
    return "other" if unit == "unknown" and text.upper() in ("HZ", "PPM", "SECONDS", "MINUTES") else unit


def _kind(block: Block, y: Matrix, given: YKind | None) -> YKind:
    kind = stated_kind(block.get("YUNITS", ""), alone=True)
    if kind not in _PERCENT:
        return kind
    # The standard means a ratio, but percentages are written under the same word.
    impossible = [np.count_nonzero(row) / len(row) for row in y > _LARGEST_RATIO]
    if given == _PERCENT[kind] or min(impossible) > 0.5:
        return _PERCENT[kind]
    return "unknown" if max(impossible) > 0.05 else kind


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    return [JcampReader]
