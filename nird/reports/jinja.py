"""Jinja, set up alike for reports and the dashboard."""

from collections.abc import Callable

import jinja2


def templates(package: str, **filters: Callable[..., object]) -> jinja2.Environment:
    """Those in the package's `templates` folder. Values are escaped, and a missing one is an error."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= filters
    return environment
