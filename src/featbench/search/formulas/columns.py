"""Choosing how each of a table's columns is read."""

from contextlib import suppress

from ...core import frames
from ...core.dates import date_columns
from ...core.errors import require_known
from ...core.types import Columns
from .readers import DATE, LEVEL, LOCAL_DATE, NUMBER
from .terms import Term, call

READER_BY_DTYPE_KIND = {"O": LEVEL, "M": DATE}  # any other column is read as a number


def column_terms(X: Columns) -> dict[str, Term]:
    """Return the term that reads each column as a number, a date or a category, as suits it."""
    dates, terms = date_columns(X), {}
    for name, label in frames.labels(X).items():
        reader = READER_BY_DTYPE_KIND.get(frames.plain(X[label]).dtype.kind, NUMBER)
        if name in dates:
            with suppress(ValueError):  # dates that are not written year first stay text
                DATE.compute(X[label])
                reader = DATE
        terms[name] = call(reader, name)
    return terms


def clock_term(X: Columns, name: str) -> Term:
    """Return the term that reads a column of dates by its own clock, for an hour or a weekday.

    A column in UTC stays on UTC's clock, even if it is later given as text with other offsets.
    """
    require_known("column", [name], frames.labels(X))
    dtype = getattr(X[frames.labels(X)[name]], "dtype", None)
    zone = getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None)
    return call(DATE if str(zone) == "UTC" else LOCAL_DATE, name)
