"""Features that are statistics of many inputs, such as their maximum."""

from functools import reduce

import numpy as np

from .feature import Feature, Floats, uniform

BITS = 50


def _draw_bits(rng: np.random.Generator, rows: int) -> Floats:
    """Draw rows of zeros and ones, in which every count of ones is equally likely.

    Independent bits would crowd the counts around 25, so the count is drawn first.
    """
    count = rng.integers(1, BITS, size=(rows, 1), endpoint=True)
    X = (np.arange(BITS) < count).astype(float)
    return rng.permuted(X, axis=1, out=X)


def _stddev(*x: Floats) -> Floats:
    mean = sum(x) / len(x)
    return np.sqrt(sum((column - mean) ** 2 for column in x) / len(x))


def _count_positive(*x: Floats) -> Floats:
    counts: Floats = np.sum([column > 0 for column in x], axis=0, dtype=float)
    return counts


counts = Feature("how many of 50 inputs exceed 0", _draw_bits, _count_positive)
maximum = Feature("max(x1..x10)", uniform(*[(1, 100)] * 10), lambda *x: reduce(np.maximum, x))
stddev = Feature("standard deviation of x1..x10", uniform(*[(0, 100)] * 10), _stddev)
summation = Feature("x1 + ... + x10", uniform(*[(0, 10)] * 10), lambda *x: reduce(np.add, x))
