"""The errors nird raises on purpose, and helpers that word them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches


class NirdError(Exception):
    """An expected failure. Its text is a sentence for the user."""

    exit_code = 1


class DataError(NirdError):
    """Spectra, reference values, a model or a transfer cannot be used."""


class PluginError(NirdError):
    """A plugin failed or broke its contract."""


class UsageError(NirdError):
    """An argument or an option is wrong."""

    exit_code = 2


class ConfigError(NirdError):
    """The daemon's configuration is wrong."""

    exit_code = 78


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Word a wrong name, with the closest right one or else all of them."""
    names = sorted(known)
    by_lower = {each.lower(): each for each in names}
    anagrams = [each for each in by_lower if sorted(each) == sorted(name.lower())]
    if close := anagrams or get_close_matches(name.lower(), by_lower, n=1):
        return f'unknown {what} "{name}"; did you mean "{by_lower[close[0]]}"?'
    return f'unknown {what} "{name}"; ' + (f"choose from {listed(names, 30)}" if names else "there are none")


def listed(names: Sequence[str], most: int = 10) -> str:
    """Join names, cutting a long list short."""
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Put the subject, such as a file's name, before any expected error raised inside."""
    try:
        yield
    except NirdError as error:
        raise type(error)(f"{subject}: {error}") from error
    except OSError as error:
        raise DataError(f"{subject}: {error.strerror or error}") from error


@contextmanager
def blaming(plugin: str) -> Iterator[None]:
    """Turn an unexpected error in a plugin's code into one that names the plugin."""
    try:
        yield
    except NirdError:
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(f'plugin "{plugin}" failed: {type(error).__name__}: {error}') from error
