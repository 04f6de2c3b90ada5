"""Buchi NIRCal project files: lines of `length/text`, with arrays of binary values between them."""

from collections.abc import Sequence

import numpy as np

import nird
from nird import DataError, Reader, Scan, Source, Spectra, Vector
from nird.tables import stated_kind

from .binary import Binary, moment, stated

# Positions among the strings that follow a spectrum's GUID.
_POINTS, _STEP, _START, _X_UNIT, _Y_KIND, _SERIAL, _MODEL = 7, 8, 9, 15, 16, 45, 49
_CREATED = slice(24, 18, -1)


class NircalReader(Reader):
    """Spectra in a Buchi NIRCal .nir project."""

    name = "buchi_nircal"

    def recognises(self, source: Source) -> bool:
        return source.data.startswith(b"NIRCAL Project File")

    def read(self, source: Source) -> Spectra:
        file = Binary(source, "NIRCal")
        if not source.data.endswith(b"\n"):
            raise DataError("the NIRCal file is cut short: its last line is incomplete")
        # The samples come first and the axis second, each as a selection, numbers and labels.
        _, at = _array(file, 0)
        numbers, at = _array(file, at)
        names, at = _strings(file, _after(file, b"\n%d Values\n" % len(numbers), at), len(numbers))
        _, at = _array(file, at)
        x, at = _array(file, at)
        file.check_counts(len(names), len(x))
        file.need(at, 8 * len(names) * len(x))
        y, scans, labels = np.empty((len(names), len(x))), [], set()
        for row in range(len(names)):
            fields, at = _strings(file, _after(file, b"\n38/{", at) + 38, _MODEL + 1)
            try:
                points, step, start = (float(fields[n]) for n in (_POINTS, _STEP, _START))
                time = moment(*map(int, fields[_CREATED]))
            except ValueError:
                raise file.damaged(f"the header of spectrum {row + 1} has an unknown layout") from None
            # The header's step is rounded, so it only confirms the axis.
            if points != len(x) or not abs(start - float(x[0])) < abs(step) / 2:
                raise DataError(f"spectrum {row + 1} is not on the project's axis")
            values_at = _after(file, b"\n%d Values\nbegin\n" % len(x), at)
            if source.data.find(b"\n38/{", at, values_at) >= 0:
                raise file.damaged(f"spectrum {row + 1} has no values")
            y[row], at = _values(file, values_at, len(x))
            labels.add((fields[_X_UNIT], fields[_Y_KIND]))
            serial = "" if fields[_SERIAL] in ("0", "-1") else fields[_SERIAL]
            scans.append(Scan(time, serial, metadata=stated(model=fields[_MODEL])))
        if len(labels) > 1:
            raise DataError("its spectra differ in axis unit or signal kind")
        x_label, y_label = labels.pop()
        unit: nird.XUnit = "cm-1" if x_label == "1/cm" else "nm" if x_label == "nm" else "unknown"
        return file.spectra(x, y, names, unit, stated_kind(y_label), scans)


def _after(file: Binary, marker: bytes, at: int) -> int:
    if (found := file.data.find(marker, at)) < 0:
        raise DataError("the NIRCal file is cut short or damaged: it ends before its last spectrum")
    return found + len(marker)


def _array(file: Binary, at: int) -> tuple[Vector, int]:
    """The next array, and the position after it."""
    marker = b" Values\nbegin\n"
    at = _after(file, marker, at)
    count = file.data[max(at - len(marker) - 10, 0) : at - len(marker)].rpartition(b"\n")[2]
    if not count.isdigit():
        raise file.damaged(f"the array at byte {at:,} has no length")
    return _values(file, at, int(count))


def _values(file: Binary, at: int, count: int) -> tuple[Vector, int]:
    values, end = file.rows("f8", at, count)[0], at + 8 * count
    if not file.data.startswith(b"\nend\n", end):
        raise file.damaged(f"the array at byte {at:,} does not end where its length says")
    return values, end


def _strings(file: Binary, at: int, count: int) -> tuple[list[str], int]:
    """Strings, which may hold line breaks, and the position after them."""
    data, texts = file.data, []
    for _ in range(count):
        length = data[at : at + 8].partition(b"/")[0]
        start = at + len(length) + 1
        if not length.isdigit() or not data.startswith(b"\n", end := start + int(length)):
            raise DataError(f"the NIRCal file is cut short or damaged: the text at byte {at:,} is incomplete")
        texts.append(file.decoded(data[start:end]))
        at = end + 1
    return texts, at


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    return [NircalReader]
