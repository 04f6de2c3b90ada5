"""PerkinElmer Spectrum .sp files."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone

import nird
from nird import Binary, DataError, Reader, Scan, Source, Spectra
from nird.tables import stated_kind, stated_unit

_BLOCK_HEADER_BYTES = 6  # a key and a size
_DATA_SET = 120
# The keys of the data set's members.
_RANGE = 35698
_POINTS = 35701
_X_LABEL = 35703
_Y_LABEL = 35704
_VALUES = 35708
_HISTORY = 35711
_NAME = 35713
# Keys within the history.
_DATE = 35700
_MODEL = 35837
_SERIAL = 35838

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

_Members = dict[int, tuple[int, int]]  # the offset and size of each


class PerkinElmerReader(Reader):
    """A spectrum in a PerkinElmer .sp file."""

    name = "pe_sp"

    def recognises(self, source: Source) -> bool:
        """By its magic number, where what follows shows that it is not the start of a text."""
        data = source.data
        return data.startswith(b"PEPE") and (data.startswith(b"PEPE2D") or 0 in data[:50])

    def read(self, source: Source) -> Spectra:
        """The spectrum as last processed, with the time and instrument of its measurement."""
        file = Binary(source, "PerkinElmer")
        members = _members(file)
        (points,) = file.fields("2xI", members[_POINTS][0])
        file.check_counts(1, points)
        offset, size = members[_VALUES]
        (value_bytes,) = file.fields("2xI", offset)
        if value_bytes != 8 * points or size < 6 + value_bytes:
            raise file.damaged(f"it does not hold the {points} points that its header gives")
        first, last = file.fields("2x2d", members[_RANGE][0])
        x_label = _member_text(file, members, _X_LABEL)
        y_label = _member_text(file, members, _Y_LABEL)
        name = _member_text(file, members, _NAME)
        scan = _scan(file, members)
        x = file.even_axis(first, last, points)
        y = file.floats("f8", offset + 6, points)
        y_kind = "raw" if y_label.upper() == "EGY" else stated_kind(y_label, alone=True)
        return file.spectra(x, y, names=[name], x_unit=stated_unit(x_label), y_kind=y_kind, scans=[scan])


def _members(file: Binary) -> _Members:
    """Where the parts of the data set are."""
    key, size = file.fields("HI", 44)
    if key != _DATA_SET:
        raise DataError("the PerkinElmer file holds no single spectrum: it is an image, a model or damaged")
    offset = 44 + _BLOCK_HEADER_BYTES
    file.check_span(offset, size)
    end = offset + size
    members: _Members = {}
    while offset < end:
        key, size = file.fields("HI", offset)
        body_offset = offset + _BLOCK_HEADER_BYTES
        if not key or key in members or body_offset + size > end:
            if _VALUES in members:  # some files understate the length of the accessory block after the values
                break
            raise file.damaged(f"its block at byte {offset:,} is blank, repeated or too long")
        members[key] = (body_offset, size)
        offset = body_offset + size
    if not members.keys() >= {_RANGE, _POINTS, _VALUES}:
        raise file.damaged("it lacks its axis or its values")
    return members


def _member_text(file: Binary, members: _Members, key: int) -> str:
    return _string(file, members[key][0]) if key in members else ""


def _string(file: Binary, offset: int) -> str:
    (size,) = file.fields("2xH", offset)
    return file.text(offset + 4, size)


def _scan(file: Binary, members: _Members) -> Scan:
    start, size = members.get(_HISTORY, (0, 0))
    end = start + size
    date = _earliest_text(file, start, end, _DATE)
    model = _earliest_text(file, start, end, _MODEL)
    serial = _earliest_text(file, start, end, _SERIAL)
    return Scan(_measured_at(date), serial, metadata=Binary.nonempty_metadata(model=model))


def _earliest_text(file: Binary, start: int, end: int, key: int) -> str:
    """A text in the history. Each step wraps the one before, so the measurement itself comes last."""
    tag = key.to_bytes(2, "little")
    offset = file.data.rfind(tag, start, end)
    while offset >= 0:
        # Two bytes may match by chance. A text's key is followed by a small size and the code of its type.
        if file.data.startswith(b"\0\0#u", offset + 4):
            return _string(file, offset + _BLOCK_HEADER_BYTES)
        offset = file.data.rfind(tag, start, offset)
    return ""


def _measured_at(text: str) -> datetime | None:
    """As in "Thu Mar 09 09:17:56 2006", which a zone such as "(GMT+1:00)" may follow."""
    match = re.match(r"\w+ (\w+) +(\d\d?) (\d\d):(\d\d):(\d\d) (\d{4})(?:.*\(GMT([+-])(1?\d):([0-5]\d)\))?", text)
    if not match:
        return None
    month_name, *numbers, sign, zone_hours, zone_minutes = match.groups()
    if month_name.lower() not in _MONTHS:
        return None
    month = _MONTHS.index(month_name.lower()) + 1
    day, hour, minute, second, year = map(int, numbers)
    zone = None
    if sign:
        utc_offset = timedelta(hours=int(zone_hours), minutes=int(zone_minutes))
        zone = timezone(-utc_offset if sign == "-" else utc_offset)
    return Binary.time_or_none(year, month, day, hour, minute, second, zone=zone)


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    """Register the reader."""
    return [PerkinElmerReader]
