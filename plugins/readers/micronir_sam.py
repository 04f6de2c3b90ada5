"""VIAVI MicroNIR .sam files."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import nird
from nird import Binary, Reader, Scan, Source, Spectra

_TICKS_PER_SECOND = 10**7


class MicroNirSamReader(Reader):
    """A spectrum in a VIAVI MicroNIR .sam file."""

    name = "micronir_sam"

    def recognises(self, source: Source) -> bool:
        """By its magic number."""
        return source.data.startswith(b"\4MNIR")

    def read(self, source: Source) -> Spectra:
        """The spectrum, without the detector's counts that follow it."""
        file = Binary(source, "MicroNIR")
        version, offset = _string(file, 5)
        points, pixels = file.fields("4xII", offset)
        file.check_counts(1, points)
        name, offset = _string(file, offset + 20)
        notes, offset = _string(file, offset)
        serial, offset = _string(file, offset)
        temperature, first_nm, last_nm, packed_time = file.fields("dddQ", offset)
        operator, offset = _string(file, offset + 36)
        # Only the exact size shows that the layout is this one.
        remaining_bytes = 8 * (points + pixels)
        file.check_span(offset, remaining_bytes)
        if len(source.data) != offset + remaining_bytes:
            raise file.damaged(f"it is longer than its header says, or version {version[:20]} has another layout")
        x = file.even_axis(first_nm, last_nm, points)
        y = file.floats("f8", offset, points)
        metadata = Binary.nonempty_metadata(notes=notes, operator=operator, temperature=f"{temperature:g}")
        scan = Scan(_measured_at(packed_time), serial, metadata=metadata)
        return file.spectra(x, y, names=[name], x_unit="nm", scans=[scan])


def _string(file: Binary, offset: int) -> tuple[str, int]:
    """A .NET string, whose length takes a second byte from 128 on, and the offset after it."""
    size, second_byte = file.fields("BB", offset)
    offset += 1
    if size >= 128:
        size = size - 128 + 128 * second_byte
        offset += 1
    file.check_span(offset, size)
    end = offset + size
    return file.data[offset:end].decode("utf_8", "replace").strip(" \0"), end


def _measured_at(packed_time: int) -> datetime | None:
    """A .NET time, which is in UTC if either of its top two bits is set."""
    top_bits, ticks = divmod(packed_time, 2**62)
    if not 6e17 < ticks < 3e18:  # from the year 1902 to 9507
        return None
    epoch = datetime(1, 1, 1, tzinfo=UTC if top_bits else None)
    return epoch + timedelta(seconds=ticks // _TICKS_PER_SECOND)


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    """Register the reader."""
    return [MicroNirSamReader]
