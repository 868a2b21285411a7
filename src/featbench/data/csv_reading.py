"""Reads a CSV file, with any test file after it, by `pandas.read_csv` or `polars.read_csv`.

The files are typed together, so that 01 is not a level in one and the number 1 in the other.
"""

import io
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path

import numpy as np
import polars as pl

from ..core import frames
from ..core.errors import BadInput
from ..core.types import Frame, Pandas
from . import csv_cells
from .csv_cells import MISSING_MARKERS, Unclear
from .csv_layout import CsvLayout, is_compressed
from .file_errors import explaining


def with_pandas(
    files: Sequence[CsvLayout], text: Collection[str], target: str
) -> tuple[Pandas, list[int]]:
    """Return the rows of the files in one frame, and how many each file has.

    Columns are as pandas reads them, but for dates and numbers that it leaves as text. The target
    is always converted here: its digest identifies a table in a baseline, and so must not depend
    on how a release of pandas rounds.
    """
    import pandas

    first, labels = files[0], _shared_labels(files)
    parts = [_pandas_part(file, text, [target]) for file in files]
    # pandas types each file, and each stretch of a long one, on its own.
    if mixed := [label for label in labels if _is_partly_text([part[label] for part in parts])]:
        parts = [_pandas_part(file, text, [target, *mixed]) for file in files]
    table = pandas.concat([part[labels] for part in parts], ignore_index=True)
    for label in labels:
        if label not in text and pandas.api.types.infer_dtype(table[label]) == "string":
            with _explaining_column(label, files):
                table[label] = _from_pandas_text(table[label], first.decimal, label == target)
    if index := [label for label in first.index_labels if label in labels]:
        table = table.set_index(index).rename_axis([None] * len(index))
    return table, [len(part) for part in parts]


def _pandas_part(file: CsvLayout, text: Collection[str], untyped: Collection[str]) -> Pandas:
    """Read one file. Columns in `untyped` stay text, and those in `text` also keep `NA`."""
    import pandas

    markers = {label: [""] if label in text else [*MISSING_MARKERS] for label in file.labels}

    def read(source: Path | io.BytesIO) -> Pandas:
        with warnings.catch_warnings(action="ignore", category=pandas.errors.DtypeWarning):
            part: Pandas = pandas.read_csv(
                source,
                sep=file.separator,
                decimal=file.decimal,
                header=0,
                names=file.labels,
                dtype=dict.fromkeys([*text, *untyped], str),
                keep_default_na=not text,  # it cannot be turned off for some columns only
                na_values=markers if text else None,
                compression="gzip" if isinstance(source, Path) and is_compressed(source) else None,
            )
        return part

    with explaining(file.path):
        if not file.is_padded and not _has_empty_row(part := read(file.path), file.names):
            return part
        # Dropping the empty rows afterwards would leave whole numbers as floats.
        return read(io.BytesIO(file.tidied()))


def _is_partly_text(stretches: Sequence[Pandas]) -> bool:
    import pandas

    kinds = {pandas.api.types.infer_dtype(stretch) for stretch in stretches}
    are_numbers = kinds <= {"integer", "floating"}
    return bool(kinds & {"mixed", "mixed-integer"}) or (len(kinds) > 1 and not are_numbers)


def _from_pandas_text(column: Pandas, decimal: str, is_target: bool) -> object:
    """Return the column's values as numbers or dates if they are such, and else as they are."""
    import pandas

    cells = _filled(column)
    if (numbers := csv_cells.numbers(cells, decimal)) is not None:
        # Whole numbers that pandas left as text are too long for a float to hold.
        loses_digits = numbers.dtype.is_float() and cells.str.contains(r"^\d{19,}$").any()
        return column if loses_digits and not is_target else numbers.to_numpy()
    if (dates := csv_cells.iso_dates(cells)) is not None:
        # A column has one zone, so offsets that differ, as with summer time, can only become UTC.
        offsets = dates.str.extract(r"T.*([-+]\d+)$").drop_nulls().n_unique()
        with suppress(pandas.errors.OutOfBoundsDatetime):  # as `parse_dates` leaves them, too
            return pandas.to_datetime(dates.to_numpy(), utc=offsets > 1)
    return cells.to_numpy() if is_target else column  # a stray space never makes another class


