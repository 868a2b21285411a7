"""What formulas are made of. Each works row by row, and is copied as it is into exported code."""

from functools import reduce
from typing import Any

import numpy as np

from ...core.frames import as_floats, as_text, plain


def number(column: Any) -> Any:
    return as_floats(plain(column))


def date(column: Any) -> Any:
    """Days since 1970, from dates or from text like 2024-01-31."""
    values = plain(column)
    if values.dtype.kind == "O":
        values = np.array([text and text.removesuffix("Z") for text in values], "M8[us]")
    return as_floats(values)


def level(column: Any) -> Any:
    values = plain(column)
    known = (None if value is None or value != value else value for value in values.tolist())
    return np.array([None if value is None else as_text(value).strip() for value in known], object)


def largest(*values: Any) -> Any:
    return reduce(np.maximum, values)


def smallest(*values: Any) -> Any:
    return reduce(np.minimum, values)


def std(*values: Any) -> Any:
    mean = sum(values) / len(values)
    return np.sqrt(sum((value - mean) ** 2 for value in values) / len(values))


def count_positive(*values: Any) -> Any:
    return sum((value > 0) * 1.0 for value in values)


def distance(first: Any, second: Any) -> Any:
    return np.sqrt(first**2 + second**2)


def sine(values: Any, period: float) -> Any:
    return np.sin(2 * np.pi * values / period)


def cosine(values: Any, period: float) -> Any:
    return np.cos(2 * np.pi * values / period)


def missing(values: Any) -> Any:
    return np.isnan(values) * 1.0


def equals(values: Any, wanted: Any) -> Any:
    return (values == wanted) * 1.0


def hour(days: Any) -> Any:
    return np.floor(days % 1 * 24 + 1e-6)


def weekday(days: Any) -> Any:
    """Monday is 0."""
    return (np.floor(days) + 3) % 7


def day_of_year(days: Any) -> Any:
    return np.floor(days % 365.2425)


def by_group(about: str, learnt: Any, unseen: float, *keys: Any) -> Any:
    values = dict(learnt)
    rows = zip(*(key.tolist() for key in keys), strict=True)
    return np.array([values.get(row, unseen) for row in rows], float)


def bounded(values: Any, low: float, high: float, fill: float) -> Any:
    """Within the range that it had in training, and never missing or infinite."""
    return np.where(np.isnan(values), fill, np.clip(values, low, high))


READERS = {reader.__name__: reader for reader in (number, date, level)}
FUNCTIONS: dict[str, Any] = {"max": largest, "min": smallest}
FUNCTIONS |= {name: getattr(np, name) for name in ("abs", "sqrt", "log", "exp", "sin", "cos")}
FUNCTIONS |= {
    function.__name__: function
    for function in (
        std,
        count_positive,
        distance,
        sine,
        cosine,
        missing,
        equals,
        hour,
        weekday,
        day_of_year,
    )
}
LEARNT = {function.__name__: function for function in (by_group, bounded)}
