"""What the readers of binary formats share: checked access to bytes, axes, times and IDs."""

import struct
from collections.abc import Collection, Sequence
from datetime import datetime, tzinfo
from pathlib import PurePath
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nird.data.source import Source
from nird.data.spectra import Matrix, Scan, Spectra, Vector
from nird.data.units import XUnit, YKind
from nird.errors import DataError

# What vendors' software writes where nobody typed a name.
_DEFAULT_NAMES = {"", "sample", "sample name", "sample description", "default", "untitled", "unnamed", "no name"}
_LARGEST_POSITION = 1e30
_MOST_LISTED_BLOCKS = 30


class Binary:
    """Checked access to the bytes of a binary file, for a reader plugin.

    Reaching outside the file raises a `DataError` that names the format, so a reader that takes every value
    through this class refuses a file that is cut short. Offsets count bytes from the start of the file.

    Parameters
    ----------
    source
        The file, as `Reader.read` gets it.
    format_name
        The format as error messages name it, such as "OPUS".
    byte_order
        "<" for little-endian numbers, ">" for big-endian ones.

    Attributes
    ----------
    source, format_name, byte_order
        As given.
    data : bytes
        The whole file.

    Examples
    --------
    >>> content = struct.pack("<4sIff3f", b"ACME", 3, 1100, 1104, 0.5, 0.25, 0.75)
    >>> file = Binary(Source("wheat.acme", content), "Acme")
    >>> points, first_nm, last_nm = file.fields("Iff", 4)
    >>> file.check_counts(1, points)
    >>> x = file.even_axis(first_nm, last_nm, points)
    >>> y = file.floats("f4", 16, points)
    >>> file.spectra(x, y, x_unit="nm", y_kind="absorbance").y.tolist()
    [[0.5, 0.25, 0.75]]
    """

    def __init__(self, source: Source, format_name: str, byte_order: Literal["<", ">"] = "<") -> None:
        self.source = source
        self.data = source.data
        self.format_name = format_name
        self.byte_order = byte_order

    def damaged(self, cause: str) -> DataError:
        """Make the error for a file that contradicts itself.

        Parameters
        ----------
        cause
            What is wrong, as a clause, such as "its blocks overlap".

        Returns
        -------
        DataError
            For the caller to raise. It reads "the FORMAT file is damaged: CAUSE".
        """
        return DataError(f"the {self.format_name} file is damaged: {cause}")

    def check_span(self, offset: int, size: int) -> None:
        """Check that a span of bytes lies within the file.

        Parameters
        ----------
        offset
            Where the span starts.
        size
            Its length in bytes.

        Raises
        ------
        DataError
            If either is negative, or the file ends before the span does.
        """
        if offset < 0 or size < 0:
            raise self.damaged("it gives a negative position or length")
        if offset + size > len(self.data):
            raise DataError(
                f"the {self.format_name} file is cut short: "
                f"it has {len(self.data):,} bytes, but needs at least {offset + size:,}"
            )

    def check_counts(self, spectra: int, points: int) -> None:
        """Check the counts that a header gives. Call this before they size an array or a loop.

        Parameters
        ----------
        spectra
            The number of spectra.
        points
            The number of points in each.

        Raises
        ------
        DataError
            If there is no spectrum, there are fewer than two points, or `ReadSettings.check_size` refuses a count.
        """
        self.source.settings.check_size(spectra, points)
        if spectra < 1 or points < 2:
            raise self.damaged(f"its header gives {spectra} spectra of {points} points")

    def fields(self, layout: str, offset: int) -> tuple[Any, ...]:
        """Unpack the fields of a header or record.

        Parameters
        ----------
        layout
            A format of the `struct` module without its byte order, such as "I4xff". No padding is implied.
        offset
            Where the layout starts.

        Returns
        -------
        tuple
            A value for each field, even if there is only one.

        Raises
        ------
        DataError
            If the fields do not lie within the file.
        """
        layout = self.byte_order + layout
        self.check_span(offset, struct.calcsize(layout))
        return struct.unpack_from(layout, self.data, offset)

    def rows(self, dtype: str, offset: int, points: int, *, count: int = 1, stride: int | None = None) -> NDArray[Any]:
        """View rows of numbers as they are stored, without copying them.

        Parameters
        ----------
        dtype
            A NumPy type code without its byte order, such as "f4" or "i2".
        offset
            Where the first row starts.
        points
            The number of values in a row.
        count
            The number of rows, at least 1.
        stride
            The bytes from the start of one row to the start of the next. By default nothing lies between rows.

        Returns
        -------
        ndarray of shape (count, points)
            Read-only, and of the stored type.

        Raises
        ------
        DataError
            If the rows do not lie within the file.
        """
        stored_type = np.dtype(self.byte_order + dtype)
        row_bytes = points * stored_type.itemsize
        if stride is None:
            stride = row_bytes
        self.check_span(offset, (count - 1) * stride + row_bytes)
        return np.ndarray((count, points), stored_type, self.data, offset, (stride, stored_type.itemsize))

    def floats(self, dtype: str, offset: int, points: int, *, count: int = 1, stride: int | None = None) -> Matrix:
        """Copy rows of numbers into a float64 array, as `Spectra` holds them.

        Parameters
        ----------
        dtype
            The stored type, as a NumPy type code without its byte order, such as "f4" or "i2".
        offset
            Where the first row starts.
        points
            The number of values in a row.
        count
            The number of rows, at least 1.
        stride
            The bytes from the start of one row to the start of the next. By default nothing lies between rows.

        Returns
        -------
        ndarray of shape (count, points)
            A new array.

        Raises
        ------
        DataError
            If the rows do not lie within the file.
        """
        stored = self.rows(dtype, offset, points, count=count, stride=stride)
        with np.errstate(invalid="ignore"):  # a signalling NaN warns at each use, until arithmetic quiets it
            values: Matrix = np.multiply(stored, 1, dtype=np.float64)
        return values

    def text(self, offset: int, size: int) -> str:
        """Read a text field of fixed size.

        Parameters
        ----------
        offset
            Where the field starts.
        size
            Its length in bytes.

        Returns
        -------
        str
            The text, as `decode` gives it.

        Raises
        ------
        DataError
            If the field does not lie within the file.
        """
        self.check_span(offset, size)
        return self.decode(self.data[offset : offset + size])

    def decode(self, raw: bytes) -> str:
        """Decode a text field by the `encoding` setting, or else as Windows-1252.

        Instrument software writes in the computer's code page, and does not say which that is.

        Parameters
        ----------
        raw
            The field's bytes, such as an "s" field of `fields`.

        Returns
        -------
        str
            The text before the first zero byte, without blanks around it. A byte that does not decode is U+FFFD.
        """
        raw = raw.partition(b"\0")[0].strip()
        if raw.isascii():
            return raw.decode("ascii")
        return raw.decode(self.source.settings.encoding or "cp1252", "replace")

    def even_axis(self, first: float, last: float, points: int) -> Vector:
        """Build an evenly spaced axis from its ends.

        Parameters
        ----------
        first, last
            The positions of the first and last stored points. The axis may rise or fall.
        points
            The number of points, at least 2, as `check_counts` ensures.

        Returns
        -------
        ndarray of shape (points,)
            The positions, which end exactly on `first` and `last`.

        Raises
        ------
        DataError
            If the ends are equal, or one is NaN or has a magnitude of 1e30 or more.
        """
        if first == last or not (abs(first) < _LARGEST_POSITION and abs(last) < _LARGEST_POSITION):
            raise self.damaged(f"its axis runs from {first:g} to {last:g}")
        x = np.arange(points, dtype=np.float64)  # several times quicker than linspace
        x *= (last - first) / (points - 1)
        x += first
        x[-1] = last
        return x

    def chosen_block(self, names: Collection[str]) -> str | None:
        """Find the block that the `block` setting asks for, in a file that holds several signals.

        Parameters
        ----------
        names
            The names of the file's blocks.

        Returns
        -------
        str or None
            The name that matches exactly, or else the first that matches but for case. None if `block` is not set.

        Raises
        ------
        DataError
            If no name matches. The message lists the names.
        """
        wanted = self.source.settings.block
        if wanted is None or wanted in names:
            return wanted
        for name in names:
            if name.casefold() == wanted.casefold():
                return name
        choices = ", ".join(list(names)[:_MOST_LISTED_BLOCKS])
        raise DataError(f'it has no block "{wanted}"; choose from {choices}')

    def chosen_row(self, count: int) -> int | None:
        """Find the spectrum that the `block` setting asks for by its number, which counts from 1.

        Parameters
        ----------
        count
            The number of spectra in the file.

        Returns
        -------
        int or None
            The spectrum's index, which counts from 0. None if `block` is not set or is empty.

        Raises
        ------
        DataError
            If `block` is not one of the numbers from 1 to `count`.
        """
        if not self.source.settings.block:
            return None
        number = self.chosen_block([str(row + 1) for row in range(count)])
        return int(number) - 1 if number else None

    def sample_ids(self, names: Sequence[str]) -> Sequence[str]:
        """Turn the names that a file gives its spectra into sample IDs.

        An empty name, or a default one such as "Sample" or "Untitled", counts as no name. Otherwise unrelated
        scans would pass for replicates of one sample.

        Parameters
        ----------
        names
            A name for each spectrum.

        Returns
        -------
        sequence of str
            Empty if no spectrum is named. Otherwise an ID for each: its name, or else STEM#ROW, from the file's
            name without its suffix and the spectrum's number, which counts from 1.
        """
        unnamed = [name.casefold() in _DEFAULT_NAMES for name in names]
        if all(unnamed):
            return ()
        if not any(unnamed):
            return names
        stem = PurePath(self.source.name).stem
        return [f"{stem}#{row + 1}" if unnamed[row] else name for row, name in enumerate(names)]

    def spectra(
        self,
        x: Vector,
        y: Matrix | Vector,
        *,
        names: Sequence[str] = (),
        x_unit: XUnit = "unknown",
        y_kind: YKind = "unknown",
        scans: Sequence[Scan] = (),
    ) -> Spectra:
        """Put together what `Reader.read` returns.

        Parameters
        ----------
        x : ndarray of shape (points,)
            The axis, in the file's order.
        y : ndarray of shape (spectra, points) or (points,)
            The values, in the same order.
        names
            The name of each spectrum, if the format has names. They pass through `sample_ids`.
        x_unit
            The unit of `x`, such as "nm" or "cm-1", if the file or its format states it.
        y_kind
            What `y` measures, such as "absorbance", if the file or its format states it.
        scans
            The time, serial number and metadata of each spectrum, if the format has any.

        Returns
        -------
        Spectra
            On a rising axis.

        Raises
        ------
        DataError
            If the lengths disagree, or the axis repeats a position or has one that is not finite.
        """
        if x[0] > x[-1]:  # spares Spectra a sort
            x = x[::-1].copy()
            y = y[..., ::-1]
        ids = self.sample_ids(names) if len(names) else ()
        return Spectra(x, y, ids, x_unit=x_unit, y_kind=y_kind, scans=scans)

    @staticmethod
    def time_or_none(
        year: int,
        month: int,
        day: int,
        hour: int = 0,
        minute: int = 0,
        second: int = 0,
        microsecond: int = 0,
        *,
        zone: tzinfo | None = None,
    ) -> datetime | None:
        """Make a time from a header's fields, which may be unset or wrong without harm to the spectrum.

        Parameters
        ----------
        year
            With its century.
        month, day
            Counted from 1.
        hour, minute, second, microsecond
            The time of day, on a 24-hour clock.
        zone
            The time zone, if the file states one.

        Returns
        -------
        datetime or None
            None if there is no such time, or the year is 1900 or less, as when it is unset or lacks its century.
        """
        if year <= 1900:
            return None
        try:
            return datetime(year, month, day, hour, minute, second, microsecond, zone)
        except (ValueError, OverflowError):
            return None

    @staticmethod
    def nonempty_metadata(**entries: str) -> dict[str, str]:
        """Make a `Scan`'s metadata from text fields that may have been left blank.

        Parameters
        ----------
        **entries
            Each field's text, under the name that it is to have.

        Returns
        -------
        dict
            The entries that are not empty, in the order given.
        """
        return {name: text for name, text in entries.items() if text}
