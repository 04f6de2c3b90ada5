"""Filling a template, and the finished page."""

import os
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from nird import __version__
from nird.errors import about
from nird.files.atomic import write_atomically
from nird.plugin_api.options import describe_options
from nird.reports.jinja import templates


@dataclass(frozen=True, repr=False)
class Report:
    """One HTML page that needs no other file.

    Get one from `nird.model_report`, `nird.transfer_report` or `nird.validation_report`.

    Parameters
    ----------
    html : str
        The whole page, with its style and plots inside.
    """

    html: str

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page in UTF-8.

        Parameters
        ----------
        path : str or path
            The file. One that exists is replaced.
        """
        with about(path):
            write_atomically(Path(path), self.html.encode(errors="replace"))


def render(template: str, **values: Any) -> Report:
    """Fill a template with these values, the version and the time."""
    made = datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %z")
    return Report(_TEMPLATES.get_template(template).render(version=__version__, made=made, **values))


def _cell(value: object) -> object:
    """A value as a table shows it."""
    if value is None:
        return "n/a"
    if isinstance(value, float):
        number_format = ".0f" if 1e3 <= abs(value) < 1e9 else "#.4g"
        return format(value, number_format).replace("-", "−")
    return value


_TEMPLATES = templates("nird.reports", cell=_cell, options=describe_options)