def _filled(column: Pandas) -> pl.Series:
    return csv_cells.filled(
        pl.Series(column.to_numpy(object, na_value=None).tolist(), dtype=pl.String)
    )


def with_written_offsets(X: Pandas, paths: Sequence[Path]) -> Pandas:
    """Return X with Python's times, each at the offset that was written, where it has UTC's.

    Such a column has no `.dt`, and so suits only a caller that needs the local clock of every row.
    """
    import pandas

    names = [name for name in X.columns if str(getattr(X[name].dtype, "tz", None)) == "UTC"]
    if not names:
        return X
    parts = [_pandas_part(CsvLayout.of(path), (), names) for path in paths]
    local: Pandas = X.copy()
    for name in names:
        written = csv_cells.iso_dates(_filled(pandas.concat([part[name] for part in parts])))
        assert written is not None
        times = [time and datetime.fromisoformat(time) for time in written]
        local[name] = pandas.Series(times, X.index, object)
    return local


def with_polars(
    files: Sequence[CsvLayout], text: Collection[str], target: str
) -> tuple[pl.DataFrame, list[int]]:
    """Return the rows of the files in one frame, and how many each file has.

    polars reads the cells as text, as it would otherwise type a column by its first rows alone.
    """
    parts = [polars_cells(file) for file in files]
    table = pl.concat([part[_shared_labels(files)] for part in parts])
    for label in table.columns:
        if label not in text:
            with _explaining_column(label, files):
                cells = csv_cells.filled(table[label]) if label == target else table[label]
                table = table.with_columns(csv_cells.typed(cells, files[0].decimal))
    return table, [len(part) for part in parts]


def polars_cells(file: CsvLayout) -> pl.DataFrame:
    """Read one file's rows as text."""

    def read(source: Path | bytes, newline: str) -> pl.DataFrame:
        return pl.read_csv(
            source,
            separator=file.separator,
            new_columns=file.labels,
            infer_schema=False,
            eol_char=newline[-1],
            glob=False,
        )

    with explaining(file.path):
        if not file.is_padded and not _has_empty_row(
            part := read(file.path, file.newline), file.names
        ):
            return part
        return read(file.tidied(), "\n")


def _shared_labels(files: Sequence[CsvLayout]) -> list[str]:
    """Label the named columns, and any index that every file has. The rest are stray separators."""
    first = files[0]
    has_index = all(file.index_labels == first.index_labels for file in files)
    return [*(first.index_labels if has_index else ()), *first.names]


def _has_empty_row(part: Frame | Pandas, names: Sequence[str]) -> bool:
    """Tell whether some row has no value in any of these columns."""
    rows = np.arange(len(part))
    for name in names:  # each column leaves fewer rows to look at
        values = frames.plain(frames.take(part[name], rows))
        if values.dtype.kind == "O":
            rows = rows[[value is None or value.strip() in MISSING_MARKERS for value in values]]
        else:
            rows = rows[frames.is_missing(values)]
        if not len(rows):
            return False
    return True


@contextmanager
def _explaining_column(label: str, files: Sequence[CsvLayout]) -> Iterator[None]:
    """Say where an unclear column is. An index is no input, so it may stay as text instead."""
    try:
        yield
    except Unclear as unclear:
        if label not in files[0].names:
            return
        lines = ((file, file.line_with(label, unclear.cell)) for file in files if unclear.cell)
        file, line = next(((file, line) for file, line in lines if line), (files[0], None))
        cause = str(unclear).format(line=f"line {line:,}" if line else "a cell")
        raise BadInput(
            f"{file.path.name}: column {label!r} {cause}, or keep the column as text with "
            f"text = [{label!r}] (suggest: --text)"
        ) from None
