"""What a table must be before anything is fitted to it."""

from typing import Any

import numpy as np

from ..core import frames
from ..core.case import MIN_ROWS
from ..core.errors import BadInput
from ..core.model import MAX_ROWS

MOST_CLASSES = 1_000


def checked_table(label: str, X: Any, y: Any) -> tuple[Any, Any]:
    """The inputs as the model will get them, and the target as an array."""
    texts = isinstance(X, list | tuple) and all(isinstance(row, str) for row in X)
    if texts:
        X = list(X)
    elif not (hasattr(X, "shape") and (hasattr(X, "to_numpy") or frames.is_sparse(X))):
        X = np.asarray(X)
    if not texts and (len(X.shape) != 2 or not X.shape[1]):
        one_column = len(X.shape) == 1 and frames.plain(X).dtype.kind == "O"
        if not one_column:
            raise BadInput(f"{label}: X has shape {X.shape}, should be (rows, columns), or texts")
    rows = frames.row_count(X)
    if frames.is_frame(X) and len(frames.labels(X)) < X.shape[1]:
        raise BadInput(f"{label}: two columns have the same name; rename one")
    if frames.is_pandas(X) and frames.is_pandas(y) and _is_reordering(X.index, y.index):
        raise BadInput(f"{label}: X and y have the same index in different orders; use y[X.index]")
    target = np.asarray(y)
    if target.shape not in ((rows,), (rows, 1)):
        raise BadInput(f"{label}: y has shape {target.shape}, should be ({rows},)")
    if not MIN_ROWS <= rows <= MAX_ROWS:
        raise BadInput(f"{label}: has {rows:,} rows, should have from {MIN_ROWS} to {MAX_ROWS:,}")
    target = target.ravel() if target.dtype.kind in "biu" else frames.plain(target.ravel())
    if target.dtype.kind == "M":
        raise BadInput(f"{label}: the target is a date, should be a number or a class")
    gaps = ~np.isfinite(target) if target.dtype.kind == "f" else frames.is_missing(target)
    if missing := np.count_nonzero(gaps):
        raise BadInput(
            f"{label}: the target is missing or infinite in {missing:,} rows; leave those out"
        )
    if (target == target[0]).all():
        raise BadInput(f"{label}: the target is constant, so there is nothing to predict")
    return X, target


def classes_of(y: Any) -> Any:
    """The target's distinct values, or None if it cannot be read as classes."""
    if y.dtype.kind == "f" and (y != np.round(y)).any():
        return None
    classes = np.array(frames.coded(y)[0], y.dtype)
    return classes if len(classes) <= MOST_CLASSES else None


def _is_reordering(first: Any, second: Any) -> bool:
    if len(first) != len(second) or first.equals(second):
        return False
    return bool(first.sort_values().equals(second.sort_values()))
