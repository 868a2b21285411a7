"""A table with its new columns, as CSV or Parquet."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

import polars as pl

from ..core import frames
from . import reading
from .tables import Table

# What a spreadsheet would run. A sign that only digits follow is a number.
FORMULA = r"^([=@\t\r]|[+-].*[A-Za-z(])"
CODE = r"^[0+]\d|^\d{16}"  # digits that reading them as a number would change


def widened(table: Table, added: Mapping[str, Any]) -> pl.DataFrame:
    """All of the table's columns, even those that the model was not given."""
    if table.files:
        whole = reading.joined(table.files, table.text)[0]
        if not reading.is_parquet(table.files[0]):
            numbers = [name for name, kind in whole.schema.items() if kind.is_numeric()]
            typed = reading.joined(table.files, [*table.text, *numbers])[0][numbers]
            whole = whole.with_columns(
                column for column in typed if column.str.contains(CODE).any()
            )
    else:
        rows = table.rows()
        own = {name: frames.plain(rows.X[at]) for name, at in frames.labels(rows.X).items()}
        own[table.target or "target"] = rows.y
        whole = pl.DataFrame({n: v.tolist() if v.dtype.kind == "O" else v for n, v in own.items()})
    return whole.with_columns(pl.Series(name, values) for name, values in added.items())


def write(table: pl.DataFrame, file: IO[bytes], path: Path) -> None:
    if reading.is_parquet(path):
        table.write_parquet(file)
        return
    texts = [
        name for name, kind in table.schema.items() if kind in (pl.String, pl.Categorical, pl.Enum)
    ]
    table = table.with_columns(
        table[n].cast(pl.String).str.replace(FORMULA, "'${1}") for n in texts
    )
    table.rename(lambda name: re.sub(FORMULA, r"'\1", name)).write_csv(file)
