"""A lab's plugins. The order of folders decides which reader gets a file, so every part of nird asks here."""

from collections.abc import Sequence
from pathlib import Path

from nird.config import Config
from nird.plugin_api.registry import Registry


def registry_of(config: Config, extra_dirs: Sequence[Path] = ()) -> Registry:
    """The plugins of the configuration's folders, and then of those from the command line."""
    return Registry([*config.plugin_dirs, *extra_dirs])
