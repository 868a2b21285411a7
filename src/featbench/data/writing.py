"""Writes the user's table with new columns beside it. The user's own cells are never rewritten."""

import csv
import io
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO
from zoneinfo import available_timezones

import numpy as np
import polars as pl

from ..core import frames
from ..core.errors import BadInput
from ..core.types import Array, Vector
from . import csv_cells, parquet
from .csv_layout import UNNAMED, CsvLayout, Record
from .csv_reading import polars_cells
from .file_errors import explaining
from .tables import Table

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet would run a name that starts so
# What a type would lose: a postcode's zeros, a card number's digits, or a time's offset.
KEPT_AS_TEXT = r"^[0+]\d+$|^\d{16,}$|^\d+E\d+$|:\d\d(\.\d+)? ?[-+]\d\d"


def write_widened(table: Table, added: Mapping[str, Array], file: IO[bytes], path: Path) -> None:
    """Write all of the table's columns, even those that no model got, and then the added ones.

    `file` is open, and the suffix of `path` says which format it gets.
    """
    formats = {parquet.is_parquet(source) for source in table.files}
    to_parquet = parquet.is_parquet(path)
    if formats == {False} and not to_parquet:
        _csv_to_csv([CsvLayout.of(source) for source in table.files], added, file)
    elif formats == {True} and find_spec("pyarrow") and (to_parquet or find_spec("pandas")):
        _copy_with_pyarrow(table.files, added, file, to_parquet)
    elif to_parquet:
        # pandas finds its index and its types in its own note, which new columns leave true.
        note = parquet.pandas_metadata(table.files[0]) if formats == {True} else {}
        options = {"metadata": note} if note else {}
        own = _as_polars(table)
        _beside(own, _named(added, own.columns)).write_parquet(file, **options)  # type: ignore[arg-type]
    else:
        own = pl.DataFrame([_printable(column) for column in _as_polars(table)])
        _beside(own, _named(added, own.columns, escaped=True)).write_csv(file)


def _named(
    added: Mapping[str, Array], taken: Collection[str], escaped: bool = False
) -> dict[str, Array]:
    """Name the new columns so that none replaces one of the user's, or runs in a spreadsheet."""
    named: dict[str, Array] = {}
    for name, values in added.items():
        if escaped and name.startswith(FORMULA_STARTS):
            name = f"'{name}"
        named[_unused(name, [*taken, *named])] = values
    return named


def _unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name


def _beside(own: pl.DataFrame, added: Mapping[str, Array]) -> pl.DataFrame:
    return own.with_columns(pl.Series(name, values) for name, values in added.items())


def _csv_to_csv(sources: Sequence[CsvLayout], added: Mapping[str, Array], file: IO[bytes]) -> None:
    """Copy each line as it was written, and append its new cells."""
    first = sources[0]
    added = _named(added, first.names, escaped=True)
    decimal = first.decimal if first.decimal in first.decimal_marks else "."
    new_rows = zip(*added.values(), strict=True)

    def write(own: str, new: Sequence[str]) -> None:
        cells = [own, _joined(new, first.separator)] if new else [own]
        file.write((first.separator.join(cells) + first.newline).encode())

    write("\ufeff" * first.has_byte_order_mark + next(first.records()).written, list(added))
    for source in sources:
        for record in source.body():
            if not record.cells:
                write("", [])
            elif source.is_empty(record) or not added:
                write(_in_layout(record, source, first), [""] * len(added))
            else:
                new = [str(value).replace(".", decimal) for value in next(new_rows)]
                write(_in_layout(record, source, first), new)


def _in_layout(record: Record, source: CsvLayout, layout: CsvLayout) -> str:
    """Write a record with the columns and the separator of `layout`, which a test file may lack."""
    if (source.labels, source.separator) == (layout.labels, layout.separator):
        return record.written + layout.separator * (len(layout.header) - len(record.cells))
    cells = dict(zip(source.labels, record.cells, strict=False))
    return _joined([cells.get(label, "") for label in layout.labels], layout.separator)


def _joined(cells: Sequence[str], separator: str) -> str:
    """Join cells, with quotes where they need them."""
    line = io.StringIO()
    csv.writer(line, delimiter=separator).writerow([*cells, ""])  # a lone blank would get quotes
    return line.getvalue().removesuffix(f"{separator}\r\n")


