"""Results as a JSON Lines file."""

import re
from collections.abc import Sequence

from nird import DataError, FileOutput, Output, Result, hookimpl, json_lines

# Release 0.1.0 ended each object with `revision`. The members since follow it.
_OLD_ENDING = re.compile(rb'"revision":\d+}')
_FIRST_NEW_MEMBER = ',"codes":'


class JsonLinesOutput(FileOutput):
    """Appends a JSON object a line. {date} in the path starts a file each day."""

    name = "jsonl"

    def lines(self, results: Sequence[Result], first_line: bytes) -> list[str]:
        """An object for each result."""
        if first_line.strip() and not first_line.startswith(b"{"):
            raise DataError("it does not hold JSON Lines")
        return json_lines(results)

    def as_written(self, lines: list[str], tail: bytes) -> list[str]:
        """Know a result again that 0.1.0 wrote, and stopped before it could record that."""
        if not _OLD_ENDING.search(tail):
            return lines
        written = set(tail.splitlines())
        old_forms = [line.rpartition(_FIRST_NEW_MEMBER)[0] + "}" for line in lines]
        return [old if old.encode() in written else line for line, old in zip(lines, old_forms, strict=True)]


@hookimpl
def nird_outputs() -> list[type[Output]]:
    """Offer the output."""
    return [JsonLinesOutput]
