"""Buchi NIRCal project files: lines of `length/text`, with arrays of binary values between them."""

from collections.abc import Sequence

import numpy as np

import nird
from nird import Binary, DataError, Reader, Scan, Source, Spectra, Vector, XUnit
from nird.tables import stated_kind

# Each spectrum starts with its GUID, as a string of 38 characters.
_GUID_MARKER = b"\n38/{"
_GUID_BYTES = 38
# Positions among the strings that follow the GUID.
_POINTS = 7
_STEP = 8
_START = 9
_X_LABEL = 15
_Y_LABEL = 16
_CREATED = slice(24, 18, -1)  # from the year down to the second
_SERIAL = 45
_MODEL = 49

_X_UNITS: dict[str, XUnit] = {"1/cm": "cm-1", "nm": "nm"}


class NircalReader(Reader):
    """Spectra in a Buchi NIRCal .nir project."""

    name = "buchi_nircal"

    def recognises(self, source: Source) -> bool:
        """By its first line."""
        return source.data.startswith(b"NIRCAL Project File")

    def read(self, source: Source) -> Spectra:
        """Every spectrum of the project, whether it is selected or not."""
        file = Binary(source, "NIRCal")
        if not source.data.endswith(b"\n"):
            raise DataError("the NIRCal file is cut short: its last line is incomplete")
        names, x, offset = _names_and_axis(file)
        file.check_counts(len(names), len(x))
        file.check_span(offset, 8 * len(names) * len(x))
        y = np.empty((len(names), len(x)))
        scans = []
        labels = set()
        for row in range(len(names)):
            guid_end = _offset_after(file, _GUID_MARKER, offset) + _GUID_BYTES
            header, offset = _strings(file, guid_end, _MODEL + 1)
            scans.append(_checked_scan(file, header, row, x))
            labels.add((header[_X_LABEL], header[_Y_LABEL]))
            y[row], offset = _spectrum(file, offset, row, len(x))
        if len(labels) > 1:
            raise DataError("its spectra differ in axis unit or signal kind")
        x_label, y_label = labels.pop()
        x_unit = _X_UNITS.get(x_label, "unknown")
        return file.spectra(x, y, names=names, x_unit=x_unit, y_kind=stated_kind(y_label), scans=scans)


def _names_and_axis(file: Binary) -> tuple[list[str], Vector, int]:
    """The samples' names, the axis, and the offset after them. Each is stored as a selection, numbers and labels."""
    _selected_samples, offset = _next_array(file, 0)
    sample_numbers, offset = _next_array(file, offset)
    offset = _offset_after(file, b"\n%d Values\n" % len(sample_numbers), offset)
    names, offset = _strings(file, offset, len(sample_numbers))
    _selected_points, offset = _next_array(file, offset)
    x, offset = _next_array(file, offset)
    return names, x, offset


def _checked_scan(file: Binary, header: Sequence[str], row: int, x: Vector) -> Scan:
    """What a spectrum's header says of it, if it agrees with the project's axis."""
    try:
        points = float(header[_POINTS])
        step = float(header[_STEP])
        start = float(header[_START])
        measured_at = Binary.time_or_none(*map(int, header[_CREATED]))
    except ValueError:
        raise file.damaged(f"the header of spectrum {row + 1} has an unknown layout") from None
    # The header's step is rounded, so it only confirms the axis.
    if points != len(x) or not abs(start - float(x[0])) < abs(step) / 2:
        raise DataError(f"spectrum {row + 1} is not on the project's axis")
    serial = "" if header[_SERIAL] in ("0", "-1") else header[_SERIAL]
    return Scan(measured_at, serial, metadata=Binary.nonempty_metadata(model=header[_MODEL]))


def _spectrum(file: Binary, header_end: int, row: int, points: int) -> tuple[Vector, int]:
    """The values that belong to a header, and the offset after them."""
    offset = _offset_after(file, b"\n%d Values\nbegin\n" % points, header_end)
    if file.data.find(_GUID_MARKER, header_end, offset) >= 0:
        raise file.damaged(f"spectrum {row + 1} has no values")
    return _values(file, offset, points)


def _offset_after(file: Binary, marker: bytes, offset: int) -> int:
    found = file.data.find(marker, offset)
    if found < 0:
        raise DataError("the NIRCal file is cut short or damaged: it ends before its last spectrum")
    return found + len(marker)


def _next_array(file: Binary, offset: int) -> tuple[Vector, int]:
    """The next array, whose length stands before its marker, and the offset after it."""
    marker = b" Values\nbegin\n"
    offset = _offset_after(file, marker, offset)
    count_end = offset - len(marker)
    count = file.data[max(count_end - 10, 0) : count_end].rpartition(b"\n")[2]
    if not count.isdigit():
        raise file.damaged(f"the array at byte {offset:,} has no length")
    return _values(file, offset, int(count))


def _values(file: Binary, offset: int, count: int) -> tuple[Vector, int]:
    values = file.rows("f8", offset, count)[0]
    end = offset + 8 * count
    if not file.data.startswith(b"\nend\n", end):
        raise file.damaged(f"the array at byte {offset:,} does not end where its length says")
    return values, end


def _strings(file: Binary, offset: int, count: int) -> tuple[list[str], int]:
    """Strings, which may hold line breaks, and the offset after them."""
    data = file.data
    texts = []
    for _ in range(count):
        length = data[offset : offset + 8].partition(b"/")[0]
        if not length.isdigit():
            raise _incomplete_text(offset)
        start = offset + len(length) + 1
        end = start + int(length)
        if not data.startswith(b"\n", end):
            raise _incomplete_text(offset)
        texts.append(file.decode(data[start:end]))
        offset = end + 1
    return texts, offset


def _incomplete_text(offset: int) -> DataError:
    return DataError(f"the NIRCal file is cut short or damaged: the text at byte {offset:,} is incomplete")


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    """Register the reader."""
    return [NircalReader]
