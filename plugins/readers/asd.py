"""ASD (Malvern Panalytical) FieldSpec, LabSpec and QualitySpec files."""

from collections.abc import Sequence

import numpy as np

import nird
from nird import DataError, Matrix, Reader, Scan, Source, Spectra, YKind

from .binary import Binary, moment, stated

_VALUES_AT = 484
_RATIOS: dict[int, YKind] = {1: "reflectance", 6: "transmittance", 8: "absorbance"}
_NUMBERS = {0: 4, 2: 8}  # bytes a value


class AsdReader(Reader):
    """A spectrum in an ASD file."""

    name = "asd"

    def recognises(self, source: Source) -> bool:
        data = source.data
        return data.startswith((b"ASD", b"as2", b"as3", b"as4", b"as5", b"as6", b"as7", b"as8")) and 0 in data[3:204]

    def read(self, source: Source) -> Spectra:
        file = Binary(source, "ASD")
        second, minute, hour, day, month, year = file.fields("6h", 160)
        data_type, first, step, number_format, points = file.fields("B4xffB4xH", 186)
        file.check_counts(1, points)
        if not (width := _NUMBERS.get(number_format)):
            raise DataError(f"its values are in ASD number format {number_format}, which is not read")
        x = file.even_axis(first, first + step * (points - 1), points)
        y = file.floats(f"f{width}", _VALUES_AT, points)
        kind = _RATIOS.get(data_type, "raw")
        if not source.data.startswith(b"ASD"):  # version 1 stores the result itself, later ones counts
            y, kind = _from_counts(file, y, kind, width)
        time = moment(1900 + year, month + 1, day, hour, minute, second)
        scan = Scan(time, str(file.fields("H", 400)[0] or ""), metadata=stated(comment=file.text(3, 157)))
        return file.spectra(x, y, (), "nm", kind, [scan])


def _from_counts(file: Binary, target: Matrix, kind: YKind, width: int) -> tuple[Matrix, YKind]:
    at = _VALUES_AT + width * target.size
    taken, description = file.fields("h16xH", at)
    reference = file.floats(f"f{width}", at + 20 + description, target.size)
    if taken and not reference[0, -1] and not file.data[at + 20 + description + width * target.size :].strip(b"\0"):
        raise file.damaged("its white reference ends in zeros, as when a copy has not finished")
    block = file.block(["target", "reference", "reflectance"] if taken else ["target"])
    if block == "reference":
        return reference, "raw"
    if block == "target" or (block is None and kind == "raw"):
        return target, "raw"
    kind = "reflectance" if block else kind
    if file.data[2:3] < b"6":
        raise DataError("ASD versions 2 to 5 are not known to store counts; save it again with newer software")
    if not taken or not reference.any():
        raise DataError(f"it should give {kind}, but holds no white reference; block target gives its counts")
    with np.errstate(all="ignore"):
        ratio = np.where(reference == 0, np.nan, target / reference)
        return -np.log10(ratio) if kind == "absorbance" else ratio, kind


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    return [AsdReader]
