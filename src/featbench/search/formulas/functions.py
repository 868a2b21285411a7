"""The operations that compute a row from that row alone, and that several families use."""

from functools import reduce

import numpy as np

from ...core.types import Array, Floats
from .operation import Operation


def largest(*values: Floats) -> Floats:
    return reduce(np.maximum, values)


def smallest(*values: Floats) -> Floats:
    return reduce(np.minimum, values)


def distance(first: Floats, second: Floats) -> Floats:
    """Return the distance of each point (first, second) from the origin."""
    return np.sqrt(first**2 + second**2)


def missing(values: Floats) -> Floats:
    return np.asarray(np.isnan(values), float)


def equals(values: Array, wanted: Array | str | float) -> Floats:
    return np.asarray(values == wanted, float)


def exceeds(values: Floats, others: Floats) -> Floats:
    """Return 1 where the first is larger, 0 where it is not, and NaN where either is missing."""
    return np.where(np.isnan(values) | np.isnan(others), np.nan, values > others)


def hour(days: Floats) -> Floats:
    hours: Floats = np.floor(days % 1 * 24 + 1e-6)  # so that rounding cannot turn 3:00 into 2:59
    return hours


def weekday(days: Floats) -> Floats:
    """Return the day of the week, with Monday as 0."""
    weekdays: Floats = (np.floor(days) + 3) % 7  # 1970 began on a Thursday
    return weekdays


def day_of_month(days: Floats) -> Floats:
    """Return the day of the month, from 1."""
    return days_since_start_of("M", days) + 1


def day_of_year(days: Floats) -> Floats:
    """Return the day of the year, from 0."""
    return days_since_start_of("Y", days)


def days_since_start_of(unit: str, days: Floats) -> Floats:
    dates = np.floor(np.nan_to_num(days, posinf=0, neginf=0)).astype("datetime64[D]")
    since = (dates - dates.astype(f"datetime64[{unit}]")).astype(float)
    return np.where(np.isfinite(days), since, np.nan)


def bounded(values: Floats, low: float | None, high: float | None, fill: float) -> Floats:
    """Clip values to the range that they had in training, and replace missing ones by `fill`."""
    if low is None:
        return np.where(np.isfinite(values), values, fill)
    return np.where(np.isnan(values), fill, np.clip(values, low, high))


ABS = Operation("abs", np.abs, "the size of {0}")
SQRT = Operation("sqrt", np.sqrt, "the square root of {0}")
LOG = Operation("log", np.log, "the logarithm of {0}")
MAX = Operation("max", largest, "the largest of {all}")
MIN = Operation("min", smallest, "the smallest of {all}")
DISTANCE = Operation("distance", distance, "the straight distance that is {0} across and {1} up")
MISSING = Operation("missing", missing, "whether {0} is missing")
EQUALS = Operation("equals", equals, "whether {0} is {1}")
EXCEEDS = Operation("exceeds", exceeds, "whether {0} is more than {1}")
REMAINDER = Operation("remainder", np.remainder, "the remainder of {0} divided by {1}")
FLOOR_DIVIDE = Operation("floor_divide", np.floor_divide, "how many times {1} fits in {0}")
BOUNDED = Operation("bounded", bounded)  # a formula's text leaves it out

DATE_PARTS = (  # these read the local clock
    Operation("hour", hour, "the hour of {0}"),
    Operation("weekday", weekday, "the weekday of {0}"),
    Operation("day_of_month", day_of_month, "the day of the month of {0}"),
    Operation("day_of_year", day_of_year, "the day of the year of {0}"),
)

# Those that a user may call by name.
FUNCTIONS = (
    *(ABS, SQRT, LOG, MAX, MIN, DISTANCE, MISSING, EQUALS, EXCEEDS, REMAINDER, FLOOR_DIVIDE),
    *DATE_PARTS,
    Operation("log1p", np.log1p, "the logarithm of 1 plus {0}"),
    Operation("exp", np.exp, "e to the power of {0}"),
    Operation("sin", np.sin, "the sine of {0}"),
    Operation("cos", np.cos, "the cosine of {0}"),
)
