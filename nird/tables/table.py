"""Text as lines of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from typing import NamedTuple, Self

import orjson

from nird.errors import DataError
from nird.tables.numbers import is_missing

# In order of precedence: a comma may be a decimal mark, and a space may be anything.
SEPARATORS = "\t;|, "
# The titles above a table are fewer lines than this.
MAX_TITLE_LINES = 1000

_DECLARED = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_CONTENT = re.compile(r'[^\s,;|"]')
_QUOTED = re.compile(r'"[^"]*"')
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
_OPEN_QUOTE = re.compile(r'(?:^|[\t;|,])"[^"]*(?:""[^"]*)*\Z')
_NUMBER = r"[-+]?\.?\d+(?:[.%s]\d+)*(?:[eE][-+]?\d+)?"
_NUMERIC_CELL = {
    separator: re.compile(
        rf'(?:^|[{separator}]) ?(?:{_NUMBER % ("" if separator == "," else ",")}|") ?(?=[{separator}]|$)', re.M
    )
    for separator in SEPARATORS
}
# Full-width ASCII and the no-break space become plain; zero-width spaces go.
_PLAIN_FORMS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0xA0: 32, 0x200B: None, 0xFEFF: None}
COMMENT = ("#", "//", "%", ">>>", "!", "```")


class Line(NamedTuple):
    """One line of a `Table`, as `Table.lines` gives it.

    Attributes
    ----------
    number : int
        From 1, as an editor shows it; for error messages.
    start : int
        The index of its first character in `Table.text`.
    text : str
        Without its line end. It holds several lines of the file if a quoted cell spans them.
    """

    number: int
    start: int
    text: str


class SplitError(DataError):
    """Text cannot be split into cells. The message is the cause."""

    def on(self, line: Line) -> DataError:
        """The error for a caller that knows the line."""
        return DataError(f"line {line.number} cannot be split into cells: {self}")


@dataclass(frozen=True)
class Table:
    """Delimited text, split into lines and cells on demand. Make one with `from_text` or `from_cells`.

    Attributes
    ----------
    text : str
        The whole text, with LF line ends.
    separator : str
        The character between cells. A space stands for any run of blanks.
    """

    text: str
    separator: str

    @classmethod
    def from_text(cls, text: str, separator: str | None = None, *, numeric: bool = True) -> Self:
        """A table of a file's text.

        Parameters
        ----------
        text : str
            Such as `source.text`, with any line ends.
        separator : str, optional
            The character between cells. By default it is the one that a first line `sep=;` declares, or else it
            is found among tab, semicolon, bar, comma and space.
        numeric : bool
            Find the separator by the numbers that it sets apart, which suits spectra. False finds it by how many
            lines it splits alike, which suits tables with much text, such as reference values.

        Raises
        ------
        DataError
            If the text holds zero bytes.
        """
        text = text.removeprefix("\ufeff").removesuffix("\x1a")
        if "\r" in text:
            text = io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
        first_zero = text.find("\0")
        if first_zero >= 0:
            line = text.count("\n", 0, first_zero) + 1
            raise DataError(f"line {line} has zero bytes: the file is binary, damaged or not fully written")
        declared = _DECLARED.match(text)
        if declared:
            text = text[declared.end() - 1 :]  # its line end stays, so that lines keep their numbers
            separator = separator or declared[1]
        if not separator:
            separator = _separator_by_numbers(text) if numeric else _separator_by_agreement(text)
        return cls(text, separator)

    @classmethod
    def from_cells(cls, grid: Iterable[Iterable[object]]) -> Self:
        """A table of values that are already in cells, such as a worksheet's.

        Parameters
        ----------
        grid : rows of cells
            None is an empty cell, and 7.0 becomes 7, since it may be a sample ID. Anything else counts as its text.
        """
        lines = (_csv_line(row) for row in grid)
        return cls("\n".join(lines) + "\n", ",")

    def lines(self, first: Line | None = None) -> Iterator[Line]:
        """The lines that hold more than blanks, separators and quotes. A quoted cell may span lines.

        Parameters
        ----------
        first : Line, optional
            The line of this table to begin with. By default, the top.

        Raises
        ------
        DataError
            On reaching a quote that is never closed.
        """
        text = self.text
        number = first.number if first else 1
        start = first.start if first else 0
        while start < len(text):
            end = self._line_end(start)
            line = text[start:end]
            spanned = 1
            if '"' in line and line.count('"') % 2 and _OPEN_QUOTE.search(line):
                while line.count('"') % 2:
                    if end >= len(text) or spanned > MAX_TITLE_LINES:
                        raise DataError(f"line {number} opens a quote that is never closed")
                    end = self._line_end(end + 1)
                    line = text[start:end]
                    spanned += 1
            if _CONTENT.search(line):
                yield Line(number, start, line)
            number += spanned
            start = end + 1

    def cells(self, line: Line) -> list[str]:
        """The cells of a line, unquoted and trimmed.

        Parameters
        ----------
        line : Line
            As `lines` gives it.

        Raises
        ------
        DataError
            If it cannot be split, as when a quoted cell is too long.
        """
        try:
            return split(line.text, self.separator)
        except SplitError as error:
            raise error.on(line) from error

    def _line_end(self, start: int) -> int:
        end = self.text.find("\n", start)
        return len(self.text) if end < 0 else end


def _csv_line(row: Iterable[object]) -> str:
    runs = [_csv_cells(kind, cells) for kind, cells in groupby(row, type)]
    return "".join(runs).removesuffix(",")


def _csv_cells(kind: type, cells: Iterable[object]) -> str:
    """Cells of one type as CSV, each followed by a comma."""
    if kind is float:
        # As a JSON array, a whole run is written in one call.
        numbers = orjson.dumps(list(cells)).decode()[1:-1] + ","
        return numbers.replace(".0,", ",")
    texts = ("" if cell is None else str(cell) for cell in cells)
    return "".join('"' + text.replace('"', '""') + '",' if _NEEDS_QUOTES.search(text) else text + "," for text in texts)


def is_comment(line: Line, separator: str) -> bool:
    """Whether a line starts with a comment mark. A spreadsheet's #N/A is a cell."""
    text = line.text.lstrip()
    return text.startswith(COMMENT) and not is_missing(text.partition(separator)[0])


