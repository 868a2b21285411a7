"""Rows that are copies of each other. They count as one row, and never test each other's fit."""

import zlib
from collections.abc import Iterator

import numpy as np

from ..core import frames
from ..core.errors import BadInput
from ..core.types import Array, Inputs, Integers


def originals(X: Inputs, y: Array) -> Integers:
    """Return, for each row, the number of the first row that it is a copy of, or its own.

    Where the columns have so few values that rows would often match by chance, as in a survey of
    yes and no, equal rows are separate cases and none is a copy.
    """
    every_row = np.arange(len(y))
    if frames.is_sparse(X):
        return every_row
    # Each column splits the sets of equal rows further. Rows left alone in a set drop out.
    rows, sets = every_row, np.zeros(len(y), np.int64)
    for column in _columns(X, y):
        codes = frames.coded(column[rows])[1] + 1
        sets = np.unique(sets * (codes.max() + 1) + codes, return_inverse=True)[1]
        shared = np.bincount(sets)[sets] > 1
        rows, sets = rows[shared], sets[shared]
        if not len(rows):
            return every_row
    _, firsts, sets = np.unique(sets, return_index=True, return_inverse=True)
    first_rows = every_row.copy()
    first_rows[rows] = rows[firsts][sets]
    chance_of_a_match = np.prod([_chance_of_a_match(column) for column in _columns(X, y)])
    return every_row if chance_of_a_match * len(y) > 1 else first_rows


def _columns(X: Inputs, y: Array) -> Iterator[Array]:
    yield y
    if labels := frames.labels(X):
        yield from (frames.plain(X[label]) for label in labels.values())
    else:  # texts
        yield frames.plain(np.array(X, object))


def _chance_of_a_match(column: Array) -> float:
    """Return the chance that two different rows have the same value."""
    counts = np.bincount(frames.coded(column)[1] + 1).astype(float)
    return float(counts @ (counts - 1) / (len(column) * (len(column) - 1)))


def pack(first_rows: Integers) -> bytes:
    """Encode `originals` for a baseline, so that a change to a column cannot change its folds."""
    steps_back = np.arange(len(first_rows)) - first_rows
    return zlib.compress(steps_back.astype("<u4").tobytes()) if steps_back.any() else b""


def unpack(packed: bytes, rows: int) -> Integers:
    """Decode `pack`. If the table has another size by now, no row counts as a copy."""
    every_row = np.arange(rows)
    try:
        decoded = zlib.decompressobj().decompress(packed, 4 * rows + 1)
    except zlib.error:
        raise BadInput("the baseline's record of copied rows is damaged; record it again") from None
    return every_row - np.frombuffer(decoded, "<u4") if len(decoded) == 4 * rows else every_row
