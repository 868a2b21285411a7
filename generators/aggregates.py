"""Statistics across many inputs."""

from functools import reduce

import numpy as np

from .feature import Array, Feature, uniform

BITS = 50


def _bits(rng: np.random.Generator, rows: int) -> Array:
    """Draw the count first: independent bits would crowd every count around 25."""
    count = rng.integers(1, BITS, size=(rows, 1), endpoint=True)
    X = (np.arange(BITS) < count).astype(float)
    return rng.permuted(X, axis=1, out=X)


def _stddev(*x: Array) -> Array:
    mean = sum(x) / len(x)
    return np.sqrt(sum((column - mean) ** 2 for column in x) / len(x))


counts = Feature(
    "how many of 50 inputs exceed 0", _bits, lambda *x: np.sum([c > 0 for c in x], 0, float)
)
maximum = Feature("max(x1..x10)", uniform(*[(1, 100)] * 10), lambda *x: reduce(np.maximum, x))
stddev = Feature("standard deviation of x1..x10", uniform(*[(0, 100)] * 10), _stddev)
summation = Feature("x1 + ... + x10", uniform(*[(0, 10)] * 10), lambda *x: reduce(np.add, x))
