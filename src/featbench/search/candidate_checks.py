"""Why a candidate feature cannot be judged, if it cannot."""

from typing import Any

import numpy as np

from ..core import frames
from ..data.tables import Rows
from .candidate_columns import columns_of, is_transformer, transformed
from .formulas.terms import Term

MOST_UNDEFINED = 0.1
LEAK = "so any gain may be a leak; put target encoding in a transformer or a Pipeline"


def problem_with(name: str, candidate: Any, rows: Rows) -> str:
    X, y = rows.X, frames.coded(rows.y)[1] if rows.y.dtype.kind == "O" else rows.y * 1.0
    if frames.is_frame(X) and name in frames.labels(X):
        return "the table already has a column of this name"
    try:
        if is_transformer(candidate):
            data = rows.select(*rows.folds.parts[0])
            return "" if transformed(candidate, data.X, data.y, data.X_test) else "adds no column"
        columns = columns_of(candidate, X)
    except Exception as error:
        return f"raises {type(error).__name__}: {error}"
    numbers = [values for values in columns if values.dtype.kind != "O"]
    for values in numbers:
        undefined = np.isinf(values) | (np.isnan(values) & ~frames.gaps(X))
        if undefined.mean() > MOST_UNDEFINED:
            cause = (
                "divides by zero or overflows"
                if np.isinf(values).any()
                else "divides zero by zero or is otherwise undefined"
            )
            return f"{cause} in {undefined.sum():,} of {len(y):,} rows; say what it should be there"
    if all(len(frames.coded(values)[0]) < 2 for values in columns):
        return "is constant"
    known = [(values[np.isfinite(values)], y[np.isfinite(values)]) for values in numbers]
    if any(_copies(*pair) for pair in known):
        return "copies the target, so any gain would be a leak"
    if isinstance(candidate, Term):  # it can read nothing but its row
        return ""
    try:
        columns_of(candidate, frames.take(X, np.arange(len(y) // 2)))
    except Exception as error:
        return f"must be computed from the rows that it is given; on half of them: {error}"
    if _follows_the_index(candidate, X, columns):
        return f"follows the row index, not the row's values, {LEAK}"
    return f"matches the target's group means, {LEAK}" * any(
        _is_group_means(*pair) for pair in known
    )


def _copies(values: Any, y: Any) -> bool:
    """Whether the values are the target, rescaled or through any monotone function."""
    ranks = [np.unique(column, return_inverse=True)[1] for column in (values, y)]
    with np.errstate(all="ignore"):
        return any(abs(np.corrcoef(*pair)[0, 1]) > 1 - 1e-9 for pair in ((values, y), ranks))


def _follows_the_index(candidate: Any, X: Any, columns: list[Any]) -> bool:
    """An index of dates, or of several levels, is data in its own right."""
    if (
        not frames.is_pandas(X)
        or X.index.nlevels > 1
        or X.index.dtype.kind == "M"
        or not X.index.is_unique
    ):
        return False
    relabelled = X.set_axis(X.index[np.random.RandomState(0).permutation(len(X))])
    again, other = (
        [frames.as_bytes(c) for c in columns_of(candidate, rows)] for rows in (X, relabelled)
    )
    return other != again == [frames.as_bytes(column) for column in columns]


def _is_group_means(values: Any, y: Any) -> bool:
    """Whether rows that share a value have means closer to a line in it than chance allows."""
    from scipy.special import fdtr

    levels, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
    means, shared = np.bincount(codes, y) / sizes, sizes > 1
    if shared.sum() < 3:
        return False
    within = np.mean(np.bincount(codes, (y - means[codes]) ** 2)[shared] / (sizes[shared] - 1))
    levels, means, weights = levels[shared], means[shared], np.sqrt(sizes[shared])
    design = np.column_stack([weights, weights * (levels - levels.mean()) / levels.std()])
    off = weights * means - design @ np.linalg.lstsq(design, weights * means, rcond=None)[0]
    ratio = (off**2).sum() / (len(levels) - 2) / max(within, 1e-300)
    return bool(ratio < 0.5 and fdtr(len(levels) - 2, (sizes - 1).sum(), ratio) < 1e-5)
