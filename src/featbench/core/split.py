"""The rows that one fit trains on and is scored on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from .frames import as_bytes, digest, take
from .types import Array, Floats, Inputs, Integers

THINNING = 1 / 200  # the share of the training rows that a further fit leaves out


@dataclass(frozen=True)
class Split:
    """Training rows and test rows, with what is needed to score the test rows."""

    X: Inputs
    y: Array
    X_test: Inputs
    y_test: Array
    weights: Floats | None = None  # of the training rows
    spread: float | None = None  # divides the RMSE, where the test targets' own spread will not do
    formula: Callable[..., Array] | None = None
    classes: Array | None = None  # all of the table's, if the target can be read as classes
    facts: Mapping[str, object] = field(default_factory=dict)  # fields for the result
    test_weights: Floats | None = None  # a table's own, which weight its scores
    weights_are_optional: bool = False  # a table's own are, and a condition's are what is tested
    test_rows: Integers | None = None  # their numbers in the table
    groups: Array | None = None  # of the training rows
    columns_to_weigh: Sequence[str] = ()  # for their importance to the fitted model
    validation_rows: int = 0  # this many of the first test rows are kept out of the score

    def with_targets(self, change: Callable[[Array], Array]) -> "Split":
        return replace(self, y=change(self.y), y_test=change(self.y_test), classes=None)

    def thinned(self, seed: int) -> "Split":
        """Leave out a few training rows: a harmless nudge that moves even an unseeded model."""
        kept = thinned(np.arange(len(self.y)), np.random.RandomState(seed))
        weights = None if self.weights is None else self.weights[kept]
        groups = None if self.groups is None else self.groups[kept]
        return replace(self, X=take(self.X, kept), y=self.y[kept], weights=weights, groups=groups)

    def digest(self, gap: str = "nan") -> str:
        """Return a digest of all the values, in which missing text is spelt as `gap`."""
        parts = self.X, self.y, self.X_test, self.y_test, self.weights
        return digest(b"".join(as_bytes(part, gap) for part in parts if part is not None))


def thinned(rows: Integers, rng: np.random.RandomState) -> Integers:
    """Return the rows without a random few."""
    return np.delete(rows, rng.choice(len(rows), max(1, int(len(rows) * THINNING)), False))
