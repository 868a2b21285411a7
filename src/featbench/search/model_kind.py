"""Telling whether a fitted model is trees, linear or neither, from how its predictions move.

The model's class plays no part, so this works for pipelines and for any library.
"""

from typing import Literal

import numpy as np

from ..core import frames
from ..core.types import Columns, Estimator, Floats

ModelKind = Literal["trees", "linear", "smooth", "unknown"]

PROBED_ROWS = 24  # each has one column moved, so this is also the most columns that are probed
INSPECTED_VALUES = 200  # enough to tell whether a column has only two values
# Where a column is moved to, as shares of its range: three even steps within it, then two beyond.
POSITIONS = (0.1, 0.3, 0.5, 1.01, 30)
# What counts as no movement and as no bend, relative to the largest movement within the range.
FLAT_TOLERANCE, STRAIGHT_TOLERANCE = 1e-6, 1e-3
MIN_FLAT_SHARE = 0.7  # not all rows, since a split on missing values may lie beyond the range


def model_outputs(model: Estimator, X: Columns) -> Floats:
    """Return the probability of each class if the model gives it, or one column of predictions."""
    outputs = model.predict_proba(X) if hasattr(model, "predict_proba") else model.predict(X)
    return np.asarray(outputs).reshape(frames.row_count(X), -1)


def model_kind(model: Estimator, X: Columns) -> ModelKind:
    """Move one column at a time, and tell the kind of model from its response.

    Trees are flat beyond the training range, and a linear model is straight within it. Any other
    model is "smooth". It is "unknown" if the table has no numbers to move.
    """
    moved = _moved_columns(X)
    if not moved:
        return "unknown"
    repeated_rows = frames.take(X, np.tile(np.arange(PROBED_ROWS), len(POSITIONS)))
    try:
        probe = frames.with_values(repeated_rows, moved)
        if hasattr(model, "decision_function"):  # straight where probabilities are not
            outputs = model.decision_function(probe)
        else:
            outputs = model_outputs(model, probe)
        by_position = np.asarray(outputs, float).reshape(len(POSITIONS), PROBED_ROWS, -1)
    except Exception:  # such as a model that insists on whole numbers
        return "smooth"
    first, middle, last, just_beyond, far_beyond = by_position
    scale = np.abs(last - first).max()
    is_flat = np.abs(far_beyond - just_beyond).max(axis=1) <= FLAT_TOLERANCE * scale
    if is_flat.mean() > MIN_FLAT_SHARE:
        return "trees"
    bend = np.abs(first + last - 2 * middle).max()
    return "linear" if bend <= STRAIGHT_TOLERANCE * scale else "smooth"


def _moved_columns(X: Columns) -> dict[str, Floats]:
    """Return numeric columns for X's first rows, repeated once for each of `POSITIONS`.

    The columns take turns: in each row, one is moved and the others keep their values.
    """
    columns = {}
    for name, label in frames.labels(X).items():
        values = frames.plain(X[label])
        if values.dtype.kind == "f":
            present = values[~np.isnan(values)]
            if len(np.unique(present[:INSPECTED_VALUES])) > 2:
                columns[name] = values
    names = list(columns)[:PROBED_ROWS]
    moved = {}
    for turn, name in enumerate(names):
        low, high = np.nanmin(columns[name]), np.nanmax(columns[name])
        stops = low + (high - low) * np.array(POSITIONS)
        is_its_turn = np.arange(PROBED_ROWS) % len(names) == turn
        moved[name] = np.where(is_its_turn, stops[:, None], columns[name][:PROBED_ROWS]).ravel()
    return moved
