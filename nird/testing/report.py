"""What the checks found."""

from dataclasses import dataclass
from typing import Literal, NamedTuple


class Finding(NamedTuple):
    plugin: str
    check: str
    status: Literal["ok", "FAILED", "skipped"]
    text: str = ""  # what is wrong and how to fix it, or why the check was skipped

    def __str__(self) -> str:
        return f"{self.status:7} {self.plugin}: {self.check}" + (f": {self.text}" if self.text else "")


def outcome(plugin: str, check: str, problem: str | None, remedy: str) -> Finding:
    if problem:
        return Finding(plugin, check, "FAILED", f"{' '.join(problem.split()).rstrip('.')}. {remedy}")
    return Finding(plugin, check, "ok")


@dataclass(frozen=True)
class Report:
    """True if no check failed, so that a bare `assert` of it cannot pass by mistake."""

    findings: tuple[Finding, ...]

    @property
    def failed(self) -> list[str]:
        return [each.check for each in self.findings if each.status == "FAILED"]

    def __bool__(self) -> bool:
        return not self.failed

    def __str__(self) -> str:
        return "\n".join(map(str, self.findings))

    def require(self) -> None:
        """Raise `AssertionError` with every finding if a check failed."""
        __tracebackhide__ = True
        if self.failed:
            raise AssertionError(f"\n{self}")
