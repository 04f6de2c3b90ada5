"""Secrets, which the configuration only names."""

import os
from pathlib import Path

from nird.errors import DataError


def read_secret(name: str, label: str) -> str | None:
    """The systemd credential of this name, else the environment variable, or None if it is unset or empty.

    Errors speak of `label`, since a secret may have been pasted in place of its name.
    """
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    try:
        stored = folder and (path := Path(folder, name)).exists()
        value = (path.read_bytes() if stored else os.environb.get(name.encode(), b"")).decode("utf-8-sig")
    except (OSError, UnicodeError):
        raise DataError(f"{label} cannot be read as UTF-8 text") from None
    if not (value := value.rstrip("\r\n")).isprintable():
        raise DataError(f"{label} must be one line of text")
    return value or None
