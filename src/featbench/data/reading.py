"""Reads CSV and Parquet files. An error gives a line and a column, and never quotes a cell."""

from collections.abc import Collection, Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import polars as pl

from ..core.errors import BadInput, Unavailable, require_known
from ..core.model import MAX_ROWS
from ..core.types import Frame

MAX_BYTES = 16 * 2**30
SEPARATORS = ",;\t|"
MISSING_MARKERS = ["", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "#N/A", "<NA>"]
# A number, perhaps with separators, a currency or a percent sign.
NUMBER_LIKE = r"^[-+−($€£ ]*\d[\d.,'\s]*[)%$€£ ]*$"
DECIMAL_COMMA = r"^[-+]?\d+(,\d+)?([eE][-+]?\d+)?$"
# 1,234 could be a decimal or a whole number, whereas 0,234 and 1,23 can only be decimals.
MAYBE_THOUSANDS = r"^[-+]?([1-9]\d{0,2},\d{3}|\d+)$"
DATE_LIKE = r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[A-Za-z]{3})[-/. ]\d\d(\d\d)?)([T ]|$)"
DATE_FORMATS = "%Y-%m-%d", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y"
TIME_FORMATS = "", " %H:%M", " %H:%M:%S%.f", " %H:%M:%S%.f%#z", " %I:%M %p", " %I:%M:%S %p"
# If this share of a column looks like numbers or dates, the rest are errors and not text.
LEAST_SHARE_ALIKE = 0.9


def read(path: Path, text: Collection[str] = ()) -> pl.DataFrame:
    """Read a CSV or Parquet file. `text` names the CSV columns to keep as they are written."""
    try:
        if not path.is_file():
            raise Unavailable(f"{path.name}: there is no such file; check the path")
        if path.stat().st_size > MAX_BYTES:
            raise BadInput(f"{path.name}: is larger than the limit of {MAX_BYTES // 2**30} GB")
        table = (
            pl.read_parquet(path, n_rows=MAX_ROWS + 1, glob=False)
            if is_parquet(path)
            else _read_csv(path, text)
        )
    except OSError as error:
        raise Unavailable(f"{path.name}: cannot read: {error.strerror}") from None
    except pl.exceptions.PolarsError as error:
        raise BadInput(f"{path.name}: {_explain_polars_error(str(error))}") from None
    if table.height > MAX_ROWS:
        raise BadInput(f"{path.name}: has more than the limit of {MAX_ROWS:,} rows")
    require_known("column", text, table.columns)
    return table


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq")


def joined(paths: Sequence[Path], text: Collection[str]) -> tuple[pl.DataFrame, int]:
    """Read a file, and append the rows of its test file if there is one.

    Returns the table and the position of the first test row, which is 0 without a test file.
    """
    table, *others = (read(path, text) for path in paths)
    if not others:
        return table, 0
    if differing := set(table.columns) ^ set(others[0].columns):
        raise BadInput(f"only one of {paths[0].name} and {paths[1].name} has {min(differing)!r}")
    return pl.concat([table, others[0][table.columns]], how="vertical_relaxed"), table.height


def _explain_polars_error(message: str) -> str:
    """Put polars' message in our own words, since the original may quote a cell."""
    if "utf" in message.lower():
        return "is not UTF-8 text; save it as CSV UTF-8"
    if "more fields" in message:
        return "a row has more cells than the first line; that line should name every column"
    if "empty" in message:
        return "is empty"
    return "cannot be read as CSV or Parquet; look for a stray quote, or save it again"


def _read_csv(path: Path, text: Collection[str]) -> pl.DataFrame:
    """Guess the separator from the first line, read every cell as text, and then infer types."""
    with path.open("rb") as file:
        first = file.readline(2**20)
    if b"\0" in first or first[:2] == b"PK":  # UTF-16, or a zip file such as .xlsx
        raise BadInput(f"{path.name}: is not UTF-8 text; save it as CSV UTF-8")
    separator = max(SEPARATORS, key=lambda mark: first.count(mark.encode()))
    lines = pl.read_csv(
        path,
        separator=separator,
        has_header=False,
        infer_schema=False,
        n_rows=MAX_ROWS + 2,
        eol_char="\r" if b"\r" in first.rstrip() and not first.endswith(b"\r\n") else "\n",
        glob=False,
    )
    names = [(name or "").strip() for name in lines.row(0)]
    if sum(map(bool, names)) < 2:
        raise BadInput(f"{path.name}: the first line should name the columns; remove any title")
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise BadInput(f"{path.name}: two columns are named {twice[0]!r}; rename one")
    columns = []
    for name, label in zip(names, lines.columns, strict=True):
        cells = lines.drop_in_place(label)[1:].str.strip_chars().alias(name)
        cells = cells.set(cells == "", None)
        # A column with no name is row numbers, as pandas and R write them, or a stray separator.
        if name:
            columns.append(cells if name in text else _infer_type(cells, path.name, separator))
    table = pl.DataFrame(columns)
    return table.filter(~pl.all_horizontal(pl.all().is_null()))


