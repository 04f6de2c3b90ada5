"""ASD (Malvern Panalytical) FieldSpec, LabSpec and QualitySpec files."""

from collections.abc import Sequence

import numpy as np

import nird
from nird import Binary, DataError, Matrix, Reader, Scan, Source, Spectra, YKind

_VERSION_TAGS = (b"ASD", b"as2", b"as3", b"as4", b"as5", b"as6", b"as7", b"as8")
_VALUES_OFFSET = 484
_REFERENCE_HEADER_BYTES = 20
_RATIO_KINDS: dict[int, YKind] = {1: "reflectance", 6: "transmittance", 8: "absorbance"}  # by data type
_VALUE_BYTES = {0: 4, 2: 8}  # by number format


class AsdReader(Reader):
    """A spectrum in an ASD file."""

    name = "asd"

    def recognises(self, source: Source) -> bool:
        """A version tag, then a zero byte, which text that starts alike would not have."""
        return source.data.startswith(_VERSION_TAGS) and 0 in source.data[3:204]

    def read(self, source: Source) -> Spectra:
        """From version 2 on, `block` is target, reference or reflectance."""
        file = Binary(source, "ASD")
        second, minute, hour, day, months_since_january, years_since_1900 = file.fields("6h", 160)
        data_type, first_nm, step_nm, number_format, points = file.fields("B4xffB4xH", 186)
        file.check_counts(1, points)
        value_bytes = _VALUE_BYTES.get(number_format)
        if value_bytes is None:
            raise DataError(f"its values are in ASD number format {number_format}, which is not read")
        x = file.even_axis(first_nm, first_nm + step_nm * (points - 1), points)
        y = file.floats(f"f{value_bytes}", _VALUES_OFFSET, points)
        y_kind = _RATIO_KINDS.get(data_type, "raw")
        if not source.data.startswith(b"ASD"):  # version 1 stores the result itself, later ones counts
            y, y_kind = _from_counts(file, y, y_kind, value_bytes)
        measured_at = Binary.time_or_none(1900 + years_since_1900, months_since_january + 1, day, hour, minute, second)
        (serial,) = file.fields("H", 400)
        metadata = Binary.nonempty_metadata(comment=file.text(3, 157))
        scan = Scan(measured_at, str(serial or ""), metadata=metadata)
        return file.spectra(x, y, x_unit="nm", y_kind=y_kind, scans=[scan])


def _from_counts(file: Binary, target: Matrix, y_kind: YKind, value_bytes: int) -> tuple[Matrix, YKind]:
    """The signal that `block` asks for, or else the one that the header states."""
    reference, was_taken = _white_reference(file, target.size, value_bytes)
    block = file.chosen_block(["target", "reference", "reflectance"] if was_taken else ["target"])
    if block == "reference":
        return reference, "raw"
    if block == "reflectance":
        y_kind = "reflectance"
    if block == "target" or y_kind == "raw":
        return target, "raw"
    if file.data[2:3] < b"6":
        raise DataError("ASD versions 2 to 5 are not known to store counts; save it again with newer software")
    if not was_taken or not reference.any():
        raise DataError(f"it should give {y_kind}, but holds no white reference; block target gives its counts")
    with np.errstate(all="ignore"):
        ratio = np.where(reference == 0, np.nan, target / reference)
        if y_kind == "absorbance":
            return -np.log10(ratio), y_kind
    return ratio, y_kind


def _white_reference(file: Binary, points: int, value_bytes: int) -> tuple[Matrix, bool]:
    """The counts that follow the target's, and whether the operator took a white reference at all."""
    header_offset = _VALUES_OFFSET + value_bytes * points
    was_taken, description_bytes = file.fields("h16xH", header_offset)
    offset = header_offset + _REFERENCE_HEADER_BYTES + description_bytes
    reference = file.floats(f"f{value_bytes}", offset, points)
    end = offset + value_bytes * points
    if was_taken and not reference[0, -1] and not file.data[end:].strip(b"\0"):
        raise file.damaged("its white reference ends in zeros, as when a copy has not finished")
    return reference, bool(was_taken)


@nird.hookimpl
def nird_readers() -> Sequence[type[Reader]]:
    """Register the reader."""
    return [AsdReader]
