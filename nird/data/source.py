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
    """What a file may not say about itself."""

    format: str | None = None  # a reader's name
    x_unit: XUnit | None = None
    y_kind: YKind | None = None
    encoding: str | None = None
    block: str | None = None  # the variable, block or column, where a file holds several
    timezone: str | None = None  # of times that state none
    id_pattern: str | None = None  # a regular expression; its first group is the sample ID
    max_spectra: int = MAX_SPECTRA  # in one file

    def __post_init__(self) -> None:
        if self.x_unit is not None and self.x_unit not in X_UNITS:
            raise UsageError(unknown("axis unit", self.x_unit, X_UNITS))
        if self.y_kind is not None and self.y_kind not in Y_KINDS:
            raise UsageError(unknown("signal kind", self.y_kind, Y_KINDS))
        try:
            "".encode(self.encoding or "utf_8")
        except LookupError:
            raise UsageError(f'unknown encoding "{self.encoding}"') from None
        try:
            re.compile(self.id_pattern or "")
        except re.error as error:
            raise UsageError(f'id_pattern "{self.id_pattern}" is not a regular expression: {error}') from None
        self.zone()

    def zone(self) -> tzinfo | None:
        if self.timezone is None:
            return None
        from zoneinfo import ZoneInfo, available_timezones

        try:
            return ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise UsageError(unknown("timezone", self.timezone, available_timezones())) from None

    def check_size(self, spectra: int, points: int) -> None:
        """Refuse a file past the limits. Readers call this before they parse or allocate."""
        if spectra > (most := min(self.max_spectra, MAX_SPECTRA)):
            raise DataError(f"it holds more than {most:,} spectra, the limit for one file")
        if points > MAX_POINTS:
            raise DataError(f"its spectra have more than {MAX_POINTS:,} points, the limit")


DEFAULT_SETTINGS = ReadSettings()


@dataclass(frozen=True)
class Source:
    """A whole file in memory."""

    name: str
    data: bytes
    settings: ReadSettings = DEFAULT_SETTINGS
    modified_at: datetime | None = None

    @cached_property
    def text(self) -> str:
        """The content as text."""
        from charset_normalizer import from_bytes

        encodings = [self.settings.encoding] if self.settings.encoding else list(ENCODINGS)
        # Every byte must decode, but only the start is scored: the rest of an export is numbers.
        match = from_bytes(
            self.data, steps=1, chunk_size=64, threshold=1, cp_isolation=encodings, preemptive_behaviour=False
        ).best()
        if match is None:
            raise DataError(f"it is not text in {' or '.join(encodings)}; for another encoding, set encoding")
        return str(match)
