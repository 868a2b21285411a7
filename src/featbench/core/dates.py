"""Finding the dates in a table, and putting rows in time order."""

import re
from contextlib import suppress
from typing import cast

import numpy as np

from . import frames
from .errors import BadInput
from .types import Array, Inputs, Pandas, Vector

YEAR, MONTH = r"(1[89]|2[01])\d\d", r"(0[1-9]|1[0-2])"
MONTH_NAME = "(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]{0,6}"
DAY = r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([T ]\d.*)?"
# A month, a quarter or a week, such as 2000-01, 2000Q1, 2000-W05, 01/2000 or Jan 2000.
PERIOD = rf"{YEAR}([-/M]{MONTH}|[- ]?(Q[1-4]|W\d\d))|({MONTH}|Q[1-4]|{MONTH_NAME})[-/ ]{YEAR}"
DATE_AS_TEXT = re.compile(f"{DAY}|{PERIOD}")
INSPECTED_ROWS = 200


def date_columns(X: Inputs) -> list[str]:
    """Name the columns, and then the levels of the index, that hold dates, as dates or as text."""
    head = frames.take(X, np.arange(min(INSPECTED_ROWS, frames.row_count(X))))
    columns = frames.with_index(head)
    names = [name for name, column in columns.items() if _holds_dates(frames.plain(column))]
    return sorted(names, key=lambda name: name not in frames.labels(X))


def _holds_dates(values: Array) -> bool:
    if values.dtype.kind != "O":
        return values.dtype.kind == "M"
    known = values[~frames.is_missing(values)]
    return len(known) > 0 and all(map(DATE_AS_TEXT.fullmatch, known))


def first_timeline(X: Inputs) -> tuple[str, Array] | None:
    """Return the name and the times of the first date column that puts every row in order."""
    for name in date_columns(X):
        with suppress(BadInput):
            return name, timeline(frames.with_index(X)[name], name)
    return None


def timeline(column: Vector, name: str) -> Array:
    """Return a column as numbers or times that put every row in order, or say why it cannot."""
    is_periods = frames.is_pandas(column) and str(column.dtype).startswith("period")
    times = frames.plain(cast(Pandas, column).dt.start_time if is_periods else column)
    if times.dtype.kind == "O":
        try:
            times = frames.as_times(times)
        except ValueError:
            raise BadInput(
                f"{name} should hold numbers, or dates like 2024-01-31 or 2024-01"
            ) from None
    if frames.is_missing(times).any():
        raise BadInput(f"{name} is missing in some rows, so they cannot be put in order")
    return times
