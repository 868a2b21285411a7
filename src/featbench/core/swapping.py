"""Taking rows of a table, with some of their cells swapped for those of other rows."""

from collections.abc import Mapping
from typing import cast

from . import frames
from .types import Array, Inputs, Integers


def with_swapped_cells(X: Inputs, rows: Integers, donors: Mapping[str, Integers]) -> Inputs:
    """Return these rows of X, but take each named column's cells from its rows in `donors`.

    The cells are the table's own, so each column keeps its type, whatever that is.
    """
    taken, labels = frames.take(X, rows), frames.labels(X)
    for name, sources in donors.items():
        label = labels[name]
        if frames.is_polars(X) and frames.is_polars(taken):
            taken = taken.with_columns(X[name].gather(sources))
        elif frames.is_pandas(taken):
            taken[label] = X[label].array.take(sources)
        else:
            cast(Array, taken)[label] = X[label][sources]
    return taken
