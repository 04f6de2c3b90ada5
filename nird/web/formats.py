"""How the pages write times, numbers and names. These are the templates' filters."""

import re
from datetime import datetime

from markupsafe import Markup, escape

LONGEST_NAME = 28  # characters


def clock(moment: str) -> str:
    """An ISO 8601 time as local time, to the second."""
    try:
        return datetime.fromisoformat(moment).astimezone().strftime("%Y-%m-%d %H:%M:%S")
    except (ValueError, OverflowError):  # an instrument's clock at the year 1
        return moment


def commands(text: str) -> Markup:
    """A sentence, escaped, with each `nird ...` in it set as code."""
    return Markup(re.sub(r"`(nird [a-z ]+)`", r"<code>\1</code>", str(escape(text))))


def figure(value: float, digits: int = 4) -> str:
    """A number to so many significant digits, with a true minus sign. A large one keeps all its whole digits."""
    is_large = 10 ** (digits - 1) <= abs(value) < 1e12
    text = f"{value:.0f}" if is_large else f"{value:#.{digits}g}"
    return text.replace("-", "−")


def reported(value: float | str, decimals: int | None) -> str:
    """A value that the daemon rounded is never rounded again, even if the configuration has changed since."""
    if isinstance(value, str):
        return value
    if decimals is not None and round(value, decimals) == value:
        return f"{value:.{decimals}f}"
    looks_rounded = float(f"{value:.9g}") == value
    return str(value) if looks_rounded else figure(value)


def shortened(name: str) -> str:
    """A name that fits a table's cell. A long one loses its middle."""
    return name if len(name) <= LONGEST_NAME else f"{name[:8]}…{name[-19:]}"
