"""Finding the dates in a table, and putting rows in time order."""

import re
from contextlib import suppress

import numpy as np

from . import frames
from .errors import BadInput
from .types import Array, Inputs, Vector

DATE_AS_TEXT = re.compile(r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})([T ]\d.*)?")
INDEX = "its index"  # stands for a pandas index among the names of columns
INSPECTED_ROWS = 200


def date_columns(X: Inputs) -> list[str]:
    """Name the columns that hold dates, as dates or as text."""
    head = frames.take(X, np.arange(min(INSPECTED_ROWS, frames.row_count(X))))
    names = [name for name, values in frames.columns(head).items() if _holds_dates(values)]
    if frames.is_frame(X) and frames.is_pandas(X) and X.index.dtype.kind == "M":
        names.append(INDEX)
    return names


def _holds_dates(values: Array) -> bool:
    if values.dtype.kind != "O":
        return values.dtype.kind == "M"
    known = values[~frames.is_missing(values)]
    return len(known) > 0 and all(map(DATE_AS_TEXT.fullmatch, known))


def first_timeline(X: Inputs) -> tuple[str, Array] | None:
    """Return the name and the times of the first date column that puts every row in order."""
    for name in date_columns(X):
        column = X.index if name == INDEX and frames.is_pandas(X) else frames.column(X, name)
        with suppress(BadInput):
            return name, timeline(np.asarray(column), name)
    return None


def timeline(column: Vector, name: str) -> Array:
    """Return a column as numbers or times that put every row in order, or say why it cannot."""
    times = frames.plain(column)
    if times.dtype.kind == "O":
        try:
            times = np.array([time and time.removesuffix("Z") for time in times], "M8[us]")
        except ValueError:
            raise BadInput(f"{name} should hold numbers, or dates like 2024-01-31") from None
    if frames.is_missing(times).any():
        raise BadInput(f"{name} is missing in some rows, so they cannot be put in order")
    return times
