"""The result row, and its CSV and JSON forms."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import orjson

Status = Literal["ok", "warning", "invalid"]
Kind = Literal["sample", "check", "replicate", "average"]


class Result(NamedTuple):
    """One property of one spectrum. The fields are described in docs/results.md."""

    result_id: str
    instrument: str
    product: str
    sample_id: str
    property: str
    unit: str
    value: float | str | None  # a class is text
    estimate: float | str | None
    lower: float | None
    upper: float | None
    status: Status
    reasons: str
    measured_at: str
    processed_at: str
    file: str
    model: str
    transfer: str
    input_q: float | None
    t2: float | None
    q: float | None
    gh: float | None
    nh: float | None
    spec_lower: float | None = None
    spec_upper: float | None = None
    in_spec: Literal["", "yes", "no"] = ""
    kind: Kind = "sample"
    correction: str = ""  # the number of the accepted correction that was applied
    revision: int = 0

    def flagged(self, status: Status, reason: str) -> "Result":
        """The result with one more reason. Its status only ever gets worse."""
        reasons = f"{self.reasons}; {reason}" if self.reasons else reason
        if "invalid" in (status, self.status):
            return self._replace(status="invalid", reasons=reasons, value=None, lower=None, upper=None)
        return self._replace(status="warning", reasons=reasons)


COLUMNS: tuple[str, ...] = Result._fields

_FORMULA = re.compile(r"\s*[=@]|\s*[+-](?!\d+(\.\d+)?$)|[\t\r]")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_NEEDS_CARE = re.compile(rf"{_NEEDS_QUOTES.pattern}|\0[\s=@+-]")  # in texts that each follow a NUL


def csv_cell(text: str) -> str:
    """Quote text for CSV, with an apostrophe before anything a spreadsheet would run as a formula."""
    if _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def csv_lines(results: Iterable[Result], columns: Sequence[str] = COLUMNS) -> list[str]:
    """A line of CSV for each result, without a header or line ends."""
    by_name = dict(zip(COLUMNS, zip(*results, strict=True), strict=False))
    return list(map(",".join, zip(*(_csv_column(by_name.get(name, ())) for name in columns), strict=True)))


def json_lines(results: Iterable[Result]) -> list[str]:
    """A JSON object for each result, without line ends."""
    return [orjson.dumps(result._asdict()).decode() for result in results]


def _csv_column(values: Sequence[Any]) -> Iterable[str]:
    if not values:
        return ()
    kinds = set(map(type, values))
    if str not in kinds:
        # The same digits as repr, in a tenth of the time.
        return orjson.dumps(values).decode()[1:-1].replace("null", "").split(",")
    distinct = set(values)
    if len(kinds) == 1 and not _NEEDS_CARE.search("\0" + "\0".join(distinct)):
        return values
    cells = {value: "" if value is None else csv_cell(str(value)) for value in distinct}
    return map(cells.__getitem__, values)
