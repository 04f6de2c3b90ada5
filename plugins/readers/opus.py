"""Bruker OPUS files. brukeropus decodes the blocks, once their sizes have been checked."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone
from typing import Any

import numpy as np

import nird
from nird import DataError, Reader, Scan, Source, Spectra, XUnit, YKind

from .binary import Binary, moment, stated

MAX_BLOCKS = 1000
# Parts of a block's type.
_PARAMETERS, _STATUS, _DERIVATIVE, _EXTENSION, _SUPERSEDED = 0x3F0, 0x10, 0x60000, 0x3FF80000, 0x40000000
_SIDE, _REFERENCE, _SERIES = 0xC, 0x8, 0x100000
_SAMPLE_PARAMETERS = (0x20, 0x30, 0x40, 0x60, 0xA0)
_RESULTS: dict[str, YKind] = {
    "a": "absorbance",
    "logr": "absorbance",
    "atr": "absorbance",
    "r": "reflectance",
    "t": "transmittance",
    "km": "kubelka_munk",
}
_ASKED_FOR = {"AB": "a", "LRF": "logr", "ATR": "atr", "RFL": "r", "TR": "t", "KM": "km"}
_X_UNITS: dict[str, XUnit] = {"WN": "cm-1", "MI": "um", "NM": "nm", "": "unknown"}

Directory = dict[int, list[tuple[int, int]]]  # each type's sizes and positions


class OpusReader(Reader):
    """A spectrum in a Bruker OPUS file."""

    name = "opus"

    def recognises(self, source: Source) -> bool:
        return source.data.startswith(b"\n\n\xfe\xfe")

    def read(self, source: Source) -> Spectra:
        file = Binary(source, "OPUS")
        directory = _directory(file)
        facts: dict[str, Any] = {}
        for code in directory:
            if code & _PARAMETERS in _SAMPLE_PARAMETERS and code & _SIDE != _REFERENCE:
                facts |= _parsed(file, directory, code)[-1].data

        def fact(key: str) -> str:
            return file.decoded(str(facts.get(key, "")).encode("latin_1"))

        codes = _spectrum_codes(file, directory)
        name = file.block(codes) or _result(codes, fact("plf"))
        status, y = _spectrum(file, directory, codes[name])
        key = name.partition("_")[0]
        scan = Scan(
            _time(f"{status.get('dat')} {status.get('tim')}"),
            fact("srn"),
            metadata=stated(block=name, model=fact("ins"), operator=fact("cnm"), method=fact("exp"), form=fact("sfm")),
        )
        return file.spectra(
            file.even_axis(status["fxv"], status["lxv"], len(y)),
            y,
            [fact("snm")],
            "other" if key == "ra" else _X_UNITS.get(status.get("dxu", ""), "other"),
            "raw" if codes[name] & _DERIVATIVE else _RESULTS.get(key, "raw"),
            [scan],
        )


def _directory(file: Binary) -> Directory:
    at, _, count = file.fields("3I", 12)
    if not 0 < count <= MAX_BLOCKS:
        raise file.damaged(f"its header gives {count:,} blocks")
    directory: Directory = {}
    total = 0
    for code, words, start in file.rows("u4", at, 3, count, 12).tolist():
        if not start:
            raise file.damaged("its directory has an empty entry")
        file.need(start, 4 * words)
        total += 4 * words
        directory.setdefault(code, []).append((4 * words, start))
    if total > 2 * len(file.data):
        raise file.damaged("its blocks overlap")
    return directory


def _spectrum_codes(file: Binary, directory: Directory) -> dict[str, int]:
    """The type of each spectrum by name. One that was processed again has its earlier state as NAME_2."""
    from brukeropus.file.block import FileBlock
    from brukeropus.file.parse import get_block_type

    codes: dict[str, int] = {}
    for code in sorted(directory, key=lambda code: (code & _SUPERSEDED, code)):
        # Reports have the type of their spectrum with an extension, and no status block.
        if code & _PARAMETERS or (code & _EXTENSION and code | _STATUS not in directory):
            continue
        if key := FileBlock(b"", get_block_type(code), 0, 0).get_data_key():
            key += f"_d{code >> 17 & 3}" if code & _DERIVATIVE else ""
            name, copies = key, 1
            while name in codes:
                copies += 1
                name = f"{key}_{copies}"
            codes[name] = code
    if not codes:
        raise DataError(f"the {file.label} file holds no spectrum")
    return codes


def _result(codes: dict[str, int], asked_for: str) -> str:
    """The only result, or the one that the measurement was set up to give."""
    results = [name for name in codes if name in _RESULTS] or [n for n in codes if n.removesuffix("_c") in _RESULTS]
    if len(results) == 1:
        return results[0]
    if _ASKED_FOR.get(asked_for) in results:
        return _ASKED_FOR[asked_for]
    problem = "several results" if results else "no absorbance, reflectance or transmittance"
    raise DataError(f"it holds {problem}; set block to one of {', '.join(codes)}")


def _spectrum(file: Binary, directory: Directory, code: int) -> tuple[dict[str, Any], nird.Vector]:
    from brukeropus.file.block import pair_data_and_status_blocks

    if code >> 19 & 7 == _SERIES >> 19:
        raise DataError("it is an OPUS 3D series, which is not read; extract its spectra in OPUS")
    statuses = _parsed(file, directory, code | _STATUS)
    for each in statuses:
        if [type(each.data.get(key)) for key in ("npt", "fxv", "lxv", "csf")] != [int, float, float, float]:
            raise file.damaged("its spectrum lacks a point count, an axis or a scale")
        file.check_counts(1, each.data["npt"])
    with np.errstate(all="ignore"):
        pairs = pair_data_and_status_blocks([*_parsed(file, directory, code), *statuses])
        if len(pairs) < len(directory[code]):
            raise file.damaged("its spectrum has no header, or fewer points than its header gives")
        block, status = pairs[0][0], pairs[0][1].data
        values = block.data[-status["npt"] :] if block.is_compact_data() else block.data[: status["npt"]]
        if status.get("dpf", 1) == 2:  # brukeropus takes all values for floats
            values = values.view("<i4")
        return status, values.astype(np.float64) * status["csf"]


def _parsed(file: Binary, directory: Directory, code: int) -> list[Any]:
    from brukeropus.file.block import FileBlock
    from brukeropus.file.parse import get_block_type

    blocks = []
    for size, start in directory.get(code, ()):
        if code & _PARAMETERS:
            _check_parameters(file, start, start + size)
        block = FileBlock(file.data, get_block_type(code), size, start)
        block.parse()
        if block.parse_error or block.data is None:
            raise file.damaged(f"its block at byte {start:,} cannot be decoded")
        blocks.append(block)
    return blocks


def _check_parameters(file: Binary, at: int, end: int) -> None:
    """brukeropus never returns from a parameter of negative length."""
    data = file.data
    while at < end and not data.startswith(b"END", at):
        if at + 8 > end or not data[at] or data[at + 7] > 127:
            raise file.damaged(f"its parameters at byte {at:,} are blank or of impossible length")
        at += 8 + 2 * (data[at + 6] | data[at + 7] << 8)


def _time(text: str) -> datetime | None:
    match = re.match(
        r"(\d{1,4})/(\d\d?)/(\d{1,4}) +(\d\d?):(\d\d):(\d\d)(?:\.(\d{1,6}))?"
        r" *(?:\((?:GMT|UTC)(?:([+-])(2[0-3]|[01]?\d)(?::([0-5]\d))?)?(\)))?",
        text,
    )
    if not match:
        return None
    day, month, year, *clock = map(int, match.groups()[:6])
    if len(match[1]) == 4:
        day, year = year, day
    offset = timedelta(hours=int(match[9] or 0), minutes=int(match[10] or 0))
    zone = timezone(-offset if match[8] == "-" else offset) if match[11] else None
    return moment(year, month, day, *clock, int((match[7] or "").ljust(6, "0")), zone=zone)


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    return [OpusReader]
