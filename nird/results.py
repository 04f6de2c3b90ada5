"""The result row, and its CSV and JSON forms."""

import json
import re
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import Literal, NamedTuple

Status = Literal["ok", "warning", "invalid"]


class Result(NamedTuple):
    """One property of one spectrum. The fields are described in docs/results.md."""

    result_id: str
    instrument: str
    product: str
    sample_id: str
    property: str
    unit: str
    value: float | None
    estimate: float | None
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

    def flagged(self, status: Status, reason: str) -> "Result":
        """The result with one more reason. Its status only ever gets worse."""
        reasons = f"{self.reasons}; {reason}" if self.reasons else reason
        if "invalid" in (status, self.status):
            return self._replace(status="invalid", reasons=reasons, value=None, lower=None, upper=None)
        return self._replace(status="warning", reasons=reasons)


COLUMNS: tuple[str, ...] = Result._fields

_FORMULA = re.compile(r"\s*[=@]|\s*[+-](?!\d+(\.\d+)?$)|[\t\r]")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def csv_cell(text: str) -> str:
    """Quote text for CSV, with an apostrophe before anything a spreadsheet would run as a formula."""
    if _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def csv_lines(results: Iterable[Result], columns: Sequence[str] = COLUMNS) -> list[str]:
    """A line of CSV for each result, without a header or line ends."""
    rows = list(results)
    cells = [_csv_column(list(map(itemgetter(COLUMNS.index(name)), rows))) for name in columns]
    return list(map(",".join, zip(*cells, strict=True)))


def json_lines(results: Iterable[Result]) -> list[str]:
    """A JSON object for each result, without line ends."""
    return [json.dumps(result._asdict(), allow_nan=False) for result in results]


def _csv_column(values: list[str | float | None]) -> list[str]:
    # Most columns repeat a few values, so each is formatted once.
    formatted = {
        value: "" if value is None else csv_cell(value) if isinstance(value, str) else repr(value)
        for value in set(values)
    }
    return list(map(formatted.__getitem__, values))
