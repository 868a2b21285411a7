"""The range to which a formula is clipped, so that a near-zero divisor cannot wreck a model."""

from collections.abc import Iterable

import numpy as np

from ...core.types import Columns, Floats
from .evaluation import evaluator
from .terms import Term, call

QUANTILE_ROWS = 1_000  # the quantiles come from this many rows, since sorting is slow
TAIL = 0.003  # the share of values at each end that lies outside the bulk
MARGIN = 2  # a value further from the bulk than this many times its width is an outlier


def robust_bounds(values: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each formula's lowest and highest value, leaving out outliers, and its median.

    `values` has a row for each formula, and each result has the shape (formulas, 1).
    """
    head = values[:, :QUANTILE_ROWS]
    finite = np.isfinite(head)
    ordered = np.sort(np.where(finite, head, np.inf))
    last_finite = finite.sum(axis=1, keepdims=True) - 1
    positions = np.maximum(np.round(last_finite * np.array([TAIL, 0.5, 1 - TAIL])), 0).astype(int)
    # A formula with no finite value gets 0 for all three.
    quantiles = np.nan_to_num(np.take_along_axis(ordered, positions, axis=1), posinf=0)
    low, median, high = quantiles.T[:, :, None]

    margin = np.where(high > low, MARGIN * (high - low), 1 + abs(high))
    smallest = np.fmin.reduce(values, axis=1, keepdims=True)
    largest = np.fmax.reduce(values, axis=1, keepdims=True)
    return np.fmax(smallest, low - margin), np.fmin(largest, high + margin), median


def with_bounds(terms: Iterable[Term], X: Columns) -> list[Term]:
    """Wrap each term so that it stays within its range on X, and is its median where undefined."""
    evaluate = evaluator(X)
    wrapped = []
    for term in terms:
        low, high, median = (float(x.item()) for x in robust_bounds(evaluate(term)[None]))
        wrapped.append(call("bounded", term, low, high, median))
    return wrapped
