"""The leaves of a formula, each of which reads one column of the table, or the target."""

from typing import Any

import numpy as np

from ...core.frames import as_floats, as_text, as_times, is_missing, plain
from ...core.types import Array, Floats, Vector
from .operation import Operation

# What pandas reads as missing in a CSV file, though another reader may not.
MISSING_WORDS = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "None", "NaN", "nan")


def number(column: Vector) -> Floats:
    """Read a column as floats, with NaN where a value is missing."""
    return as_floats(plain(column))


def date(column: Vector) -> Floats:
    """Read a column of dates, or of text like 2024-01-31, as days since 1970."""
    values = plain(column)
    return as_floats(as_times(values) if values.dtype.kind == "O" else values)


def local_date(column: Vector) -> Floats:
    """Read a column as `date` does, but by the clock of its own zone, where that is not UTC."""
    zoned: Any = column
    if getattr(getattr(column, "dtype", None), "tz", None):  # pandas
        return date(zoned.dt.tz_localize(None))
    if getattr(getattr(column, "dtype", None), "time_zone", None):  # polars
        return date(zoned.dt.replace_time_zone(None))
    values = np.asarray(column)
    if values.dtype.kind not in "OU":
        return date(column)
    # Text, or Python's own times, each of which may have another offset.
    texts = np.where(is_missing(values), np.array(None), values.astype(str).astype(object))
    return as_floats(as_times(texts, local=True))


def level(column: Vector) -> Array:
    """Read a column of categories as text, with None where a value is missing."""
    values = [value if value == value else None for value in plain(column).tolist()]
    names = {value: level_name(value) for value in set(values)}
    return np.array([names[value] for value in values], object)


def level_name(value: object) -> str | None:
    """Name a level so that it is the same whether its file was read as text or as numbers."""
    text = "" if value is None else as_text(value).strip()
    if text in MISSING_WORDS:
        return None
    if text.isdecimal():
        return text.lstrip("0") or "0"
    return as_text(float(text)) if text.replace(".", "", 1).isdecimal() else text


NUMBER = Operation("number", number)
DATE = Operation("date", date)
LOCAL_DATE = Operation("local_date", local_date)
LEVEL = Operation("level", level)
READERS = (NUMBER, DATE, LOCAL_DATE, LEVEL)


def read_target(target: Vector | None, n_rows: int, label: str | None = None) -> Floats:
    """Read the target as numbers, or as 1 for the class with this label. NaN means not known."""
    if target is None:
        return np.full(n_rows, np.nan)
    if np.ndim(target) == 2:  # type: ignore[arg-type]
        target = np.asarray(target).ravel()
    values = plain(target)
    if len(values) != n_rows:
        raise ValueError(f"the target has {len(values):,} values for {n_rows:,} rows")
    if label is None:
        return as_floats(values)
    is_of_class = [as_text(value) == label for value in values.tolist()]
    return np.where(is_missing(values), np.nan, is_of_class)


TARGET = Operation("target", read_target)  # its term's argument is a class's label, if any
