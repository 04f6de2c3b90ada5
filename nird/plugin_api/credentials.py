"""Secrets, which the configuration only names."""

import os
from pathlib import Path

from nird.errors import DataError


def read_secret(name: str, label: str) -> str | None:
    """Look up a secret, such as a password: the systemd credential of this name, else the environment variable.

    Parameters
    ----------
    name : str
        The name of the credential or variable. No error repeats it, since the secret may have been pasted there.
    label : str
        What errors call the secret, such as "the broker's password".

    Returns
    -------
    str or None
        The secret without its line end, or None if it is unset or empty.

    Raises
    ------
    DataError
        If it cannot be read, or is not one line of UTF-8 text.
    """
    try:
        text = _stored_bytes(name).decode("utf-8-sig")
    except (OSError, UnicodeError):
        raise DataError(f"{label} cannot be read as UTF-8 text") from None
    secret = text.rstrip("\r\n")
    if not secret.isprintable():
        raise DataError(f"{label} must be one line of text")
    return secret or None


def _stored_bytes(name: str) -> bytes:
    folder = os.environ.get("CREDENTIALS_DIRECTORY")
    if folder and Path(folder, name).exists():
        return Path(folder, name).read_bytes()
    return os.environb.get(name.encode(), b"")
