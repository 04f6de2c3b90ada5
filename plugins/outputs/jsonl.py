"""Results as a JSON Lines file."""

from collections.abc import Sequence

from nird import DataError, FileOutput, Output, Result, hookimpl, json_lines


class JsonLinesOutput(FileOutput):
    """Appends a JSON object a line. {date} in the path starts a file each day."""

    name = "jsonl"

    def lines(self, results: Sequence[Result], first_line: bytes) -> list[str]:
        if first_line.strip() and not first_line.startswith(b"{"):
            raise DataError("it does not hold JSON Lines")
        return json_lines(results)


@hookimpl
def nird_outputs() -> list[type[Output]]:
    return [JsonLinesOutput]
