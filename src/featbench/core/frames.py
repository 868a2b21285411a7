"""One set of functions for arrays, pandas and polars frames, sparse matrices and lists of texts.

A model gets its inputs in the type that the user gave. featbench's own calculations work on
*plain* columns: numpy arrays of floats, times or text, as `plain` makes them.

Exported features carry a copy of the source of `labels`, `plain`, `with_columns`, `as_floats`,
`as_times`, `as_text` and whatever those call. Such functions may use only the names that the
opening of `search/formulas/export.py` defines, except in annotations.
"""

from __future__ import annotations

import datetime
import decimal
import hashlib
from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from .errors import BadInput
from .types import (
    Array,
    Columns,
    Floats,
    Frame,
    Inputs,
    Integers,
    Mask,
    Pandas,
    SparseMatrix,
    Vector,
)

if TYPE_CHECKING:
    import polars
    from typing_extensions import TypeIs

NUMBERS = (int, float, np.number, np.bool_, decimal.Decimal)
ROWS_TO_TELL_TYPE = 50  # `is_numeric` converts no more of a frame than this

RowsT = TypeVar("RowsT", bound=Inputs | Vector)


def is_frame(X: object) -> TypeIs[Frame]:
    """Tell whether X is a pandas or polars DataFrame, without importing either library."""
    return hasattr(X, "columns") and hasattr(X, "dtypes")


def is_pandas(X: object) -> TypeIs[Pandas]:
    """Tell whether X is a pandas DataFrame or Series."""
    return hasattr(X, "iloc")


def is_polars(X: object) -> TypeIs[polars.DataFrame]:
    """Tell whether X is a polars DataFrame."""
    return is_frame(X) and not is_pandas(X)


def is_sparse(X: object) -> TypeIs[SparseMatrix]:
    """Tell whether X is a SciPy sparse matrix or array."""
    return hasattr(X, "tocsr")


def row_count(X: Inputs | Vector) -> int:
    """Count the rows. Unlike `len`, this also works for a sparse matrix."""
    return int(X.shape[0]) if is_sparse(X) or hasattr(X, "shape") else len(X)


def take(X: RowsT, rows: Integers | Sequence[int]) -> RowsT:
    """Copy the rows at these positions into an object of the same type as X."""
    if is_pandas(X):
        taken = X.take(rows)
    elif is_sparse(X):
        taken = X.tocsr()[rows].asformat(X.format)
    elif isinstance(X, list):
        taken = [X[row] for row in rows]
    else:
        taken = cast(Columns, X)[rows]
    return cast(RowsT, taken)


def labels(X: Inputs | Vector) -> dict[str, Any]:
    """Map each column's name to the label for which `X[label]` is that column.

    An array's columns are named x1, x2 and so on. Sparse matrices, lists and vectors have no
    named columns.
    """
    if is_frame(X):
        return {str(label): label for label in X.columns}
    shape: tuple[int, ...] = getattr(X, "shape", ())
    if is_sparse(X) or len(shape) != 2:
        return {}
    return {f"x{position + 1}": (slice(None), position) for position in range(shape[1])}


def has_row_numbers(X: Pandas) -> bool:
    """Tell whether a pandas frame has only the index that it gets by default."""
    return type(X.index).__name__ == "RangeIndex" and X.index.name is None


def index_name(taken: Collection[str], level: int = 0, levels: int = 1) -> str:
    """Name an unnamed level of an index as pandas' `reset_index` does."""
    return "index" if levels == 1 and "index" not in taken else f"level_{level}"


def with_index(X: Inputs) -> dict[str, Vector]:
    """Return the levels of any pandas index and then the columns, by name and in their own types.

    A column hides a level that has its name.
    """
    own: dict[str, Vector] = {name: X[label] for name, label in labels(X).items()}
    if not (is_frame(X) and is_pandas(X)) or has_row_numbers(X):
        return own
    levels = {}
    for level, name in enumerate(X.index.names):
        name = index_name(own, level, X.index.nlevels) if name is None else str(name)
        levels[name] = X.index.get_level_values(level).to_series(index=X.index)
    return levels | own


def as_columns(X: Inputs) -> Columns:
    """Return X, provided that it has columns that features can be made of."""
    if is_sparse(X) or isinstance(X, list) or not labels(X):
        raise BadInput("X is sparse or text, and should be an array or a DataFrame")
    return X


def column(X: Inputs, name: str) -> Array:
    """Return the column of this name as a plain array."""
    return plain(X[labels(X)[name]])


def columns(X: Inputs) -> dict[str, Array]:
    """Return every named column as a plain array, by name."""
    return {name: plain(X[label]) for name, label in labels(X).items()}


