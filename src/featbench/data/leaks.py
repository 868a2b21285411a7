"""Telling whether a column gives the target away, as one that is computed from it does."""

import numpy as np

from ..core import frames
from ..core.types import Array, Floats

LEAK_R_SQUARED = 0.995  # an honest column hardly ever explains this much by itself
BELOW_ALL_VALUES = np.finfo(float).min / 4  # stands for a missing value; differences stay finite


def gives_away(column: Array, target: Floats) -> bool:
    """Tell whether a plain column alone predicts the target almost exactly.

    It learns from the first half of the rows, and predicts the second. `target` has a column for
    each class, or else the ranks of the numbers, so that their outliers do not decide.
    """
    known, new = np.split(target, [len(target) // 2])
    predict = _predict_by_level if column.dtype.kind == "O" else _predict_by_interpolation
    error = ((predict(column, known) - new) ** 2).mean()
    return bool(error < (1 - LEAK_R_SQUARED) * target.var(axis=0).mean())


def _predict_by_level(column: Array, known_target: Floats) -> Floats:
    """Predict the rows that follow those of `known_target` by their level's mean."""
    codes = frames.coded(column)[1] + 1
    known, new = np.split(codes, [len(known_target)])
    counts = np.bincount(known, minlength=codes.max() + 1)[new]
    sums = np.column_stack([np.bincount(known, y, codes.max() + 1)[new] for y in known_target.T])
    means = sums / np.maximum(counts, 1)[:, None]
    return np.where(counts[:, None] > 0, means, known_target.mean(axis=0))


def _predict_by_interpolation(column: Array, known_target: Floats) -> Floats:
    """Predict the rows that follow those of `known_target` from the nearest values among those."""
    numbers = np.nan_to_num(frames.as_floats(column), nan=BELOW_ALL_VALUES)
    known, new = np.split(numbers, [len(known_target)])
    order = np.argsort(known)
    return np.column_stack([np.interp(new, known[order], y[order]) for y in known_target.T])
