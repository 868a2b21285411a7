"""What a user says about time: its column, how far ahead rows are predicted, and the series."""

import datetime
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core import frames
from ..core.dates import MONTH, YEAR
from ..core.errors import BadInput, require_known
from ..core.types import Columns
from .formulas.columns import column_terms
from .formulas.durations import in_days
from .formulas.evaluation import Learnt
from .formulas.readers import DATE, LEVEL
from .formulas.terms import Term

Horizon = str | float | datetime.timedelta


class Timeline(NamedTuple):
    """The column that puts rows in order, and how far ahead they are predicted."""

    time: Term
    horizon: float | None = None  # in days, or in the time's own numbers
    series: tuple[Term, ...] | None = None  # None leaves it to the search


def timeline_of(
    X: Columns, time: str | None, horizon: Horizon | None, series: str | Sequence[str] | None
) -> Timeline | None:
    """Check the three settings. Without a time among X's own columns, no row can look back."""
    asks_for_history = horizon is not None or series is not None
    if not time:
        if asks_for_history:
            raise BadInput("a horizon or a series needs time, the column that puts rows in order")
        return None
    columns = column_terms(X)
    if time not in columns or columns[time].op == LEVEL:
        if asks_for_history:
            raise BadInput(
                f"to look back, {time} must be a column of numbers or of dates like 2024-01-31 "
                "that the model gets: not the index, and not dropped"
            )
        return None
    if asks_for_history and _are_dates_as_numbers(X, time):
        raise BadInput(f"{time} seems to hold dates as numbers, like 20240131; make them dates")
    names = [series] if isinstance(series, str) else series
    require_known("column", names or (), columns)
    keys = None if names is None else tuple(columns[name] for name in names)
    return Timeline(columns[time], None if horizon is None else _span(horizon, columns[time]), keys)


class StalePeriod(NamedTuple):
    """The times from which a row would look back at targets that training did not have."""

    time: Term
    start: float


def stale_period(timeline: Timeline | None, learnt: Learnt) -> StalePeriod | None:
    """Return None if no feature looks back at the target."""
    for term, tables in learnt.tables.items():
        if timeline and timeline.horizon and term.op.looks_back and term.reads_target:
            moments = np.unique(tables["times"])
            half_a_step = np.diff(moments).min(initial=np.inf) / 2
            return StalePeriod(timeline.time, moments[-1] + timeline.horizon + half_a_step)
    return None


def _are_dates_as_numbers(X: Columns, name: str) -> bool:
    """Such numbers jump at the end of a month or a year, so no horizon could be kept to."""
    values = frames.column(X, name)
    if values.dtype.kind != "f":
        return False
    texts = map(frames.as_text, np.unique(values[~np.isnan(values)]).tolist())
    return all(re.fullmatch(f"{YEAR}{MONTH}([0-3][0-9])?", text) for text in texts)


def _span(horizon: Horizon, time: Term) -> float:
    """Read the horizon in the time's unit. A bare number would be ambiguous beside dates."""
    are_dates = time.op == DATE
    try:
        if are_dates and isinstance(horizon, datetime.timedelta | np.timedelta64):
            span = float(np.timedelta64(horizon, "us") / np.timedelta64(1, "D"))
        elif are_dates:
            span = in_days(str(horizon))
        else:
            span = float(str(horizon))
    except ValueError:
        span = math.nan
    if not 0 < span < math.inf:
        kind = "a span such as 28d, in w, d, h, min or s" if are_dates else "a number above 0"
        raise BadInput(f"the horizon is {horizon!r}, and for {time.args[0]} should be {kind}")
    return span
