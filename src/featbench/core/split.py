"""The rows that one fit trains on and is scored on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .frames import as_bytes, digest, take

GAPS = "nan", "None", "<NA>", "NaT"  # format 1 digested missing text as pandas happened to print it
LEFT_OUT = 1 / 200


@dataclass(frozen=True)
class Split:
    X: Any
    y: Any
    X_test: Any
    y_test: Any
    weights: Any = None
    spread: float | None = None  # divides the RMSE, where the test targets' own spread will not do
    formula: Callable[..., Any] | None = None
    classes: Any = None  # all of the table's, if the target can be read as classes
    facts: Mapping[str, Any] = field(default_factory=dict)  # fields for the result
    blocks: Sequence[Any] = ()  # of the test rows: a metric's `errors` are then its value on each

    def with_targets(self, change: Callable[[Any], Any]) -> "Split":
        return replace(self, y=change(self.y), y_test=change(self.y_test), classes=None)

    def thinned(self, seed: int) -> "Split":
        """Without a few training rows: a harmless nudge that moves even an unseeded model."""
        rows = len(self.y)
        dropped = np.random.RandomState(seed).choice(rows, max(1, int(rows * LEFT_OUT)), False)
        kept = np.delete(np.arange(rows), dropped)
        weights = None if self.weights is None else self.weights[kept]
        return replace(self, X=take(self.X, kept), y=self.y[kept], weights=weights)

    def digest(self, expected: str = "") -> str:
        parts = [
            p for p in (self.X, self.y, self.X_test, self.y_test, self.weights) if p is not None
        ]
        digests = (digest(b"".join(as_bytes(part, gap) for part in parts)) for gap in GAPS)
        first = next(digests)
        return expected if expected and first != expected and expected in digests else first
