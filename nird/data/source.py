"""A file's content as reader plugins get it, and the settings that say how to read it."""

import re
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cached_property

from nird.data.units import X_UNITS, Y_KINDS, XUnit, YKind
from nird.errors import DataError, UsageError, unknown

MAX_FILE_BYTES = 2**30
MAX_POINTS = 100_000
MAX_SPECTRA = 1_000_000

# Unrestricted, the detector mistakes Western exports for rarer code pages. Even gb18030 is too wide:
# an accented letter and the plain one after it, as in "Müller", make a valid character there.
ENCODINGS = ("utf_8", "utf_16", "cp1252", "gb2312")


@dataclass(frozen=True)
class ReadSettings:
    """What a file may not say about itself. `read_spectra` and `read_references` take these as keywords.

    Parameters
    ----------
    format : str, optional
        The name of the reader to use. By default it is found from the content.
    x_unit : str, optional
        The unit of the axis, as in `Spectra`. A file that states another is refused.
    y_kind : str, optional
        The kind of signal, as in `Spectra`. A file that states another is refused.
    encoding : str, optional
        The encoding of text files, by Python's name for it. By default it is detected.
    block : str, optional
        The variable, block or column to read, where a file holds several.
    timezone : str, optional
        The zone of times that state none, such as "Europe/Paris".
    id_pattern : str, optional
        A regular expression that finds the sample ID in the file's own ID or, for a lone spectrum, in the file's
        name. The ID is the group named `id`, else the first group, else the whole match.
    max_spectra : int
        The most spectra that one file may hold. It cannot be raised above the default, a million.

    Raises
    ------
    UsageError
        If the unit, kind, encoding or zone does not exist, or the pattern is no regular expression.
    """

    format: str | None = None
    x_unit: XUnit | None = None
    y_kind: YKind | None = None
    encoding: str | None = None
    block: str | None = None
    timezone: str | None = None
    id_pattern: str | None = None
    max_spectra: int = MAX_SPECTRA

    def __post_init__(self) -> None:
        if self.x_unit is not None and self.x_unit not in X_UNITS:
            raise UsageError(unknown("axis unit", self.x_unit, X_UNITS))
        if self.y_kind is not None and self.y_kind not in Y_KINDS:
            raise UsageError(unknown("signal kind", self.y_kind, Y_KINDS))
        if self.encoding:
            try:
                "".encode(self.encoding)
            except LookupError:
                raise UsageError(f'unknown encoding "{self.encoding}"') from None
        if self.id_pattern:
            try:
                re.compile(self.id_pattern)
            except re.error as error:
                raise UsageError(f'id_pattern "{self.id_pattern}" is not a regular expression: {error}') from None
        self.zone()  # refuses a name that is no zone

    def zone(self) -> tzinfo | None:
        """The time zone that `timezone` names, or None if it is not set."""
        if self.timezone is None:
            return None
        from zoneinfo import ZoneInfo, available_timezones

        try:
            return ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise UsageError(unknown("timezone", self.timezone, available_timezones())) from None

    def check_size(self, spectra: int, points: int) -> None:
        """Refuse a file past the limits. Readers call this before they parse or allocate.

        Parameters
        ----------
        spectra : int
            How many spectra the file claims to hold.
        points : int
            How many points each of them has.

        Raises
        ------
        DataError
            If there are more than `max_spectra` spectra, or more than 100,000 points.
        """
        most_spectra = min(self.max_spectra, MAX_SPECTRA)
        if spectra > most_spectra:
            raise DataError(f"it holds more than {most_spectra:,} spectra, the limit for one file")
        if points > MAX_POINTS:
            raise DataError(f"its spectra have more than {MAX_POINTS:,} points, the limit")


DEFAULT_SETTINGS = ReadSettings()


@dataclass(frozen=True)
class Source:
    """A whole file in memory, as a `Reader` gets it.

    Parameters
    ----------
    name : str
        Its path, for naming it. A reader should go by the content, and must not open the file.
    data : bytes
        Its content.
    settings : ReadSettings
        What the user has said about it.
    modified_at : datetime, optional
        When it was last changed.
    """

    name: str
    data: bytes
    settings: ReadSettings = DEFAULT_SETTINGS
    modified_at: datetime | None = None

    @cached_property
    def text(self) -> str:
        """The content as text, decoded once for all readers. Raises `DataError` if it is not text."""
        from charset_normalizer import from_bytes

        encodings = [self.settings.encoding] if self.settings.encoding else list(ENCODINGS)
        # Every byte must decode, but only the start is scored: the rest of an export is numbers.
        matches = from_bytes(
            self.data, steps=1, chunk_size=64, threshold=1, cp_isolation=encodings, preemptive_behaviour=False
        )
        match = matches.best()
        if match is None:
            raise DataError(f"it is not text in {' or '.join(encodings)}; for another encoding, set encoding")
        return str(match)
