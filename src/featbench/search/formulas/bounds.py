"""The range to which a formula is clipped, so that a near-zero divisor cannot wreck a model."""

import numpy as np

from ...core.types import Floats
from .functions import BOUNDED
from .terms import PRODUCT, Term, call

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


def with_bounds(term: Term, values: Floats) -> Term:
    """Wrap a term so that it stays within the range of these values, and is never undefined.

    An earlier value of a series is no outlier merely because the series has grown since training.
    """
    step = max(1, len(values) // QUANTILE_ROWS)  # the rows may be in time order
    spread_out = np.concatenate([values[start::step] for start in range(step)])
    low, high, median = (float(x.item()) for x in robust_bounds(spread_out[None]))
    if any(part.op.looks_back for part in term.walk()) and term.op != PRODUCT:
        return call(BOUNDED, term, None, None, median)
    return call(BOUNDED, term, low, high, median)
