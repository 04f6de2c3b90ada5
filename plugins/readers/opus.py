"""Bruker OPUS files. brukeropus decodes the blocks, once their sizes have been checked."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta, timezone
from typing import Any

import numpy as np

import nird
from nird import Binary, DataError, Reader, Scan, Source, Spectra, Vector, XUnit, YKind

MAX_BLOCKS = 1000

# A block's type is a set of bit fields. Each mask is followed by the values that matter here.
_SIDE_MASK = 0xC
_REFERENCE = 0x8
_PARAMETERS_MASK = 0x3F0
_STATUS = 0x10
_SAMPLE_PARAMETERS = (0x20, 0x30, 0x40, 0x60, 0xA0)
_DERIVATIVE_MASK = 0x60000
_FIRST_DERIVATIVE = 0x20000
_EXTENSION_MASK = 0x3FF80000
_SERIES_MASK = 0x380000
_SERIES = 0x100000
_SUPERSEDED_MASK = 0x40000000

# Blocks go by the names that brukeropus gives them.
_RESULT_KINDS: dict[str, YKind] = {
    "a": "absorbance",
    "logr": "absorbance",
    "atr": "absorbance",
    "r": "reflectance",
    "t": "transmittance",
    "km": "kubelka_munk",
}
_RAMAN_BLOCK = "ra"
# The block that each value of the parameter PLF, the result that the measurement was set up to give, stands for.
_PLANNED_RESULTS = {"AB": "a", "LRF": "logr", "ATR": "atr", "RFL": "r", "TR": "t", "KM": "km"}
_X_UNITS: dict[str, XUnit] = {"WN": "cm-1", "MI": "um", "NM": "nm", "": "unknown"}
_INTEGER_FORMAT = 2

_Directory = dict[int, list[tuple[int, int]]]  # the sizes and offsets of the blocks of each type


class OpusReader(Reader):
    """A spectrum in a Bruker OPUS file."""

    name = "opus"

    def recognises(self, source: Source) -> bool:
        """By its magic number."""
        return source.data.startswith(b"\n\n\xfe\xfe")

    def read(self, source: Source) -> Spectra:
        """The block that `block` names, or else the measurement's result."""
        file = Binary(source, "OPUS")
        directory = _directory(file)
        parameters = _sample_parameters(file, directory)

        def text(key: str) -> str:
            # brukeropus takes all text for Latin-1.
            return file.decode(str(parameters.get(key, "")).encode("latin_1"))

        block_types = _spectrum_types(directory)
        block_name = file.chosen_block(block_types) or _result_name(block_types, text("plf"))
        block_type = block_types[block_name]
        status, y = _status_and_values(file, directory, block_type)
        metadata = Binary.nonempty_metadata(
            block=block_name, model=text("ins"), operator=text("cnm"), method=text("exp"), form=text("sfm")
        )
        measured_at = _measured_at(f"{status.get('dat')} {status.get('tim')}")
        scan = Scan(measured_at, text("srn"), metadata=metadata)
        x = file.even_axis(status["fxv"], status["lxv"], len(y))
        signal = block_name.partition("_")[0]
        x_unit = "other" if signal == _RAMAN_BLOCK else _X_UNITS.get(status.get("dxu", ""), "other")
        y_kind = "raw" if block_type & _DERIVATIVE_MASK else _RESULT_KINDS.get(signal, "raw")
        return file.spectra(x, y, names=[text("snm")], x_unit=x_unit, y_kind=y_kind, scans=[scan])


def _directory(file: Binary) -> _Directory:
    """Where the blocks are, checked against the file's size."""
    directory_offset, _, count = file.fields("3I", 12)
    if not 0 < count <= MAX_BLOCKS:
        raise file.damaged(f"its header gives {count:,} blocks")
    directory: _Directory = {}
    total_bytes = 0
    for block_type, words, offset in file.rows("u4", directory_offset, 3, count=count).tolist():
        if not offset:
            raise file.damaged("its directory has an empty entry")
        size = 4 * words
        file.check_span(offset, size)
        total_bytes += size
        directory.setdefault(block_type, []).append((size, offset))
    if total_bytes > 2 * len(file.data):
        raise file.damaged("its blocks overlap")
    return directory


def _sample_parameters(file: Binary, directory: _Directory) -> dict[str, Any]:
    """The parameters of the sample's measurement, as opposed to the reference's, by their three-letter names."""
    parameters: dict[str, Any] = {}
    for block_type in directory:
        if (block_type & _PARAMETERS_MASK) in _SAMPLE_PARAMETERS and (block_type & _SIDE_MASK) != _REFERENCE:
            parameters |= _parsed_blocks(file, directory, block_type)[-1].data
    return parameters


