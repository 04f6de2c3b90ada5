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
    each: re.compile(rf'(?:^|[{each}]) ?(?:{_NUMBER % ("" if each == "," else ",")}|") ?(?=[{each}]|$)', re.M)
    for each in SEPARATORS
}
_PLAIN_FORMS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0xA0: 32, 0x200B: None, 0xFEFF: None}
COMMENT = ("#", "//", "%", ">>>", "!", "```")


class Line(NamedTuple):
    number: int  # from 1, as an editor shows it
    start: int  # in the text
    text: str


@dataclass(frozen=True)
class Table:
    """Text with LF line ends, and the separator of its cells. A space stands for any run of blanks."""

    text: str
    separator: str

    @classmethod
    def from_text(cls, text: str, separator: str | None = None, *, numeric: bool = True) -> Self:
        """Find the separator: by the numbers it sets apart, or else by how many lines it splits alike."""
        text = text.removeprefix("\ufeff").removesuffix("\x1a")
        if "\r" in text:
            text = io.IncrementalNewlineDecoder(None, translate=True).decode(text, final=True)
        if (zero := text.find("\0")) >= 0:
            line = text.count("\n", 0, zero) + 1
            raise DataError(f"line {line} has zero bytes: the file is binary, damaged or not fully written")
        if declared := _DECLARED.match(text):
            text, separator = text[declared.end() - 1 :], separator or declared[1]
        return cls(text, separator or (_by_numbers(text) if numeric else cls._by_agreement(text)))

    @classmethod
    def from_cells(cls, grid: Iterable[Iterable[object]]) -> Self:
        """A grid, such as a worksheet. None is an empty cell, and 7.0 is 7, since it may be a sample ID."""
        lines = ("".join([_written(kind, run) for kind, run in groupby(row, type)])[:-1] for row in grid)
        return cls("\n".join(lines) + "\n", ",")

    def lines(self, first: Line | None = None) -> Iterator[Line]:
        """The lines that hold anything, from the top or from `first`. A quoted cell may span lines."""
        text = self.text
        number, start = first[:2] if first else (1, 0)
        while start < len(text):
            end = self._line_end(start)
            line, spanned = text[start:end], 1
            if '"' in line and line.count('"') % 2 and _OPEN_QUOTE.search(line):
                while line.count('"') % 2:
                    if end >= len(text) or spanned > MAX_TITLE_LINES:
                        raise DataError(f"line {number} opens a quote that is never closed")
                    end = self._line_end(end + 1)
                    line, spanned = text[start:end], spanned + 1
            if _CONTENT.search(line):
                yield Line(number, start, line)
            number, start = number + spanned, end + 1

    def cells(self, line: Line) -> list[str]:
        """The cells of a line, unquoted and trimmed."""
        try:
            return split(line.text, self.separator)
        except csv.Error as error:
            raise DataError(f"line {line.number} cannot be split into cells: {error}") from error

    def _line_end(self, start: int) -> int:
        end = self.text.find("\n", start)
        return len(self.text) if end < 0 else end

    @classmethod
    def _by_agreement(cls, text: str) -> str:
        lines = [_QUOTED.sub("_", line.text) for line in islice(cls(text, ",").lines(), 200)]

        def agreement(separator: str) -> int:
            widths = Counter(len(split(line.replace('"', ""), separator)) for line in lines)
            return max((count for width, count in widths.items() if width > 1), default=0)

        text = "\n".join(lines)
        if not re.search(r"[\t;|]|(?<!\d),|,(?!\d)", text):
            # Any commas are decimal marks, in one column or in several set apart by spaces.
            return " " if 2 * agreement(" ") > len(lines) else "\t"
        scores = {each: agreement(each) for each in SEPARATORS}
        # Decimal commas and spaces in names split lines alike too, so those must win clearly.
        return next(each for each in SEPARATORS if scores[each] >= 0.6 * max(scores.values()))


def _written(kind: type, cells: Iterable[object]) -> str:
    """Cells of one type as CSV, each followed by a comma."""
    if kind is float:
        return (orjson.dumps(list(cells)).decode()[1:-1] + ",").replace(".0,", ",")
    texts = ("" if cell is None else str(cell) for cell in cells)
    return "".join('"' + text.replace('"', '""') + '",' if _NEEDS_QUOTES.search(text) else text + "," for text in texts)


def is_comment(line: Line, separator: str) -> bool:
    """Whether a line starts with a comment mark. A spreadsheet's #N/A is a cell."""
    text = line.text.lstrip()
    return text.startswith(COMMENT) and not is_missing(text.partition(separator)[0])


def split(line: str, separator: str) -> list[str]:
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
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    # Spreadsheets keep leading zeros by writing ="007".
    return [(cell[2:-1] if cell[:2] == '="' and cell[-1] == '"' else cell).strip() for cell in cells]


def _by_numbers(text: str) -> str:
    """The separator that sets most numbers apart, in pieces from the middle and the end."""
    middle, late = len(text) // 2, len(text) * 3 // 4
    sample = text if len(text) < 400 else f"{text[middle : middle + 80]}\n{text[late : late + 80]}\n{text[-80:]}"
    present = [each for each in SEPARATORS if each in sample]
    if len(present) < 2:
        return present[0] if present else ","
    if '"' in sample:
        # The pieces may start inside a quote, so count what stands between quotes.
        between = {each: sample.count(f'"{each}"') for each in present}
        if max(between.values()) > 5:
            return max(between, key=between.__getitem__)
    scores: dict[str, float] = {each: len(_NUMERIC_CELL[each].findall(sample)) for each in present}
    if "," in scores and "." not in sample and len(sample) > 20:
        # In "1100,5;0,55" commas seem to set two numbers apart as well.
        scores[","] *= 0.6 if any(scores[each] > 1 for each in present if each != ",") else 1
    return max(present, key=scores.__getitem__)
