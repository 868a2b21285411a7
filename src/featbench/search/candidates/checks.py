"""Why a candidate cannot be judged: it fails, is undefined or constant, or reads the target."""

from typing import Any

import numpy as np

from ...core import frames
from ...core.types import Array, Columns, Floats
from ...data.rows import Rows
from ..formulas.terms import Term
from .columns import (
    Candidate,
    Stateless,
    compute_columns,
    is_transformer,
    learnt_column,
    transformer_columns,
)

MAX_UNDEFINED_SHARE = 0.1  # beyond this, the filled-in values would be judged, not the candidate
PERFECT_CORRELATION = 1 - 1e-9  # allows for rounding
# Group means count as copied if they scatter this much less than chance would, and this surely.
MAX_VARIANCE_RATIO, MAX_P_VALUE = 0.5, 1e-5
LEAK_ADVICE = "so any gain may be a leak; put target encoding in a transformer or a Pipeline"


def problem_with(name: str, candidate: Candidate, rows: Rows) -> str:
    """Return what is wrong with a candidate, as a phrase for the user, or "" if nothing is."""
    X = frames.as_columns(rows.X)
    if frames.is_frame(X) and name in frames.labels(X):
        return "the table already has a column of this name"
    try:
        if is_transformer(candidate):  # it is fitted within each fold, so it cannot leak
            train, test = rows.splitter().folds.parts[0]
            X_train, X_test = frames.take(X, train), frames.take(X, test)
            added = transformer_columns(candidate, X_train, rows.y[train], X_test)
            return "" if added else "adds no column"
        if isinstance(candidate, Term) and candidate.learns:  # and so is such a formula
            values = learnt_column(candidate, rows, rows.splitter().folds.parts[0]).train
            return "" if np.ptp(values) else "is constant"
        columns = compute_columns(candidate, X)
    except Exception as error:
        return f"raises {type(error).__name__}: {error}"

    numeric = [values for values in columns if values.dtype.kind != "O"]
    for values in numeric:
        if problem := _too_often_undefined(values, X):
            return problem
    if all(len(frames.coded(values)[0]) < 2 for values in columns):
        return "is constant"
    y = frames.coded(rows.y)[1] if rows.y.dtype.kind == "O" else rows.y * 1.0
    with_target = [(values[np.isfinite(values)], y[np.isfinite(values)]) for values in numeric]
    if any(_copies_target(values, target) for values, target in with_target):
        return "copies the target, so any gain would be a leak"
    if isinstance(candidate, Term):  # a formula can read nothing but its own row
        return ""

    try:
        compute_columns(candidate, frames.take(X, np.arange(len(y) // 2)))
    except Exception as error:
        return f"must be computed from the rows that it is given; on half of them: {error}"
    if frames.is_pandas(X) and _follows_index(candidate, X, columns):
        return f"follows the row index, not the row's values, {LEAK_ADVICE}"
    if any(_matches_group_means(values, target) for values, target in with_target):
        return f"matches the target's group means, {LEAK_ADVICE}"
    return ""


def _too_often_undefined(values: Floats, X: Columns) -> str:
    """Describe the problem, or return "". NaN is fine in a row that has a missing value itself."""
    undefined = np.isinf(values) | (np.isnan(values) & ~frames.gaps(X))
    if undefined.mean() <= MAX_UNDEFINED_SHARE:
        return ""
    if np.isinf(values).any():
        cause = "divides by zero or overflows"
    else:
        cause = "divides zero by zero or is otherwise undefined"
    return f"{cause} in {undefined.sum():,} of {len(values):,} rows; say what it should be there"


def _copies_target(values: Floats, y: Array) -> bool:
    """Tell whether the values are the target, rescaled or through any monotone function."""
    ranks, y_ranks = (np.unique(column, return_inverse=True)[1] for column in (values, y))
    with np.errstate(all="ignore"):
        correlations = np.corrcoef(values, y)[0, 1], np.corrcoef(ranks, y_ranks)[0, 1]
    return any(abs(correlation) > PERFECT_CORRELATION for correlation in correlations)


def _follows_index(candidate: Stateless, X: Any, columns: list[Array]) -> bool:
    """Tell whether a function's `columns` change when the index of a pandas frame is shuffled.

    If so, it looks rows up in something else, such as the target. An index of dates, of several
    levels or with repeats is data in its own right, and may be used.
    """
    if X.index.nlevels > 1 or X.index.dtype.kind == "M" or not X.index.is_unique:
        return False
    relabelled = X.set_axis(X.index[np.random.RandomState(0).permutation(len(X))])
    first = [frames.as_bytes(column) for column in columns]
    repeated = [frames.as_bytes(column) for column in compute_columns(candidate, X)]
    shuffled = [frames.as_bytes(column) for column in compute_columns(candidate, relabelled)]
    return repeated == first and shuffled != first  # a random function changes in any case


def _matches_group_means(values: Floats, y: Array) -> bool:
    """Tell whether the values look like a target encoding that was learnt from these very rows.

    Group the rows by value. An honest feature leaves the groups' target means scattered about any
    line by at least their sampling error. This is an F test for a scatter that is too small.
    """
    from scipy.special import fdtr

    levels, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
    means = np.bincount(codes, y) / sizes
    shared = sizes > 1
    if shared.sum() < 3:  # a line passes through any two means
        return False
    squared_deviations = np.bincount(codes, (y - means[codes]) ** 2)
    variance_within = np.mean(squared_deviations[shared] / (sizes[shared] - 1))

    levels, means, weights = levels[shared], means[shared], np.sqrt(sizes[shared])
    design = np.column_stack([weights, weights * (levels - levels.mean()) / levels.std()])
    line = design @ np.linalg.lstsq(design, weights * means, rcond=None)[0]
    degrees_of_freedom = len(levels) - 2
    variance_about_line = ((weights * means - line) ** 2).sum() / degrees_of_freedom

    ratio = variance_about_line / max(variance_within, 1e-300)
    p_value = fdtr(degrees_of_freedom, (sizes - 1).sum(), ratio)
    return bool(ratio < MAX_VARIANCE_RATIO and p_value < MAX_P_VALUE)
