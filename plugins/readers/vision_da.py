"""FOSS and Metrohm Vision .da files."""

from collections.abc import Sequence

import nird
from nird import DataError, Reader, Scan, Source, Spectra

from .binary import Binary, moment, padded

_HEADER = 128


class VisionReader(Reader):
    """Spectra in a FOSS or Metrohm Vision .da file."""

    name = "vision_da"

    def recognises(self, source: Source) -> bool:
        data = source.data
        if not data.startswith(b"\0\0") or len(data) < 20 or data[4] < 32:
            return False
        # There is no magic number, so go by the range and, if it is there, the date.
        file = Binary(source, "Vision")
        start, end = file.fields("2H", 16)
        return 150 <= start < end <= 3000 and (len(data) < 70 or moment(*file.fields("3H", 64)[::-1]) is not None)

    def read(self, source: Source) -> Spectra:
        file = Binary(source, "Vision")
        points, start, end = axis = file.fields("3H", 14)
        stride = _HEADER + padded(points)
        count = -(-len(source.data) // stride)
        file.check_counts(count, points)
        file.need(0, count * stride)
        names, scans = [], []
        for row in range(count):
            name, *own_axis, day, month, year, hour, minute, second = file.fields("4x10s3H44x6H", row * stride)
            if not any(own_axis):
                raise file.damaged(f"record {row + 1} is blank, as when a copy has not finished")
            if tuple(own_axis) != axis:
                raise DataError(f"record {row + 1} has other wavelengths than the first")
            names.append(file.decoded(name))
            scans.append(Scan(moment(year, month, day, hour, minute, second)))
        x = file.even_axis(start, end, points + 1)[:-1]  # the end is excluded
        return file.spectra(x, file.floats("f4", _HEADER, points, count, stride), names, "nm", "absorbance", scans)


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    return [VisionReader]
