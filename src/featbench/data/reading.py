"""Reads a table's files into the frame that its models get: pandas', or else polars'.

An error gives a line and a column, and never quotes a cell.
"""

from collections.abc import Collection, Sequence
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path
from typing import cast

import polars as pl

from ..core import frames
from ..core.dates import date_columns
from ..core.errors import BadInput, require_known
from ..core.model import MAX_ROWS
from ..core.types import Frame, Pandas
from . import csv_reading, parquet
from .checks import ends_with_total
from .csv_layout import UNNAMED, CsvLayout, opened
from .file_errors import explaining

MAX_BYTES = 16 * 2**30
BLOCK_BYTES = 2**20


def read(paths: Sequence[Path], text: Collection[str] = (), target: str = "") -> tuple[Frame, int]:
    """Read a file, and append the rows of its test file if there is one.

    `text` names the CSV columns to keep as they are written. Returns the table and the position of
    the first test row, which is 0 without a test file.
    """
    if not any(map(parquet.is_parquet, paths)):
        table, counts = _read_csv(paths, text, target)
    else:
        parts = [_read_alone(path, text, target) for path in paths]
        _require_same_columns(paths, [frames.labels(part) for part in parts], text)
        table, counts = _stacked(parts), [len(part) for part in parts]
    return table, counts[0] if len(paths) > 1 else 0


def _read_alone(path: Path, text: Collection[str], target: str) -> Frame:
    if not parquet.is_parquet(path):
        return _read_csv([path], text, target)[0]
    with explaining(path):
        files = path.rglob("*") if path.is_dir() else [path]
        _require_size(path, sum(file.stat().st_size for file in files))
        _require_row_count(path, parquet.row_count(path))
        if find_spec("pandas"):
            return cast(Frame, parquet.with_pandas(path))
        table = parquet.with_polars(path)
    return _without_index(table, [*filter(parquet.UNNAMED_INDEX.fullmatch, table.columns)])


def _read_csv(paths: Sequence[Path], text: Collection[str], target: str) -> tuple[Frame, list[int]]:
    """Return the rows of the files in one frame, and how many each file has."""
    files = [_checked_layout(path) for path in paths]
    _require_same_columns(paths, [file.names for file in files], text)
    if find_spec("pandas"):
        table, counts = cast(tuple[Frame, list[int]], csv_reading.with_pandas(files, text, target))
    else:
        whole, counts = csv_reading.with_polars(files, text, target)
        table = _without_index(whole, [c for c in whole.columns if c.startswith(UNNAMED)])
    for path, count, end in zip(paths, counts, accumulate(counts), strict=True):
        if ends_with_total(table, range(end - count, end)):
            raise BadInput(f"{path.name}: its last row is the total of those above it; remove it")
    return table, counts


def _checked_layout(path: Path) -> CsvLayout:
    """Return a CSV file's layout, having measured the file far faster than it could be parsed."""
    with explaining(path):
        _require_size(path, path.stat().st_size)
        layout, size, lines = CsvLayout.of(path), 0, 0
        with opened(path) as file:
            while lines <= MAX_ROWS and (block := file.read(BLOCK_BYTES)):
                size, lines = size + len(block), lines + block.count(layout.newline[-1].encode())
                _require_size(path, size)
        if lines > MAX_ROWS:  # though a line may be blank, or a part of one cell
            _require_row_count(path, layout.row_count(most=MAX_ROWS + 1))
    return layout


def _require_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise BadInput(f"{path.name}: is larger than the limit of {MAX_BYTES // 2**30} GB")


def _require_row_count(path: Path, count: int) -> None:
    if count > MAX_ROWS:
        raise BadInput(f"{path.name}: has more than the limit of {MAX_ROWS:,} rows")


def _require_same_columns(
    paths: Sequence[Path], names: Sequence[Collection[str]], text: Collection[str]
) -> None:
    require_known("column", text, names[0])
    if differing := set(names[0]) ^ set(names[-1]):
        raise BadInput(f"only one of {paths[0].name} and {paths[1].name} has {min(differing)!r}")


def _without_index(table: pl.DataFrame, index: Sequence[str]) -> pl.DataFrame:
    """Drop an unnamed index, which polars has no place for. Dates stay, to order the rows by."""
    if dates := index and date_columns(table[index]):
        table = table.rename({dates[0]: frames.index_name(table.columns)})
    return table.drop(index, strict=False)


def _stacked(parts: Sequence[Frame]) -> Frame:
    """Put the rows of a test file under those of the table."""
    first, last = parts[0], parts[-1]
    if first is last:
        return first
    if frames.is_polars(first):
        return pl.concat([first, last[first.columns]], how="vertical_relaxed")
    return cast(Frame, _stacked_pandas(cast(Pandas, first), cast(Pandas, last)))


def _stacked_pandas(train: Pandas, test: Pandas) -> Pandas:
    import pandas

    # pandas would make text of categories that differ. Those of the training rows keep their codes.
    for label in train.select_dtypes("category"):
        known = train[label].cat.categories
        new = pandas.Index(test[label].dropna().unique().tolist()).difference(known)
        train[label] = train[label].cat.add_categories(new)
        test[label] = pandas.Categorical(test[label].astype(object), dtype=train[label].dtype)
    renumber = any(frames.has_row_numbers(part) for part in (train, test))
    stacked: Pandas = pandas.concat([train, test[train.columns]], ignore_index=renumber)
    return stacked
