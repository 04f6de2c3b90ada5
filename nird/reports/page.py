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
    """One HTML page that needs no other file."""

    html: str

    def save(self, path: str | os.PathLike[str]) -> None:
        with about(path):
            write_atomically(Path(path), self.html.encode(errors="replace"))


def render(template: str, **values: Any) -> Report:
    made = datetime.now().astimezone().strftime("%Y-%m-%d %H:%M %z")
    return Report(_TEMPLATES.get_template(template).render(version=__version__, made=made, **values))


def _cell(value: object) -> object:
    if value is None:
        return "n/a"
    if isinstance(value, float):
        return f"{value:{'.0f' if 1e3 <= abs(value) < 1e9 else '#.4g'}}".replace("-", "−")
    return value


_TEMPLATES = templates("nird.reports", cell=_cell, options=describe_options)
