"""The result row, its verdict, and its CSV and JSON forms."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import orjson

from nird.data.findings import Finding

Status = Literal["ok", "warning", "invalid"]
Kind = Literal["sample", "check", "replicate", "average"]


class Result(NamedTuple):
    """One property of one spectrum. docs/results.md tells more.

    Attributes
    ----------
    result_id
        The same for the same measurement, property, model and transfer.
    instrument, product, sample_id, property, unit
        What it is of.
    value
        The number or class to report. None if the status is `invalid`.
    estimate
        What the model computed, whatever the status.
    lower, upper
        The 95 % prediction interval of `value`.
    status, reasons, codes
        `ok`, `warning` or `invalid`; a sentence for each finding; and their stable codes, separated by spaces.
    measured_at, processed_at, file
        When it was scanned and computed, and the source.
    model, transfer
        Fingerprints. The master's transfer is `none`.
    input_q, t2, q, gh, nh
        The distances behind the verdict.
    spec_lower, spec_upper, in_spec
        The specification, and whether `value` meets it.
    kind
        `sample`, `check`, `replicate` or `average`.
    correction, revision
        The number of the correction that was applied, and how many replays have changed the measurement's results.
    """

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
    correction: str = ""
    revision: int = 0
    codes: str = ""


COLUMNS: tuple[str, ...] = Result._fields
PRODUCTION: tuple[Kind, ...] = ("sample", "average")  # the kinds that reach the outputs


def with_verdict(result: Result, findings: Sequence[Finding]) -> Result:
    """The result under all that stands against it. This alone sets a status, and takes an invalid value away."""
    if not findings:
        return result
    reasons = "; ".join([finding.sentence for finding in findings])
    codes = codes_of(findings)
    if status_of(findings) == "invalid":
        return result._replace(status="invalid", reasons=reasons, codes=codes, value=None, lower=None, upper=None)
    return result._replace(status="warning", reasons=reasons, codes=codes)


def status_of(findings: Sequence[Finding]) -> Status:
    """The worst level."""
    if any(finding.level == "invalid" for finding in findings):
        return "invalid"
    return "warning" if findings else "ok"


def codes_of(findings: Iterable[Finding]) -> str:
    """The `codes` of a row: each once, in the order found."""
    return " ".join(dict.fromkeys([finding.code for finding in findings]))


def half_width(result: Result) -> float | None:
    """Half the width of the result's 95 % interval, if it has one."""
    if result.lower is None or result.upper is None:
        return None
    return (result.upper - result.lower) / 2


_FORMULA = re.compile(r"\s*[=@]|\s*[+-](?!\d+(\.\d+)?$)|[\t\r]")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_NEEDS_CARE = re.compile(rf"{_NEEDS_QUOTES.pattern}|\0[\s=@+-]")  # in texts that each follow a NUL


def csv_cell(text: str) -> str:
    """Quote text for CSV, with an apostrophe before anything a spreadsheet would run as a formula."""
    if _FORMULA.match(text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def csv_row(cells: Iterable[object]) -> str:
    """One line of CSV, without its end. None is an empty cell."""
    texts = ["" if cell is None else csv_cell(cell) if isinstance(cell, str) else str(cell) for cell in cells]
    return ",".join(texts)


def csv_lines(results: Iterable[Result], columns: Sequence[str] = COLUMNS) -> list[str]:
    """A line of CSV for each result, without a header or line ends.

    Parameters
    ----------
    results
        The rows.
    columns
        Which of `COLUMNS` to write, and in what order.
    """
    cells_by_column = dict(zip(COLUMNS, zip(*results, strict=True), strict=False))
    texts_by_column = [_csv_column(cells_by_column.get(name, ())) for name in columns]
    return list(map(",".join, zip(*texts_by_column, strict=True)))


def json_lines(results: Iterable[Result]) -> list[str]:
    """A JSON object for each of the `results`, without line ends."""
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
