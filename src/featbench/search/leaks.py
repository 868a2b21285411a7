"""Finding columns that give the target away, such as one that is computed from it."""

import numpy as np

from ..core import frames
from ..core.types import Array, Floats
from .formulas.operations import READERS
from .sample import Sample
from .screen import NO_PRIOR, group_means

LEAK_R_SQUARED = 0.995  # an honest column hardly ever explains this much by itself
BELOW_ALL_VALUES = np.finfo(float).min / 4  # stands for a missing value; differences stay finite


def leaking_columns(sample: Sample) -> list[str]:
    """Name each column that alone predicts the target almost exactly.

    Each column learns from the first half of the rows, and predicts the second. A numeric target is
    replaced by its ranks, so that its outliers do not decide.
    """
    from scipy.stats import rankdata

    target = sample.targets if sample.is_classification else rankdata(sample.targets, axis=0)
    half = sample.n_rows // 2
    max_error = (1 - LEAK_R_SQUARED) * target.var(axis=0).mean()
    names = []
    for term in (*sample.numeric, *sample.categorical):
        if term.op in READERS:  # a column of the table, not a part of a date
            predict = _predict_by_level if term.op == "level" else _predict_by_interpolation
            predictions = predict(sample.cache[term], target[:half])
            if ((predictions - target[half:]) ** 2).mean() < max_error:
                names.append(term.args[0])
    return names


def _predict_by_level(column: Array, known_target: Floats) -> Floats:
    """Predict the rows that follow those of `known_target` by their level's mean."""
    n_known = len(known_target)
    codes = frames.coded(column)[1] + 1
    means = group_means(codes[:n_known], known_target, int(codes.max()) + 1, NO_PRIOR)
    predictions: Floats = means[codes[n_known:]]
    return predictions


def _predict_by_interpolation(column: Array, known_target: Floats) -> Floats:
    """Predict the rows that follow those of `known_target` from the nearest values among those."""
    known, new = np.split(np.nan_to_num(column, nan=BELOW_ALL_VALUES), [len(known_target)])
    order = np.argsort(known)
    return np.column_stack([np.interp(new, known[order], y[order]) for y in known_target.T])
