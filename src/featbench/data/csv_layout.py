"""How a CSV file is laid out: its separator, its decimal mark, its column names and its records."""

import csv
import gzip
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, tee
from pathlib import Path
from typing import IO, NamedTuple, cast

from ..core.errors import BadInput
from .csv_cells import DECIMAL_COMMA, DECIMAL_POINT, MISSING_MARKERS
from .file_errors import MORE_CELLS

SEPARATORS = "\t;|,"  # the comma is last, as names and numbers hold it most often
HEAD_BYTES, HEAD_ROWS = 2**22, 1_000  # the layout is told from no more than this
GZIP_SIGNATURE = b"\x1f\x8b"
ARCHIVE_SIGNATURES = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # of .xlsx or .zip, and of .xls
UNNAMED = " "  # starts the label of a column with no name, as no stripped name can

csv.field_size_limit(2**31 - 1)  # the default refuses a cell that holds a long document


class Record(NamedTuple):
    """One row of a file, as its cells and as it was written, without its line ending."""

    cells: list[str]
    written: str
    line: int


@dataclass(frozen=True)
class CsvLayout:
    """What must be known of a CSV file to read it."""

    path: Path
    separator: str
    header: tuple[str, ...]
    decimal_marks: frozenset[str]  # those that the first rows surely use
    newline: str
    has_byte_order_mark: bool

    @classmethod
    def of(cls, path: Path) -> "CsvLayout":
        """Tell the layout from the start of the file."""
        text = _head(path)
        lines = text.removeprefix("\ufeff")
        separator = max(SEPARATORS, key=lambda mark: _rows_that_fit(lines, mark))
        header, *rows = _first_rows(lines, separator) or [[]]
        _require_names(path, header, rows)
        cells = {cell.strip() for row in rows for cell in row}
        marks = {",": re.compile(DECIMAL_COMMA), ".": re.compile(DECIMAL_POINT)}
        used = frozenset(mark for mark, sure in marks.items() if any(map(sure.match, cells)))
        newline = re.search(r"\r\n?|\n", lines)
        return cls(
            path, separator, tuple(header), used, newline[0] if newline else "\n", text != lines
        )

    @cached_property
    def labels(self) -> list[str]:
        """A distinct label for each column, which is its name if it has one."""
        return [name.strip() or f"{UNNAMED}{at}" for at, name in enumerate(self.header)]

    @property
    def names(self) -> list[str]:
        return [name.strip() for name in self.header if name.strip()]

    @property
    def index_labels(self) -> list[str]:
        """The unnamed columns at the start, which is how pandas and R write an index."""
        return self.labels[: self.labels.index(self.names[0])]

    @property
    def decimal(self) -> str:
        """The decimal mark. Semicolons imply a comma, unless the numbers show otherwise."""
        implied = self.separator == ";" and not self.decimal_marks
        return "," if implied or (self.separator != "," and "," in self.decimal_marks) else "."

    @property
    def is_padded(self) -> bool:
        """Whether spaces surround the separators, as the first line shows."""
        return 2 * sum(name != name.strip() for name in self.header) >= len(self.header)

    def records(self) -> Iterator[Record]:
        """Yield the first line's record and then every other, even those that are empty."""
        with io.TextIOWrapper(opened(self.path), "utf-8-sig", newline="") as file:
            lines, copies = tee(file)
            reader, lines_read = csv.reader(lines, delimiter=self.separator), 0
            for cells in reader:
                written = "".join(islice(copies, reader.line_num - lines_read))
                yield Record(cells, written.rstrip("\r\n"), lines_read + 1)
                lines_read = reader.line_num

    def body(self) -> Iterator[Record]:
        """Yield the records below the first line."""
        return islice(self.records(), 1, None)

    def row_count(self, most: int) -> int:
        """Count the records below the first line that are not blank lines, up to `most`."""
        with io.TextIOWrapper(opened(self.path), "utf-8-sig", newline="") as file:
            rows = filter(None, csv.reader(file, delimiter=self.separator))
            return sum(1 for _ in islice(rows, 1, most + 1))

    def is_empty(self, record: Record) -> bool:
        """Tell whether a record has no value in any named column, and so is no row of the table."""
        pairs = zip(self.header, record.cells, strict=False)
        return all(cell.strip() in MISSING_MARKERS for name, cell in pairs if name.strip())

    def tidied(self) -> bytes:
        """Return the file's content without empty records or padding."""
        content = io.StringIO()
        writer = csv.writer(content, delimiter=self.separator)
        writer.writerow(self.header)
        rows = (record.cells for record in self.body() if not self.is_empty(record))
        writer.writerows((map(str.strip, row) for row in rows) if self.is_padded else rows)
        return content.getvalue().encode()

    def line_with(self, label: str, cell: str) -> int | None:
        """Return the number of the first line that has this cell in this column."""
        at = self.labels.index(label)
        found = (r for r in self.body() if at < len(r.cells) and r.cells[at].strip() == cell)
        return next((record.line for record in found), None)


def is_compressed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(GZIP_SIGNATURE)) == GZIP_SIGNATURE


def opened(path: Path) -> IO[bytes]:
    """Open a file's content, which gzip may have compressed."""
    return cast(IO[bytes], gzip.open(path)) if is_compressed(path) else path.open("rb")


def _head(path: Path) -> str:
    """Return the file's first lines."""
    with opened(path) as file:
        head = file.read(HEAD_BYTES)
    if head.startswith(ARCHIVE_SIGNATURES):
        raise BadInput(
            f"{path.name}: is an Excel workbook or a zip archive; save the table as CSV UTF-8"
        )
    if b"\0" in head[:100]:  # UTF-16 without its mark, which would decode as UTF-8
        raise UnicodeError
    if len(head) == HEAD_BYTES:
        head = head[: max(head.rfind(b"\n"), head.rfind(b"\r"), 0)]
    return head.decode()


def _first_rows(lines: str, separator: str) -> list[list[str]]:
    return list(islice(csv.reader(io.StringIO(lines, newline=""), delimiter=separator), HEAD_ROWS))


def _rows_that_fit(lines: str, separator: str) -> int:
    """Count the rows that this separator divides as it does the first, into at least two cells."""
    widths = [len(row) for row in _first_rows(lines, separator)]
    return widths.count(widths[0]) if widths and widths[0] > 1 else 0


def _require_names(path: Path, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Refuse a first line that does not give each column a name of its own."""
    names = [name.strip() for name in header if name.strip()]
    if len(names) < 2:
        raise BadInput(f"{path.name}: the first line should name the columns; remove any title")
    if any(len(row) > len(header) for row in rows):  # pandas would shift cells into an index
        raise BadInput(f"{path.name}: {MORE_CELLS}")
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise BadInput(f"{path.name}: two columns are named {twice!r}; rename one")
