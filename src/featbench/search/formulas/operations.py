"""The functions that formulas are made of. Each one computes a row from that row alone.

`export` copies their source into a module that needs only numpy. So they may use numpy, `reduce`,
each other and the functions of `core.frames`, but no constant from this file.
"""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any

import numpy as np

from ...core.frames import as_floats, as_text, as_times, is_missing, plain
from ...core.types import Array, Floats, Vector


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
    """Read a column of categories as stripped text, with None where a value is missing."""
    values = plain(column)
    known = (None if value is None or value != value else value for value in values.tolist())
    return np.array([None if value is None else as_text(value).strip() for value in known], object)


def largest(*values: Floats) -> Floats:
    return reduce(np.maximum, values)


def smallest(*values: Floats) -> Floats:
    return reduce(np.minimum, values)


def std(*values: Floats) -> Floats:
    """Return each row's standard deviation across the given columns."""
    mean = sum(values) / len(values)
    deviation: Floats = np.sqrt(sum((value - mean) ** 2 for value in values) / len(values))
    return deviation


def count_positive(*values: Floats) -> Floats:
    """Count, in each row, the given columns that are above zero."""
    return np.asarray(sum(value > 0 for value in values), float)


def distance(first: Floats, second: Floats) -> Floats:
    """Return the distance of each point (first, second) from the origin."""
    return np.sqrt(first**2 + second**2)


def sine(values: Floats, period: float) -> Floats:
    return np.sin(2 * np.pi * values / period)


def cosine(values: Floats, period: float) -> Floats:
    return np.cos(2 * np.pi * values / period)


def missing(values: Floats) -> Floats:
    return np.asarray(np.isnan(values), float)


def equals(values: Array, wanted: str | float) -> Floats:
    return np.asarray(values == wanted, float)


def hour(days: Floats) -> Floats:
    hours: Floats = np.floor(days % 1 * 24 + 1e-6)  # so that rounding cannot turn 3:00 into 2:59
    return hours


def weekday(days: Floats) -> Floats:
    """Return the day of the week, with Monday as 0."""
    weekdays: Floats = (np.floor(days) + 3) % 7  # 1970 began on a Thursday
    return weekdays


def day_of_year(days: Floats) -> Floats:
    """Return the day of the year from 0, to within a day, as years are taken to be equally long."""
    day_numbers: Floats = np.floor(days % 365.2425)
    return day_numbers


def by_group(
    statistic: str, table: Iterable[tuple[tuple[object, ...], float]], unseen: float, *keys: Array
) -> Floats:
    """Look up each row's keys in a table that was learnt in training.

    Keys that the table lacks get `unseen`. `statistic` is only a label, such as "mean(price)".
    """
    values = dict(table)
    rows = zip(*(key.tolist() for key in keys), strict=True)
    return np.array([values.get(row, unseen) for row in rows], float)


def bounded(values: Floats, low: float, high: float, fill: float) -> Floats:
    """Clip values to the range that they had in training, and replace missing ones by `fill`."""
    return np.where(np.isnan(values), fill, np.clip(values, low, high))


# The leaves of a formula, each of which reads one column of the table.
READERS: dict[str, Callable[[Vector], Array]] = {
    "number": number,
    "date": date,
    "local_date": local_date,
    "level": level,
}
DATE_PARTS = ("hour", "weekday", "day_of_year")  # the functions that read the local clock

# The functions that a user may type in a formula, by the name that is typed.
NUMPY_FUNCTIONS = ("abs", "sqrt", "log", "exp", "sin", "cos")
FUNCTIONS: dict[str, Callable[..., Floats]] = {
    "max": largest,
    "min": smallest,
    **{name: getattr(np, name) for name in NUMPY_FUNCTIONS},
    "std": std,
    "count_positive": count_positive,
    "distance": distance,
    "sine": sine,
    "cosine": cosine,
    "missing": missing,
    "equals": equals,
    "hour": hour,
    "weekday": weekday,
    "day_of_year": day_of_year,
}

# The functions whose arguments are learnt from the training rows. Only a search writes them.
LEARNT_FUNCTIONS: dict[str, Callable[..., Floats]] = {"by_group": by_group, "bounded": bounded}

OPERATIONS = FUNCTIONS | LEARNT_FUNCTIONS