def _infer_type(cells: pl.Series, file: str, separator: str) -> pl.Series:
    """Convert a column of text to numbers, truth values or dates, if all its cells are such.

    A column that only nearly converts is refused, as a model would silently take it for text.
    """
    filled = cells.set(cells.is_in(MISSING_MARKERS), None)
    for kind in (pl.Int64, pl.Float64):
        if (numbers := filled.cast(kind, strict=False)).null_count() == filled.null_count():
            return numbers
    known = filled.drop_nulls()
    where = f"{file}: column {cells.name!r}"
    advice = f"or keep the column as text with text = [{cells.name!r}] (suggest: --text)"
    if known.str.to_lowercase().is_in(["true", "false"]).all():
        return filled.str.to_lowercase() == "true"
    if known.str.contains(DECIMAL_COMMA).all():
        if separator != ";" and known.str.contains(MAYBE_THOUSANDS).all():
            raise BadInput(
                f"{where}: its commas may mark decimals or thousands; write plain numbers"
            )
        return filled.str.replace(",", ".", literal=True).cast(pl.Float64)
    if known.str.contains(DATE_LIKE).sum() >= LEAST_SHARE_ALIKE * len(known):
        return _parse_dates(filled, where, advice)
    if known.str.contains(NUMBER_LIKE).sum() >= LEAST_SHARE_ALIKE * len(known):
        # Lines count from 1, and the first holds the names.
        line = (numbers.is_null() & filled.is_not_null()).arg_true()[0] + 2
        raise BadInput(
            f"{where} holds numbers, but line {line:,} is not a plain one; write it without units "
            f"or separators, leave it empty if it is missing, {advice}"
        )
    return cells


def _parse_dates(cells: pl.Series, where: str, advice: str) -> pl.Series:
    """Parse a column with the one date format that fits every cell, or refuse it.

    `where` and `advice` are the start and the end of the error message.
    """
    # With dashes between the parts and a space before the time, few formats need trying.
    uniform = cells.str.replace(r"^(\w+)[-/. ](\w+)[-/. ](\d+)T?\s*", "${1}-${2}-${3} ")
    uniform = uniform.str.strip_chars()
    readings = []
    if uniform.drop_nulls().str.contains(r"^\d{4}-|^\w+-\w+-\d{4}").all():
        for day in DATE_FORMATS:
            times = [
                uniform.str.to_datetime(day + clock, time_unit="us", strict=False)
                for clock in TIME_FORMATS
            ]
            reading = pl.select(
                pl.coalesce([t.dt.replace_time_zone(None) for t in times])
            ).to_series()
            if reading.null_count() == cells.null_count() and reading.dt.year().min() > 999:  # type: ignore[operator]
                readings.append(reading.alias(cells.name))
                if day == DATE_FORMATS[0]:  # year first has only one reading
                    break
    if not readings or not readings[0].equals(readings[-1]):
        cause = "may be day first or month first" if readings else "cannot all be read"
        raise BadInput(f"{where}: its dates {cause}; write them like 2024-01-31, {advice}")
    return readings[0]


def for_models(table: pl.DataFrame) -> Frame:
    """Convert the table to pandas, as most models expect, unless pandas is not installed."""
    table = table.with_columns(pl.col(pl.Decimal).cast(pl.Float64))
    if not find_spec("pandas"):
        return table
    import pandas

    def converted(column: pl.Series) -> object:
        values = column.to_numpy()
        if values.dtype.kind == "O":
            values = np.where(column.is_null().to_numpy(), np.nan, values)
        is_categorical = isinstance(column.dtype, pl.Categorical | pl.Enum)
        return pandas.Categorical(values) if is_categorical else values

    # polars' own to_pandas would need pyarrow.
    frame: Frame = pandas.DataFrame({column.name: converted(column) for column in table})
    return frame
