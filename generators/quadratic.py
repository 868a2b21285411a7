"""The distance between the real roots of ax^2 + bx + c."""

import numpy as np

from .feature import Array, Feature


def _solvable(rng: np.random.Generator, rows: int) -> Array:
    X = np.empty((0, 3))
    while (missing := rows - len(X)) > 0:
        drawn = rng.uniform(-10, 10, (missing * 5 // 3 + 8, 3))  # 63% are solvable
        a, b, c = drawn.T
        solvable = drawn.compress((a != 0) & (b**2 > 4 * a * c), axis=0)
        X = np.concatenate([X, solvable[:missing]])
    return X


def _integers(rng: np.random.Generator, rows: int) -> Array:
    return rng.integers(-10, 10, (rows, 3)).astype(float)


def _root_gap(a: Array, b: Array, c: Array) -> Array:
    """Zero where there are not two real roots."""
    spread = np.sqrt(np.maximum(b**2 - 4 * a * c, 0))
    return np.divide(spread, np.abs(a), out=np.zeros(len(a)), where=a != 0)


quad_roots = Feature(
    "gap between the roots of ax^2 + bx + c", _solvable, _root_gap, tail="unbounded"
)
quad_roots_published = Feature("the same for integers, 0 without two roots", _integers, _root_gap)
