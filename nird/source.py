"""A file's content as reader plugins get it, and the settings that say how to read it."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from nird.errors import DataError
from nird.units import XUnit, YKind

# Unrestricted, the detector mistakes Western exports for rarer code pages.
ENCODINGS = ("utf_8", "utf_16", "cp1252", "gb18030")


@dataclass(frozen=True)
class ReadSettings:
    """What a file may not say about itself."""

    format: str | None = None  # a reader's name
    x_unit: XUnit | None = None
    y_kind: YKind | None = None
    encoding: str | None = None
    block: str | None = None  # the variable, block or column, where a file holds several


@dataclass(frozen=True)
class Source:
    """A whole file in memory."""

    name: str
    data: bytes
    settings: ReadSettings = ReadSettings()
    modified_at: datetime | None = None

    @cached_property
    def text(self) -> str:
        """The content as text."""
        from charset_normalizer import from_bytes

        encodings = [self.settings.encoding] if self.settings.encoding else list(ENCODINGS)
        match = from_bytes(self.data, cp_isolation=encodings).best()
        if match is None:
            raise DataError(f"it is not text in {' or '.join(encodings)}")
        return str(match)
