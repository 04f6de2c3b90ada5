"""A reader for a made-up format: ACME, a point count, the first and last wavelength, then absorbances."""

import struct
from collections.abc import Sequence

import numpy as np

import nird

HEADER = struct.Struct("<4sIff")


class AcmeReader(nird.Reader):
    name = "acme"

    def recognises(self, source: nird.Source) -> bool:
        return source.data.startswith(b"ACME")

    def read(self, source: nird.Source) -> nird.Spectra:
        if len(source.data) < HEADER.size:
            raise nird.DataError("it is cut short in its header")
        _, points, first, last = HEADER.unpack_from(source.data)
        source.settings.check_size(1, points)
        if len(source.data) != HEADER.size + 4 * points:
            raise nird.DataError(f"its length does not fit the {points} points that its header states")
        y = np.frombuffer(source.data, "<f4", offset=HEADER.size).astype(np.float64)
        return nird.Spectra(np.linspace(first, last, points), y, x_unit="nm", y_kind="absorbance")


@nird.hookimpl
def nird_readers() -> Sequence[type[nird.Reader]]:
    return [AcmeReader]