def _copy_with_pyarrow(
    sources: Sequence[Path], added: Mapping[str, Array], file: IO[bytes], to_parquet: bool
) -> None:
    """Copy Parquet files with pyarrow, which knows pandas' own types, such as periods."""
    import pyarrow
    from pyarrow.parquet import read_table, write_table

    whole, *tests = map(read_table, sources)
    try:
        if tests:
            whole = pyarrow.concat_tables([whole, *tests], promote_options="permissive")
    except pyarrow.ArrowException:
        raise BadInput(f"{sources[-1].name}: its columns have other types than the table") from None
    for name, values in _named(added, whole.column_names, escaped=not to_parquet).items():
        whole = whole.append_column(name, pyarrow.array(values))
    if to_parquet:
        write_table(whole, file)
    else:
        frame = whole.to_pandas(integer_object_nulls=True)  # a gap must not turn 1 into 1.0
        frame.to_csv(file, index=not frames.has_row_numbers(frame))


def _as_polars(table: Table) -> pl.DataFrame:
    """Return the table's rows with every column, for a format other than the one they came in."""
    if not table.files:
        return _from_loaded_rows(table)
    if not any(map(parquet.is_parquet, table.files)):
        return _from_csv(table.files, table.text)
    parts = []
    for source in table.files:
        with explaining(source):
            is_parquet = parquet.is_parquet(source)
            parts.append(
                parquet.with_polars(source) if is_parquet else _from_csv([source], table.text)
            )
    return pl.concat(parts, how="diagonal_relaxed")


def _from_csv(paths: Sequence[Path], text: Collection[str]) -> pl.DataFrame:
    """Give the files' columns types, but for those whose values a type would change."""
    sources = [CsvLayout.of(path) for path in paths]
    whole = pl.concat([polars_cells(source) for source in sources], how="diagonal")
    for cells in whole:
        if cells.name not in text and not _type_would_change(cells):
            with suppress(csv_cells.Unclear):
                whole = whole.with_columns(csv_cells.typed(cells, sources[0].decimal))
    unnamed = [label for label in whole.columns if label.startswith(UNNAMED)]
    for label in unnamed:  # as pandas calls them
        whole = whole.rename({label: _unused(f"Unnamed:{label}", whole.columns)})
    return whole


def _type_would_change(cells: pl.Series) -> bool:
    # The last zero of 3.10 means something beside 3.9, and is only padding beside 3.95.
    decimals = cells.str.extract(r"^\d+\.(\d+)$").drop_nulls()
    are_versions = decimals.str.len_chars().n_unique() > 1 and decimals.str.contains(".0$").any()
    return are_versions or cells.str.contains(KEPT_AS_TEXT).any()


def _from_loaded_rows(table: Table) -> pl.DataFrame:
    """Join the inputs and the target of a table that the user's function made."""
    rows = table.rows()
    columns = frames.with_index(rows.X) | {table.target or "target": rows.y}
    return pl.DataFrame([_polars_column(name, values) for name, values in columns.items()])


def _polars_column(name: str, values: Vector) -> pl.Series:
    if isinstance(values, pl.Series):
        return values.alias(name)
    if frames.is_pandas(values) and (zone := getattr(values.dtype, "tz", None)):
        if str(zone) in available_timezones():
            return pl.Series(name, frames.plain(values)).dt.convert_time_zone(str(zone))
        values = values.astype("string")  # polars has no type for a bare offset
    if frames.is_pandas(values) and not isinstance(values.dtype, np.dtype):  # such as Int64
        values = values.astype(object)
    array = np.asarray(values)
    if array.dtype.kind in "biuf":
        return pl.Series(name, array, nan_to_null=True)
    if array.dtype.kind in "mM":  # polars has no unit of seconds
        return pl.Series(
            name, array.astype(np.promote_types(array.dtype, f"{array.dtype.kind}8[ms]"))
        )
    # polars infers a type from a list of objects, but not from an array of them.
    objects = np.where(frames.is_missing(array), np.array(None), array)
    return pl.Series(name, objects.tolist(), strict=False)


def _printable(column: pl.Series) -> pl.Series:
    """Write as text what CSV has no form for, such as lists and durations."""
    if column.dtype.is_numeric() or column.dtype in (pl.String, pl.Date, pl.Datetime, pl.Boolean):
        return column
    cells = [None if value is None else str(value) for value in column.to_list()]
    return pl.Series(column.name, cells, pl.String)