def is_missing(values: Array) -> Mask:
    """Mark the values that are NaN, NaT, None or pandas' NA."""
    if values.dtype.kind != "O":
        return np.asarray(values != values)  # only NaN and NaT differ from themselves
    missing = (
        kind in ("NoneType", "NAType") or (kind != "ndarray" and value != value)
        for value in values
        for kind in [type(value).__name__]
    )
    return np.fromiter(missing, bool, len(values))


def plain(vector: Vector) -> Array:
    """Convert a column to a numpy array of floats, of UTC times, or of text.

    Missing values become NaN, NaT and None respectively. Durations become seconds, and categories
    become text even if they are numbers.
    """
    if is_pandas(vector) and str(vector.dtype) == "category":
        # pandas gives a missing value the code -1, which selects the final None.
        levels = np.array([*map(as_text, vector.cat.categories), None], object)
        return np.asarray(levels[vector.cat.codes.to_numpy()])
    if is_pandas(vector) and getattr(vector.dtype, "tz", None):
        vector = vector.dt.tz_convert(None)
    values = np.asarray(vector.to_numpy() if hasattr(vector, "to_numpy") else vector)
    if values.dtype.kind in "biuf":
        return values.astype(float, copy=False)
    if values.dtype.kind == "M":
        return values.astype("datetime64[us]")
    if values.dtype.kind == "m":
        return np.asarray(values.astype("timedelta64[us]") / np.timedelta64(1, "s"))
    missing = vector.isna().to_numpy() if is_pandas(vector) else is_missing(values)
    return _plain_objects(np.where(missing, np.array(None), values))


def _plain_objects(values: Array) -> Array:
    """Convert Python objects, with None where one is missing, to floats, times or text."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds and all(issubclass(kind, NUMBERS) for kind in kinds):
        return values.astype(float)
    if kinds and all(issubclass(kind, datetime.date) for kind in kinds):
        # numpy takes no zones, so a time that has one first becomes UTC's.
        naive = [
            time.replace(tzinfo=None) - time.utcoffset() if getattr(time, "tzinfo", None) else time
            for time in values
        ]
        return np.array(naive, "datetime64[us]")
    if kinds <= {str}:
        return values
    return np.array([None if value is None else as_text(value) for value in values], object)


def as_times(values: Array, local: bool = False) -> Array:
    """Convert a plain column of text like 2024-01-31 or 2024-01 to times, or raise ValueError.

    Text with an offset gives the time in UTC, or with `local` the time as it is written.
    """
    times, offsets = values.copy(), np.zeros(len(values), "m8[m]")
    for row, text in enumerate(values):
        if text and text[10:].strip("T 0123456789:."):  # what is left is an offset, or Z
            zoned = datetime.datetime.fromisoformat(text)
            times[row], offsets[row] = zoned.replace(tzinfo=None), zoned.utcoffset() or 0
    written = times.astype("datetime64[us]")
    return written if local else np.asarray(written - offsets)


def as_floats(values: Array) -> Floats:
    """Convert a plain column of numbers or times to floats. Times become days since 1970."""
    if values.dtype.kind == "M":
        return np.asarray((values - np.datetime64(0, "us")) / np.timedelta64(1, "D"))
    return values.astype(float, copy=False)


def as_text(value: object) -> str:
    """Write a value as text. 3.0 gives "3", as a gap turns a column of integers into floats."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def coded(values: Array) -> tuple[list[Any], Integers]:
    """Return the sorted distinct values, or levels, and each row's position among them.

    A row whose value is missing gets the code -1.
    """
    if values.dtype.kind != "O":
        levels, codes = np.unique(values, return_inverse=True)
        return list(levels[~is_missing(levels)]), np.where(is_missing(values), -1, codes)
    code_of = {level: code for code, level in enumerate(sorted(set(values) - {None}))}
    row_codes = (code_of.get(value, -1) for value in values)
    return list(code_of), np.fromiter(row_codes, np.intp, len(values))


def commonest(values: Array, most: int) -> list[Any]:
    """Return up to `most` of the most frequent levels, sorted by value."""
    levels, codes = coded(values)
    counts = np.bincount(codes[codes >= 0])
    most_frequent_first = np.argsort(-counts, kind="stable")
    return [levels[code] for code in sorted(most_frequent_first[:most])]


def is_numeric(X: Inputs) -> bool:
    """Tell whether every column holds numbers. A frame is judged by its first rows."""
    if is_frame(X):
        heads = (plain(X[label][:ROWS_TO_TELL_TYPE]) for label in X.columns)
        return all(head.dtype.kind == "f" for head in heads)
    return not isinstance(X, list) and X.dtype.kind in "biuf"


def gaps(X: Inputs) -> Mask:
    """Mark the rows that have a missing value in any named column."""
    has_gap = np.zeros(row_count(X), bool)
    for label in labels(X).values():
        has_gap |= is_missing(plain(X[label]))
    return has_gap


