"""Checks that a table is fit to train on, with messages that say how to correct it."""

from typing import cast

import numpy as np

from ..core import frames
from ..core.case import MIN_ROWS
from ..core.errors import BadInput
from ..core.model import MAX_ROWS
from ..core.types import Array, Floats, Frame, Inputs, Pandas

MOST_CLASSES = 1_000
FEWEST_ADDENDS = 10  # a row may equal the sum of fewer by chance
TOTAL_TOLERANCE = 1e-3  # a spreadsheet rounds what it shows


def checked_table(label: str, X: object, y: object) -> tuple[Inputs, Array]:
    """Return the inputs as the model will get them, and the target as a flat array.

    Raises `BadInput`, with a message that starts with `label`, if either cannot be used.
    """
    inputs = _checked_inputs(label, X)
    if frames.is_pandas(X) and frames.is_pandas(y) and has_reordered_index(X, y):
        raise BadInput(f"{label}: X and y have the same index in different orders; use y[X.index]")
    rows = frames.row_count(inputs)
    target = np.asarray(y)
    if target.shape not in ((rows,), (rows, 1)):
        raise BadInput(f"{label}: y has shape {target.shape}, should be ({rows},)")
    if not MIN_ROWS <= rows <= MAX_ROWS:
        raise BadInput(f"{label}: has {rows:,} rows, should have from {MIN_ROWS} to {MAX_ROWS:,}")
    return inputs, _checked_target(label, target.ravel())


def classes_of(y: Array) -> Array | None:
    """Return the target's distinct values, or None if it has fractions or too many values."""
    if y.dtype.kind == "f" and (y != np.round(y)).any():
        return None
    levels, _ = frames.coded(y)
    return np.array(levels, y.dtype) if len(levels) <= MOST_CLASSES else None


def _checked_inputs(label: str, X: object) -> Inputs:
    """Accept a table of rows and columns, or one text for each row."""
    if isinstance(X, list | tuple) and all(isinstance(row, str) for row in X):
        return list(X)
    keeps_its_type = hasattr(X, "shape") and (hasattr(X, "to_numpy") or frames.is_sparse(X))
    # A frame, a series or a sparse matrix has all that is asked of an array here.
    table = cast(Array, X) if keeps_its_type else np.asarray(X)
    has_columns = len(table.shape) == 2 and table.shape[1] > 0
    is_text_column = len(table.shape) == 1 and frames.plain(table).dtype.kind == "O"
    if not (has_columns or is_text_column):
        raise BadInput(f"{label}: X has shape {table.shape}, should be (rows, columns), or texts")
    if frames.is_frame(X) and len(frames.labels(X)) < X.shape[1]:
        raise BadInput(f"{label}: two columns have the same name; rename one")
    return table


def _checked_target(label: str, target: Array) -> Array:
    """Accept numbers or classes that are all present, and are not all the same."""
    if target.dtype.kind not in "biu":  # truth values and integers keep their type, as classes
        target = frames.plain(target)
    if target.dtype.kind == "M":
        raise BadInput(f"{label}: the target is a date, should be a number or a class")
    unusable = ~np.isfinite(target) if target.dtype.kind == "f" else frames.is_missing(target)
    if count := np.count_nonzero(unusable):
        advice = ", or list it in `text` if NA or None is a class" * (target.dtype.kind == "O")
        raise BadInput(
            f"{label}: the target is missing or infinite in {count:,} rows; leave those out{advice}"
        )
    if (target == target[0]).all():
        raise BadInput(f"{label}: the target is constant, so there is nothing to predict")
    return target


def ends_with_total(table: Frame, rows: range) -> bool:
    """Tell whether the last of these rows holds the sums of the others, as a spreadsheet's may.

    Two columns must add up, unless the row has only one number.
    """
    last_row = frames.columns(frames.take(table, [rows[-1]])) if rows else {}
    filled = [name for name, cell in last_row.items() if cell.dtype.kind == "f" and cell == cell]
    totals = sum(
        _ends_with_sum(frames.column(table, name)[rows.start : rows.stop]) for name in filled
    )
    return totals > 0 and totals >= min(2, len(filled))


def _ends_with_sum(values: Floats) -> bool:
    above, last = values[:-1][np.isfinite(values[:-1])], values[-1]
    # Among numbers of both signs, an ordinary one may equal the sum of the others.
    stands_out = abs(last) > 2 * np.abs(above).max(initial=0)
    adds_up = np.isclose(above.sum(), last, rtol=TOTAL_TOLERANCE, atol=0)
    return bool(stands_out and adds_up and np.count_nonzero(above) >= FEWEST_ADDENDS)


def has_reordered_index(X: Pandas, y: Pandas) -> bool:
    """Tell whether X and y label the same rows in different orders, which would mispair them."""
    if len(X.index) != len(y.index) or X.index.equals(y.index):
        return False
    return bool(X.index.sort_values().equals(y.index.sort_values()))
