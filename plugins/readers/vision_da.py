"""FOSS and Metrohm Vision .da files: a record for each scan, with no header above them."""

from collections.abc import Sequence
from math import ceil

import nird
from nird import Binary, DataError, Reader, Scan, Source, Spectra

from .foss_padding import padded_bytes

_RECORD_HEADER_BYTES = 128


class VisionReader(Reader):
    """Spectra in a FOSS or Metrohm Vision .da file."""

    name = "vision_da"

    def recognises(self, source: Source) -> bool:
        """There is no magic number, so the first record's name, range and date must be plausible."""
        data = source.data
        if not data.startswith(b"\0\0") or len(data) < 20 or data[4] < 32:
            return False
        file = Binary(source, "Vision")
        start_nm, end_nm = file.fields("2H", 16)
        if not 150 <= start_nm < end_nm <= 3000:
            return False
        if len(data) < 70:  # cut before the date
            return True
        day, month, year = file.fields("3H", 64)
        return Binary.time_or_none(year, month, day) is not None

    def read(self, source: Source) -> Spectra:
        """Every record. They must share one axis."""
        file = Binary(source, "Vision")
        axis_fields = file.fields("3H", 14)
        points, start_nm, end_nm = axis_fields
        stride = _RECORD_HEADER_BYTES + padded_bytes(points)
        # The count is not stored. Rounding up makes a partial record an error.
        count = ceil(len(source.data) / stride)
        file.check_counts(count, points)
        file.check_span(0, count * stride)
        names = []
        scans = []
        for row in range(count):
            name, *own_axis_fields, day, month, year, hour, minute, second = file.fields("4x10s3H44x6H", row * stride)
            if not any(own_axis_fields):
                raise file.damaged(f"record {row + 1} is blank, as when a copy has not finished")
            if tuple(own_axis_fields) != axis_fields:
                raise DataError(f"record {row + 1} has other wavelengths than the first")
            names.append(file.decode(name))
            scans.append(Scan(Binary.time_or_none(year, month, day, hour, minute, second)))
        x = file.even_axis(start_nm, end_nm, points + 1)[:-1]  # the end is excluded
        y = file.floats("f4", _RECORD_HEADER_BYTES, points, count=count, stride=stride)
        return file.spectra(x, y, names=names, x_unit="nm", y_kind="absorbance", scans=scans)


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    """Register the reader."""
    return [VisionReader]
