"""Arrays, pandas and polars frames, sparse matrices and lists of texts, behind a few functions."""

import datetime
import decimal
import hashlib
from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np

NUMBERS = (int, float, np.number, np.bool_, decimal.Decimal)


def is_pandas(X: Any) -> bool:
    return hasattr(X, "iloc")


def is_frame(X: Any) -> bool:
    return hasattr(X, "columns") and hasattr(X, "dtypes")


def is_sparse(X: Any) -> bool:
    return hasattr(X, "tocsr")


def row_count(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def take(X: Any, rows: Any) -> Any:
    """A copy of these rows, of the same type."""
    if is_pandas(X):
        return X.take(rows)
    if is_sparse(X):
        return X.tocsr()[rows].asformat(X.format)
    return [X[row] for row in rows] if isinstance(X, list) else X[rows]


def labels(X: Any) -> dict[str, Any]:
    """Each column's name, with what selects it. An array's columns are x1, x2 and so on."""
    if is_frame(X):
        return {str(label): label for label in X.columns}
    if is_sparse(X) or len(getattr(X, "shape", ())) != 2:
        return {}
    return {f"x{place + 1}": (slice(None), place) for place in range(X.shape[1])}


def is_missing(values: Any) -> Any:
    if values.dtype.kind != "O":
        return values != values
    gaps = (type(v).__name__ in ("NoneType", "NAType") or v != v for v in values)
    return np.fromiter(gaps, bool, len(values))


def plain(column: Any) -> Any:
    """A column as floats with NaN, as UTC times with NaT, or as text with None."""
    if is_pandas(column) and str(column.dtype) == "category":
        levels = np.array([*map(as_text, column.cat.categories), None], object)
        return levels[column.cat.codes.to_numpy()]
    if is_pandas(column) and getattr(column.dtype, "tz", None):
        column = column.dt.tz_convert(None)
    values = np.asarray(column.to_numpy() if hasattr(column, "to_numpy") else column)
    if values.dtype.kind in "biuf":
        return values.astype(float, copy=False)
    if values.dtype.kind in "mM":
        times = values.astype(f"{values.dtype.kind}8[us]")
        return times if values.dtype.kind == "M" else times / np.timedelta64(1, "s")
    gaps = column.isna().to_numpy() if is_pandas(column) else is_missing(values)
    values = np.where(gaps, np.array(None), values)
    kinds = set(map(type, values)) - {type(None)}
    if kinds and all(issubclass(kind, NUMBERS) for kind in kinds):
        return values.astype(float)
    if kinds and all(issubclass(kind, datetime.date) for kind in kinds):
        return values.astype("M8[us]")
    if kinds <= {str}:
        return values
    return np.array([None if value is None else as_text(value) for value in values], object)


def as_floats(values: Any) -> Any:
    """A plain column of numbers or times; times as days since 1970."""
    if values.dtype.kind == "M":
        return (values - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    return values.astype(float, copy=False)


def as_text(value: Any) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def coded(values: Any) -> tuple[list[Any], Any]:
    """The distinct values in order, and each row's place among them, or -1 where it is missing."""
    if values.dtype.kind != "O":
        levels, codes = np.unique(values, return_inverse=True)
        return list(levels[levels == levels]), np.where(values == values, codes, -1)
    places = {level: place for place, level in enumerate(sorted(set(values) - {None}))}
    return list(places), np.fromiter((places.get(v, -1) for v in values), np.intp, len(values))


def commonest(values: Any, most: int) -> list[Any]:
    """The levels that most rows have, in their own order."""
    levels, codes = coded(values)
    places = np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")[:most]
    return [levels[at] for at in sorted(places)]


def is_numeric(X: Any) -> bool:
    if is_frame(X):
        return all(plain(X[label][:50]).dtype.kind == "f" for label in X.columns)
    return not isinstance(X, list) and X.dtype.kind in "biuf"


def gaps(X: Any) -> Any:
    """Whether each row has a missing value."""
    columns = (is_missing(plain(X[label])) for label in labels(X).values())
    return reduce(np.logical_or, columns, np.zeros(row_count(X), bool))


def safe_name(name: str) -> str:
    """Without the signs that XGBoost and LightGBM refuse in a column's name."""
    return name.translate(str.maketrans(',[]{}<>":', ";()()__'_"))


def with_columns(X: Any, added: Mapping[str, Any]) -> Any:
    """X's own columns, then these."""
    if not added:
        return X
    if not is_frame(X):
        return np.column_stack([X, *added.values()])
    if not is_pandas(X):
        import polars

        lists = {n: v.tolist() if v.dtype.kind == "O" else v for n, v in added.items()}
        return X.with_columns(polars.Series(n, v, nan_to_null=True) for n, v in lists.items())
    import pandas

    new = pandas.DataFrame(added, X.index)
    if not all(isinstance(label, str) for label in X.columns):  # scikit-learn refuses a mix
        new.columns = max(X.columns) + 1 + np.arange(len(added))
    return pandas.concat([X, new], axis=1)


def with_values(X: Any, changed: Mapping[str, Any]) -> Any:
    """A copy of X with other numbers in these columns."""
    if is_frame(X) and not is_pandas(X):
        return with_columns(X, changed)
    copy, places = X.copy() if is_frame(X) else X.astype(np.result_type(X, float)), labels(X)
    for name, values in changed.items():
        copy[places[name]] = values
    return copy


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def as_bytes(values: Any, gap: str = "nan") -> bytes:
    """Numbers in single precision, as the last bit of a logarithm differs between processors."""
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