def split(line: str, separator: str) -> list[str]:
    """The cells of a line's text, unquoted and tidy. Raises `SplitError`."""
    cells = _split(line, separator)
    return cells if line.isascii() else list(map(tidy, cells))


def tidy(cell: str) -> str:
    """Trimmed, with plain spaces and without the full-width forms that East Asian keyboards type."""
    return (cell if cell.isascii() else cell.translate(_PLAIN_FORMS)).strip()


def _split(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split() if separator == " " else [cell.strip() for cell in line.split(separator)]
    if separator == " ":
        line = line.replace("\t", " ").strip()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        is_line_end = "new-line" in str(error)  # the module's own words give advice to a programmer
        raise SplitError("its quotes do not pair up" if is_line_end else str(error)) from error
    # Spreadsheets keep leading zeros by writing ="007".
    return [(cell[2:-1] if cell[:2] == '="' and cell[-1] == '"' else cell).strip() for cell in cells]


def _separator_by_numbers(text: str) -> str:
    """The separator that sets most numbers apart, in pieces from the middle and the end."""
    middle = len(text) // 2
    late = len(text) * 3 // 4
    sample = text if len(text) < 400 else f"{text[middle : middle + 80]}\n{text[late : late + 80]}\n{text[-80:]}"
    present = [separator for separator in SEPARATORS if separator in sample]
    if len(present) < 2:
        return present[0] if present else ","
    if '"' in sample:
        # The pieces may start inside a quote, so count what stands between quotes.
        between = {separator: sample.count(f'"{separator}"') for separator in present}
        if max(between.values()) > 5:
            return max(between, key=between.__getitem__)
    scores: dict[str, float] = {separator: len(_NUMERIC_CELL[separator].findall(sample)) for separator in present}
    # In "1100,5;0,55" commas seem to set two numbers apart as well.
    may_be_decimal = "," in scores and "." not in sample and len(sample) > 20
    if may_be_decimal and any(scores[separator] > 1 for separator in present if separator != ","):
        scores[","] *= 0.6
    return max(present, key=scores.__getitem__)


def _separator_by_agreement(text: str) -> str:
    """The separator that splits most of the first lines into the same number of cells."""
    lines = [_QUOTED.sub("_", line.text) for line in islice(Table(text, ",").lines(), 200)]

    def agreement(separator: str) -> int:
        widths = Counter(len(split(line.replace('"', ""), separator)) for line in lines)
        return max((count for width, count in widths.items() if width > 1), default=0)

    if not re.search(r"[\t;|]|(?<!\d),|,(?!\d)", "\n".join(lines)):
        # Any commas are decimal marks, in one column or in several set apart by spaces.
        return " " if 2 * agreement(" ") > len(lines) else "\t"
    scores = {separator: agreement(separator) for separator in SEPARATORS}
    # Decimal commas and spaces in names split lines alike too, so those must win clearly.
    return next(separator for separator in SEPARATORS if scores[separator] >= 0.6 * max(scores.values()))