def safe_name(name: str) -> str:
    """Replace the characters that XGBoost and LightGBM refuse in a column's name."""
    return name.translate(str.maketrans(',[]{}<>":', ";()()__'_"))


def with_columns(X: Columns, added: Mapping[str, Array]) -> Columns:
    """Return a table of X's type that has X's own columns and then the added ones."""
    if not added:
        return X
    if not is_frame(X):
        return np.column_stack([X, *added.values()])
    if is_polars(X):
        return _with_polars_columns(X, added)
    return _with_pandas_columns(X, added)


def _with_polars_columns(X: polars.DataFrame, added: Mapping[str, Array]) -> polars.DataFrame:
    """Add columns to a polars frame, or replace those of the same names."""
    import polars

    # polars infers a type from a list of objects, but not from an array of them.
    return X.with_columns(
        polars.Series(
            name, values.tolist() if values.dtype.kind == "O" else values, nan_to_null=True
        )
        for name, values in added.items()
    )


def _with_pandas_columns(X: Any, added: Mapping[str, Array]) -> Frame:
    """Add columns to a pandas frame, keeping its index."""
    import pandas

    new = pandas.DataFrame(added, X.index)
    if X.columns.nlevels > 1:
        padding = ("",) * (X.columns.nlevels - 1)
        new.columns = pandas.MultiIndex.from_tuples([(name, *padding) for name in added])
    elif all(isinstance(label, NUMBERS) for label in X.columns):
        # scikit-learn refuses a mix of numbered and named columns, so the numbering goes on.
        new.columns = max(X.columns) + 1 + np.arange(len(added))
    widened: Frame = pandas.concat([X, new], axis=1)
    return widened


def with_values(X: Columns, changed: Mapping[str, Array]) -> Columns:
    """Return a copy of X that has other numbers in the named columns."""
    if is_polars(X):
        return with_columns(X, changed)
    copy: Pandas | Array
    if is_pandas(X):
        copy = X.copy()
    else:
        array = np.asarray(X)
        copy = array.astype(np.result_type(array, float))
    label_of = labels(X)
    for name, values in changed.items():
        copy[label_of[name]] = values
    return cast(Columns, copy)


def float_columns(X: Inputs) -> Floats:
    """Return the floating-point columns as one array, which is empty if there are none."""
    if is_pandas(X):
        return np.asarray(X.select_dtypes("floating").to_numpy(float, na_value=np.nan))
    if is_polars(X):
        return X[_polars_float_names(X)].to_numpy()
    if isinstance(X, np.ndarray) and X.dtype.kind == "f":
        return X
    return np.empty((0, 0))


def with_float_columns(X: Inputs, values: Floats) -> Columns:
    """Return X with `values` in place of its `float_columns`. A frame keeps its other columns."""
    if is_pandas(X):
        return _with_pandas_floats(X, values)
    if is_polars(X):
        return X.with_columns(**dict(zip(_polars_float_names(X), values.T, strict=True)))
    return values


def _with_pandas_floats(X: Pandas, values: Floats) -> Frame:
    dtypes = X.select_dtypes("floating").dtypes
    copy = X.copy()
    copy[list(dtypes.index)] = values
    with_own_dtypes: Frame = copy.astype(dtypes.to_dict())
    return with_own_dtypes


def _polars_float_names(X: polars.DataFrame) -> list[str]:
    return [name for name, dtype in X.schema.items() if dtype.is_float()]


def digest(content: bytes) -> str:
    """Hash the content to 16 hexadecimal digits."""
    return hashlib.sha256(content).hexdigest()[:16]


def as_bytes(values: Inputs | Vector, gap: str = "nan") -> bytes:
    """Serialise data for `digest`, so that equal data gives equal bytes on any machine.

    Numbers are written in single precision, as the last bit of a logarithm differs between
    processors. Users' baselines hold digests of these bytes, so the format must not change.
    """
    if is_frame(values):
        columns = (as_bytes(values[label].to_numpy(), gap) for label in values.columns)
        return repr(list(values.columns)).encode() + b"".join(columns)
    if is_sparse(values):
        rows = values.tocsr().sorted_indices()
        return b"".join(map(as_bytes, (rows.data, rows.indices, rows.indptr)))
    values = np.array(values, object) if isinstance(values, list) else np.asarray(values)
    if values.dtype.kind in "biuf":
        with np.errstate(over="ignore"):
            return bytes(values.astype("<f4").tobytes())
    if values.dtype.kind in "mM":  # pandas versions differ in their default unit
        return bytes(values.astype(f"<{values.dtype.kind}8[us]").tobytes())
    texts = np.where(is_missing(values.ravel()), gap, values.ravel())
    return "\0".join(map(str, texts)).encode(errors="replace")
