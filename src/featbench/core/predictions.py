"""A model's predictions for held-out rows, in the one form that every metric reads."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from . import frames
from .types import Array, Floats, Integers

BY_ROW = ("truth", "predicted", "weights", "probabilities", "margins", "rows")


@dataclass(frozen=True)
class Predictions:
    """What a model predicted for some rows, beside the truth.

    For a classifier, `truth` and `predicted` hold codes: each label's position in `classes`.
    """

    truth: Array
    predicted: Array
    weights: Floats | None = None
    spread: float = 1.0  # of a numeric target: RMSE over this is NRMSD
    classes: Array | None = None
    probabilities: Floats | None = None  # a column for each class
    margins: Floats | None = None  # from `decision_function`
    rows: Integers | None = None  # their numbers in the table, if they come from one

    def take(self, positions: Integers) -> "Predictions":
        """Return the predictions at these positions."""
        present = {name: getattr(self, name) for name in BY_ROW if getattr(self, name) is not None}
        return replace(self, **{name: values[positions] for name, values in present.items()})


def concatenate(parts: Sequence[Predictions]) -> Predictions:
    """Join the predictions of several fits. An output that any of them lacks is left out."""
    joined = parts[0]
    for name in BY_ROW:
        arrays = [getattr(part, name) for part in parts]
        complete = all(array is not None for array in arrays)
        joined = replace(joined, **{name: np.concatenate(arrays) if complete else None})  # type: ignore[arg-type]
    return joined


def fingerprint(output: Array, single_precision: bool) -> tuple[str, tuple[float, ...]]:
    """Return a digest of a model's output, and a sketch by which rounding can be told from change.

    The sketch holds how far rounding may move the rest of it, three random projections of the
    output, and its mean.
    """
    flat = np.asarray(output, float).ravel()
    precision = 1e-6 if single_precision else 1e-13
    rounding = 1e-6 * flat.std() + precision * np.sqrt(np.mean(flat**2))
    directions = np.random.RandomState(0).uniform(-1, 1, (3, len(flat)))
    projections = directions @ (flat - flat.mean()) / np.sqrt(len(flat))
    digits = int(np.clip(2 - np.floor(np.log10(rounding or 1e-300)), -300, 300))
    sketch = tuple(round(float(value), digits) for value in (rounding, *projections, flat.mean()))
    return frames.digest(flat.tobytes()), sketch
