"""Results as a CSV file."""

import csv
from collections.abc import Sequence

from nird import COLUMNS, DataError, FileOutput, Output, Result, csv_lines, hookimpl


class CsvOutput(FileOutput):
    """Appends rows to a CSV file that opens in Excel. {date} in the path starts a file each day."""

    name = "csv"

    def header(self) -> bytes:
        """The names of all the columns."""
        # Without the byte order mark, Excel takes UTF-8 for the local code page.
        return (",".join(COLUMNS) + "\n").encode("utf-8-sig")

    def lines(self, results: Sequence[Result], first_line: bytes) -> list[str]:
        """A row for each result, in the columns of the file's own header, which a user may have cut down."""
        header = first_line.decode("utf-8-sig", "replace")
        columns = next(csv.reader(header.splitlines()), [])
        for name in columns:
            if name not in COLUMNS:
                raise DataError(f'its header has "{name[:40]}", which is not a column of results')
        if "result_id" not in columns:
            raise DataError("its header lacks result_id, without which rows could be lost or repeated")
        return csv_lines(results, columns)


@hookimpl
def nird_outputs() -> list[type[Output]]:
    """Register the output `csv`."""
    return [CsvOutput]
