"""What a feature is: a way to draw inputs, and a formula of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.floating[Any]]
Inputs: TypeAlias = Callable[[np.random.Generator, int], Array]

MAX_ROWS = 20_000_000


@dataclass(frozen=True)
class Feature:
    """A formula for a model to learn from its raw inputs.

    `target` takes one array per input column. `tail` is "heavy" if a few extreme rows decide the
    score, and "unbounded" if the target's variance is infinite; it shapes the feature's bands.

    >>> area = Feature("x1 * x2", uniform((0, 1), (0, 5)), lambda x1, x2: x1 * x2)
    >>> area.sample(100, seed=0)[0].shape
    (100, 2)
    """

    formula: str
    inputs: Inputs
    target: Callable[..., Array]
    tail: Literal["light", "heavy", "unbounded"] = "light"

    def sample(self, rows: int, seed: int | Sequence[int] = 0) -> tuple[Array, Array]:
        """Draw inputs `X` of shape (rows, columns) and targets `y` of shape (rows,)."""
        if not isinstance(rows, Integral) or not 1 <= rows <= MAX_ROWS:
            raise ValueError(f"rows is {rows!r}, should be a whole number from 1 to {MAX_ROWS:,}")
        X = self.inputs(np.random.default_rng(seed), rows)
        return X, self.target(*X.T)


def uniform(*ranges: tuple[float, float]) -> Inputs:
    """Independent real inputs, one column for each (low, high) range."""
    low, high = np.array(ranges, dtype=float).T

    def draw(rng: np.random.Generator, rows: int) -> Array:
        # In place, and column by column in memory: rng.uniform with array bounds is far slower.
        X = rng.random((len(ranges), rows)).T
        X *= high - low
        X += low
        return X

    return draw
