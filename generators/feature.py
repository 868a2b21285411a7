"""Defines a feature: a way to draw inputs, and a formula that gives the target from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

# This package needs only numpy, so it does not import featbench's own types.
Floats: TypeAlias = NDArray[np.floating[Any]]
DrawInputs: TypeAlias = Callable[[np.random.Generator, int], Floats]

MAX_ROWS = 20_000_000


@dataclass(frozen=True)
class Feature:
    """A formula for a model to learn from its raw inputs.

    Parameters
    ----------
    formula : str
        The formula as reports show it. It is never evaluated.
    inputs : callable
        Takes a `numpy.random.Generator` and a number of rows, and returns an array of shape
        (rows, columns). `uniform` makes such a function.
    target : callable
        Takes one array for each input column, and returns the target of each row.
    tail : {"light", "heavy", "unbounded"}, default="light"
        "heavy" if a few extreme rows decide the score, and "unbounded" if the target's variance is
        infinite. The feature's bands allow for it.

    Examples
    --------
    >>> area = Feature("x1 * x2", uniform((0, 1), (0, 5)), lambda x1, x2: x1 * x2)
    >>> X, y = area.sample(100, seed=0)
    >>> X.shape, y.shape
    ((100, 2), (100,))
    """

    formula: str
    inputs: DrawInputs
    target: Callable[..., Floats]
    tail: Literal["light", "heavy", "unbounded"] = "light"

    def sample(self, rows: int, seed: int | Sequence[int] = 0) -> tuple[Floats, Floats]:
        """Draw rows of inputs, and compute their targets.

        Parameters
        ----------
        rows : int
            How many rows to draw, from 1 to 20 million.
        seed : int or sequence of int, default=0
            The same seed and number of rows give the same data.

        Returns
        -------
        X : ndarray of shape (rows, columns)
            The inputs.
        y : ndarray of shape (rows,)
            The targets.
        """
        if not isinstance(rows, Integral) or not 1 <= rows <= MAX_ROWS:
            raise ValueError(f"rows is {rows!r}, should be a whole number from 1 to {MAX_ROWS:,}")
        X = self.inputs(np.random.default_rng(seed), rows)
        return X, self.target(*X.T)


def uniform(*ranges: tuple[float, float]) -> DrawInputs:
    """Make a function that draws independent, uniformly distributed inputs.

    Parameters
    ----------
    *ranges : tuple of (float, float)
        The lowest and the highest value of each column.

    Returns
    -------
    callable
        A function to pass to `Feature` as its `inputs`.

    Examples
    --------
    >>> draw = uniform((0, 1), (10, 20))
    >>> draw(np.random.default_rng(0), 2).round(2)
    array([[ 0.64, 10.41],
           [ 0.27, 10.17]])
    """
    low, high = np.array(ranges, dtype=float).T

    def draw(rng: np.random.Generator, rows: int) -> Floats:
        # Scaling whole columns in place is far faster than rng.uniform with arrays as bounds.
        X = rng.random((len(ranges), rows)).T
        X *= high - low
        X += low
        return X

    return draw
