"""PerkinElmer Spectrum .sp files."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta, timezone

import nird
from nird import DataError, Reader, Scan, Source, Spectra
from nird.tables import stated_kind, stated_unit

from .binary import Binary, moment, stated

_DATA_SET = 120
_RANGE, _POINTS, _X_UNIT, _Y_UNIT, _VALUES, _HISTORY, _NAME = 35698, 35701, 35703, 35704, 35708, 35711, 35713
_DATE, _MODEL, _SERIAL = 35700, 35837, 35838  # within the history
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


class PerkinElmerReader(Reader):
    """A spectrum in a PerkinElmer .sp file."""

    name = "pe_sp"

    def recognises(self, source: Source) -> bool:
        return source.data.startswith(b"PEPE") and (source.data.startswith(b"PEPE2D") or 0 in source.data[:50])

    def read(self, source: Source) -> Spectra:
        file = Binary(source, "PerkinElmer")
        members = _members(file)
        (points,) = file.fields("2xI", members[_POINTS][0])
        file.check_counts(1, points)
        at, size = members[_VALUES]
        if file.fields("2xI", at)[0] != 8 * points or size < 6 + 8 * points:
            raise file.damaged(f"it does not hold the {points} points that its header gives")
        first, last = file.fields("2x2d", members[_RANGE][0])
        x_label, y_label, name = [
            _string(file, members[key][0]) if key in members else "" for key in (_X_UNIT, _Y_UNIT, _NAME)
        ]
        date, model, serial = [_earliest(file, *members.get(_HISTORY, (0, 0)), key) for key in (_DATE, _MODEL, _SERIAL)]
        kind = "raw" if y_label.upper() == "EGY" else stated_kind(y_label, alone=True)
        scan = Scan(_time(date), serial, metadata=stated(model=model))
        x, y = file.even_axis(first, last, points), file.floats("f8", at + 6, points)
        return file.spectra(x, y, [name], stated_unit(x_label), kind, [scan])


def _members(file: Binary) -> dict[int, tuple[int, int]]:
    """The position and size of each part of the data set."""
    key, size = file.fields("HI", 44)
    if key != _DATA_SET:
        raise DataError("the PerkinElmer file holds no single spectrum: it is an image, a model or damaged")
    file.need(50, size)
    members, at, end = {}, 50, 50 + size
    while at < end:
        key, size = file.fields("HI", at)
        if not key or key in members or at + 6 + size > end:
            if _VALUES in members:  # some files understate the length of the accessory block after the values
                break
            raise file.damaged(f"its block at byte {at:,} is blank, repeated or too long")
        members[key] = at + 6, size
        at += 6 + size
    if not members.keys() >= {_RANGE, _POINTS, _VALUES}:
        raise file.damaged("it lacks its axis or its values")
    return members


def _string(file: Binary, at: int) -> str:
    return file.text(at + 4, file.fields("2xH", at)[0])


def _earliest(file: Binary, start: int, size: int, key: int) -> str:
    """A text in the history. Each step wraps the one before, so the measurement itself comes last."""
    tag, end = key.to_bytes(2, "little"), start + size
    while (end := file.data.rfind(tag, start, end)) >= 0:
        if file.data.startswith(b"\0\0#u", end + 4):
            return _string(file, end + 6)
    return ""


def _time(text: str) -> datetime | None:
    match = re.match(r"\w+ (\w+) +(\d\d?) (\d\d):(\d\d):(\d\d) (\d{4})(?:.*\(GMT([+-])(1?\d):([0-5]\d)\))?", text)
    if not match or match[1].lower() not in _MONTHS:
        return None
    day, *clock, year = map(int, match.groups()[1:6])
    zone = timezone(int(f"{match[7]}1") * timedelta(hours=int(match[8]), minutes=int(match[9]))) if match[7] else None
    return moment(year, _MONTHS.index(match[1].lower()) + 1, day, *clock, zone=zone)


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    return [PerkinElmerReader]
