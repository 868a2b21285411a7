"""Reads a Parquet file, or a folder of them as Spark writes, by pandas or polars."""

import json
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl

from ..core.types import Pandas

UNNAMED_INDEX = re.compile(r"__index_level_\d+__")  # as pandas stores one


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq") or path.is_dir()


def row_count(path: Path) -> int:
    """Count the rows from the metadata, without reading them."""
    with suppress(ImportError):  # pyarrow opens some files that polars does not
        from pyarrow.dataset import dataset

        return int(dataset(path).count_rows())
    return int(_scan(path).select(pl.len()).collect().item())


def with_polars(path: Path) -> pl.DataFrame:
    return _scan(path).collect()


def _scan(path: Path) -> pl.LazyFrame:
    return pl.scan_parquet(_parts(path), glob=False, hive_partitioning=path.is_dir())


def _parts(path: Path) -> list[Path]:
    """List the files that hold the rows. Spark leaves others beside them, such as _SUCCESS."""
    if not path.is_dir():
        return [path]
    files = (file for file in sorted(path.rglob("*")) if file.is_file())
    return [f for f in files if not any(name[0] in "._" for name in f.relative_to(path).parts)]


def with_pandas(path: Path) -> Pandas:
    """Return what `pandas.read_parquet` gives, with days as dates that have `.dt`, as from CSV."""
    import pandas

    try:
        table: Pandas = pandas.read_parquet(path)
    except ImportError:  # it needs pyarrow or fastparquet, and featbench must not
        return _converted(with_polars(path), _index_columns(path))
    for label in table.columns:
        if table[label].dtype == object and pandas.api.types.infer_dtype(table[label]) == "date":
            table[label] = table[label].to_numpy(na_value=None).astype("M8[D]")
    return table


def pandas_metadata(path: Path) -> dict[str, str]:
    """Return what pandas noted in a file, such as its index, if this polars can read that."""
    if not hasattr(pl, "read_parquet_metadata"):
        return {}
    notes = pl.read_parquet_metadata(_parts(path)[0])
    return {key: note for key, note in notes.items() if key == "pandas"}


def _index_columns(path: Path) -> list[str]:
    """Name the columns that pandas would make the index."""
    names = _scan(path).collect_schema().names()
    noted = json.loads(pandas_metadata(path).get("pandas", "{}")).get("index_columns", [])
    return [name for name in names if name in noted or UNNAMED_INDEX.fullmatch(name)]


def _converted(table: pl.DataFrame, index: list[str]) -> Pandas:
    """Convert a polars frame to pandas, for which polars' own `to_pandas` needs pyarrow."""
    import pandas

    frame: Pandas = pandas.DataFrame({column.name: _pandas_values(column) for column in table})
    if index:
        names = [None if UNNAMED_INDEX.fullmatch(name) else name for name in index]
        frame = frame.set_index(index).rename_axis(names)
    return frame


def _pandas_values(column: pl.Series) -> object:
    import pandas

    dtype = column.dtype
    values = (column.cast(pl.Float64) if dtype.is_decimal() else column).to_numpy()
    if isinstance(dtype, pl.Enum):
        return pandas.Categorical(values, dtype.categories.to_list(), ordered=True)
    if isinstance(dtype, pl.Categorical):
        return pandas.Categorical(values)
    if isinstance(dtype, pl.Datetime) and dtype.time_zone:
        return pandas.DatetimeIndex(values, tz="UTC").tz_convert(dtype.time_zone)
    if dtype.is_nested():
        return column.to_list()
    if values.dtype.kind == "O":
        return np.where(column.is_null().to_numpy(), np.nan, values)
    return values