def _spectrum_types(directory: _Directory) -> dict[str, int]:
    """The block type of each spectrum by name. One that was processed again has its earlier state as NAME_2."""
    from brukeropus.file.block import FileBlock
    from brukeropus.file.parse import get_block_type

    block_types: dict[str, int] = {}
    for block_type in sorted(directory, key=lambda block_type: (block_type & _SUPERSEDED_MASK, block_type)):
        if block_type & _PARAMETERS_MASK:
            continue
        # Reports have the type of their spectrum with an extension, and no status block.
        if block_type & _EXTENSION_MASK and (block_type | _STATUS) not in directory:
            continue
        key = FileBlock(b"", get_block_type(block_type), 0, 0).get_data_key()
        if not key:
            continue
        derivative = (block_type & _DERIVATIVE_MASK) // _FIRST_DERIVATIVE
        if derivative:
            key += f"_d{derivative}"
        name = key
        copies = 1
        while name in block_types:
            copies += 1
            name = f"{key}_{copies}"
        block_types[name] = block_type
    if not block_types:
        raise DataError("the OPUS file holds no spectrum")
    return block_types


def _result_name(block_types: Mapping[str, int], planned_result: str) -> str:
    """The only result, or the one that the measurement was set up to give."""
    results = [name for name in block_types if name in _RESULT_KINDS]
    if not results:
        results = [name for name in block_types if name.removesuffix("_c") in _RESULT_KINDS]
    if len(results) == 1:
        return results[0]
    if _PLANNED_RESULTS.get(planned_result) in results:
        return _PLANNED_RESULTS[planned_result]
    problem = "several results" if results else "no absorbance, reflectance or transmittance"
    raise DataError(f"it holds {problem}; set block to one of {', '.join(block_types)}")


def _status_and_values(file: Binary, directory: _Directory, block_type: int) -> tuple[dict[str, Any], Vector]:
    """The parameters of a spectrum's status block, which is its header, and its scaled values."""
    from brukeropus.file.block import pair_data_and_status_blocks

    if (block_type & _SERIES_MASK) == _SERIES:
        raise DataError("it is an OPUS 3D series, which is not read; extract its spectra in OPUS")
    status_blocks = _parsed_blocks(file, directory, block_type | _STATUS)
    for status_block in status_blocks:
        value_types = [type(status_block.data.get(key)) for key in ("npt", "fxv", "lxv", "csf")]
        if value_types != [int, float, float, float]:
            raise file.damaged("its spectrum lacks a point count, an axis or a scale")
        file.check_counts(1, status_block.data["npt"])
    with np.errstate(all="ignore"):
        data_blocks = _parsed_blocks(file, directory, block_type)
        pairs = pair_data_and_status_blocks(data_blocks + status_blocks)
        if len(pairs) < len(data_blocks):
            raise file.damaged("its spectrum has no header, or fewer points than its header gives")
        data_block, status_block = pairs[0]
        status = status_block.data
        points = status["npt"]
        values = data_block.data[-points:] if data_block.is_compact_data() else data_block.data[:points]
        if status.get("dpf") == _INTEGER_FORMAT:  # brukeropus takes all values for floats
            values = values.view("<i4")
        return status, values.astype(np.float64) * status["csf"]


def _parsed_blocks(file: Binary, directory: _Directory, block_type: int) -> list[Any]:
    from brukeropus.file.block import FileBlock
    from brukeropus.file.parse import get_block_type

    blocks = []
    for size, offset in directory.get(block_type, ()):
        if block_type & _PARAMETERS_MASK:
            _check_parameters(file, offset, offset + size)
        block = FileBlock(file.data, get_block_type(block_type), size, offset)
        block.parse()
        if block.parse_error or block.data is None:
            raise file.damaged(f"its block at byte {offset:,} cannot be decoded")
        blocks.append(block)
    return blocks


def _check_parameters(file: Binary, offset: int, end: int) -> None:
    """brukeropus never returns from a parameter of negative length."""
    data = file.data
    while offset < end and not data.startswith(b"END", offset):
        # A parameter has four bytes of name, two of type and two of length, then so many 16-bit words.
        if offset + 8 > end or not data[offset] or data[offset + 7] > 127:
            raise file.damaged(f"its parameters at byte {offset:,} are blank or of impossible length")
        words = data[offset + 6] | data[offset + 7] << 8
        offset += 8 + 2 * words


def _measured_at(text: str) -> datetime | None:
    """As in "24/05/2019 14:03:07.120 (GMT+2)". The year may come first, and the fraction and zone may be missing."""
    match = re.match(
        r"(\d{1,4})/(\d\d?)/(\d{1,4}) +(\d\d?):(\d\d):(\d\d)(?:\.(\d{1,6}))?"
        r" *(\((?:GMT|UTC)(?:([+-])(2[0-3]|[01]?\d)(?::([0-5]\d))?)?\))?",
        text,
    )
    if not match:
        return None
    *numbers, fraction, zone_text, sign, zone_hours, zone_minutes = match.groups()
    day, month, year, hour, minute, second = map(int, numbers)
    if len(numbers[0]) == 4:
        day, year = year, day
    microsecond = int((fraction or "").ljust(6, "0"))
    zone = None
    if zone_text:
        utc_offset = timedelta(hours=int(zone_hours or 0), minutes=int(zone_minutes or 0))
        zone = timezone(-utc_offset if sign == "-" else utc_offset)
    return Binary.time_or_none(year, month, day, hour, minute, second, microsecond, zone=zone)


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    """Register the reader."""
    return [OpusReader]
