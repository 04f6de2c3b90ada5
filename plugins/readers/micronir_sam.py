"""VIAVI MicroNIR .sam files."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

import nird
from nird import Reader, Scan, Source, Spectra

from .binary import Binary, stated


class MicroNirSamReader(Reader):
    """A spectrum in a VIAVI MicroNIR .sam file."""

    name = "micronir_sam"

    def recognises(self, source: Source) -> bool:
        return source.data.startswith(b"\4MNIR")

    def read(self, source: Source) -> Spectra:
        file = Binary(source, "MicroNIR")
        (version,), at = _strings(file, 5, 1)
        points, pixels = file.fields("4xII", at)
        file.check_counts(1, points)
        (name, notes, serial), at = _strings(file, at + 20, 3)
        temperature, first, last, ticks = file.fields("dddQ", at)
        (operator,), at = _strings(file, at + 36, 1)
        # The detector's counts follow the spectrum. Only the exact size shows that the layout is this one.
        file.need(at, 8 * (points + pixels))
        if len(source.data) != at + 8 * (points + pixels):
            raise file.damaged(f"it is longer than its header says, or version {version[:20]} has another layout")
        facts = stated(notes=notes, operator=operator, temperature=f"{temperature:g}")
        x, y = file.even_axis(first, last, points), file.floats("f8", at, points)
        return file.spectra(x, y, [name], "nm", "unknown", [Scan(_time(ticks), serial, metadata=facts)])


def _strings(file: Binary, at: int, count: int) -> tuple[list[str], int]:
    """.NET strings, whose length takes a second byte from 128 on, and the position after them."""
    texts = []
    for _ in range(count):
        size, more = file.fields("BB", at)
        at, size = (at + 1, size) if size < 128 else (at + 2, size - 128 + 128 * more)
        texts.append(file.fields(f"{size}s", at)[0].decode("utf_8", "replace").strip(" \0"))
        at += size
    return texts, at


def _time(ticks: int) -> datetime | None:
    """A .NET time, which is in UTC if either of its top two bits is set."""
    kind, ticks = divmod(ticks, 2**62)
    if not 6e17 < ticks < 3e18:
        return None
    return datetime(1, 1, 1, tzinfo=UTC if kind else None) + timedelta(seconds=ticks // 10**7)


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    return [MicroNirSamReader]
