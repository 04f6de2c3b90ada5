"""What the checks found."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """The outcome of one check. `str` gives it as a line.

    Parameters
    ----------
    plugin : str
        The plugin's name.
    check : str
        The check's name, such as "determinism".
    status : {"ok", "FAILED", "skipped"}
        How it went.
    text : str
        What is wrong and how to fix it, or why the check was skipped.
    """

    plugin: str
    check: str
    status: Literal["ok", "FAILED", "skipped"]
    text: str = ""

    def __str__(self) -> str:
        line = f"{self.status:7} {self.plugin}: {self.check}"
        return f"{line}: {self.text}" if self.text else line


def outcome(plugin: str, check: str, problem: str | None, remedy: str) -> Finding:
    """A failure that gives the `problem` and the `remedy`, or a pass if there is no problem."""
    if problem:
        one_line = " ".join(problem.split()).rstrip(".")
        return Finding(plugin, check, "FAILED", f"{one_line}. {remedy}")
    return Finding(plugin, check, "ok")


@dataclass(frozen=True)
class Report:
    """What the checks of a plugin found. `str` gives a line for each.

    It is true only if no check failed, so that a bare `assert` of it cannot pass by mistake.

    Parameters
    ----------
    findings : tuple of Finding
        One for each check, in order.
    """

    findings: tuple[Finding, ...]

    @property
    def failed(self) -> list[str]:
        """The names of the checks that failed."""
        return [finding.check for finding in self.findings if finding.status == "FAILED"]

    def __bool__(self) -> bool:
        return not self.failed

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))

    def require(self) -> None:
        """Raise `AssertionError` with every finding if a check failed."""
        __tracebackhide__ = True
        if self.failed:
            raise AssertionError(f"\n{self}")
