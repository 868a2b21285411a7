"""Features whose target is the distance between the real roots of ax^2 + bx + c."""

import numpy as np

from .feature import Feature, Floats


def _draw_solvable(rng: np.random.Generator, rows: int) -> Floats:
    """Draw coefficients a, b and c, keeping only those that give two real roots."""
    X = np.empty((0, 3))
    while (missing := rows - len(X)) > 0:
        # About 63% are solvable, so this many are usually enough.
        drawn = rng.uniform(-10, 10, (missing * 5 // 3 + 8, 3))
        a, b, c = drawn.T
        solvable = drawn.compress((a != 0) & (b**2 > 4 * a * c), axis=0)
        X = np.concatenate([X, solvable[:missing]])
    return X


def _draw_integers(rng: np.random.Generator, rows: int) -> Floats:
    return rng.integers(-10, 10, (rows, 3)).astype(float)


def _root_gap(a: Floats, b: Floats, c: Floats) -> Floats:
    """Compute the distance between the two real roots, or 0 where there are not two."""
    discriminant = np.maximum(b**2 - 4 * a * c, 0)
    return np.divide(np.sqrt(discriminant), np.abs(a), out=np.zeros(len(a)), where=a != 0)


quad_roots = Feature(
    "gap between the roots of ax^2 + bx + c", _draw_solvable, _root_gap, tail="unbounded"
)
quad_roots_published = Feature(
    "the same for integers, 0 without two roots", _draw_integers, _root_gap
)
