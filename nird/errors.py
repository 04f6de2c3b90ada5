"""The errors nird raises on purpose, and helpers that word them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches


class NirdError(Exception):
    """An expected failure, and the base of all nird's errors.

    Parameters
    ----------
    message : str
        A sentence for the user: what is wrong and, where possible, the remedy.

    Attributes
    ----------
    exit_code : int
        The status with which the command line ends on this error.
    """

    exit_code = 1


class DataError(NirdError):
    """Spectra, reference values, a model or a transfer cannot be used. The exit status is 1.

    A plugin raises it to refuse its input, such as a damaged file or too few standards.

    Parameters
    ----------
    message : str
        The cause. A reader leaves out the file's name, which nird puts before it.
    """


class PluginError(NirdError):
    """A plugin failed or broke its contract. The exit status is 1.

    Parameters
    ----------
    message : str
        Which plugin, and what it did.
    """


class UsageError(NirdError):
    """An argument or an option is wrong. The exit status is 2.

    Parameters
    ----------
    message : str
        Which one, and what it may be.
    """

    exit_code = 2


class ConfigError(NirdError):
    """The daemon's configuration is wrong. The exit status is 78, EX_CONFIG in sysexits.h.

    Parameters
    ----------
    message : str
        A line for each mistake, with the file and the key.
    """

    exit_code = 78


def unknown(what: str, name: str, known: Iterable[str]) -> str:
    """Word a wrong name, with the closest right one or else all of them."""
    names = sorted(known)
    if not names:
        return f'unknown {what} "{name}"; there are none'
    closest = _closest(name, names)
    if closest is None:
        return f'unknown {what} "{name}"; choose from {listed(names, 30)}'
    return f'unknown {what} "{name}"; did you mean "{closest}"?'


def _closest(typed: str, names: Sequence[str]) -> str | None:
    typed = typed.lower()
    by_lower_case = {name.lower(): name for name in names}
    # difflib misses swapped letters in a short name, such as "mn" for "nm".
    anagrams = [name for name in by_lower_case if sorted(name) == sorted(typed)]
    matches = anagrams or get_close_matches(typed, by_lower_case, n=1)
    return by_lower_case[matches[0]] if matches else None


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
