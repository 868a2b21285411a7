"""Writes the user's table with its new columns, as CSV or Parquet."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import IO

import polars as pl

from ..core import frames
from ..core.types import Array
from . import reading
from .tables import Table

# Text that a spreadsheet would run. A sign that only digits follow is a number, and is safe.
SPREADSHEET_FORMULA = r"^([=@\t\r]|[+-].*[A-Za-z(])"
# Digits that reading them as a number would change, such as a postcode or a card number.
IDENTIFIER = r"^[0+]\d|^\d{16}"


def widened(table: Table, added: Mapping[str, Array]) -> pl.DataFrame:
    """Return all of the table's columns, even those that no model got, and then the added ones."""
    whole = _from_files(table) if table.files else _from_loaded_rows(table)
    return whole.with_columns(pl.Series(name, values) for name, values in added.items())


def write(table: pl.DataFrame, file: IO[bytes], path: Path) -> None:
    """Write the table to an open file, in the format that the suffix of `path` stands for."""
    if reading.is_parquet(path):
        table.write_parquet(file)
    else:
        _with_formulas_escaped(table).write_csv(file)


def _from_files(table: Table) -> pl.DataFrame:
    """Read the table's files again, keeping identifiers such as 007 as they were written."""
    whole, _ = reading.joined(table.files, table.text)
    if reading.is_parquet(table.files[0]):
        return whole
    numeric = [name for name, dtype in whole.schema.items() if dtype.is_numeric()]
    as_written, _ = reading.joined(table.files, [*table.text, *numeric])
    return whole.with_columns(
        column for column in as_written[numeric] if column.str.contains(IDENTIFIER).any()
    )


def _from_loaded_rows(table: Table) -> pl.DataFrame:
    """Join the inputs and the target of a table that the user's function made."""
    rows = table.rows()
    columns = frames.columns(rows.X) | {table.target or "target": rows.y}
    # polars infers a type from a list of objects, but not from an array of them.
    return pl.DataFrame(
        {
            name: values.tolist() if values.dtype.kind == "O" else values
            for name, values in columns.items()
        }
    )


def _with_formulas_escaped(table: pl.DataFrame) -> pl.DataFrame:
    """Put an apostrophe before each cell and name that a spreadsheet would run as a formula."""
    text_types = (pl.String, pl.Categorical, pl.Enum)
    texts = [name for name, dtype in table.schema.items() if dtype in text_types]
    escaped = table.with_columns(
        table[name].cast(pl.String).str.replace(SPREADSHEET_FORMULA, "'${1}") for name in texts
    )
    return escaped.rename(lambda name: re.sub(SPREADSHEET_FORMULA, r"'\1", name))
