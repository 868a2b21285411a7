"""How the target moves with a feature, for a report's small plots."""

from typing import NamedTuple

import numpy as np

from ..core import frames
from ..core.bins import FEWEST_ROWS
from ..core.types import Array, Floats

MOST_BINS = 12


class Target(NamedTuple):
    """The target as numbers that can be averaged. For classes, it says which one they count."""

    values: Floats
    counted_class: str | None = None


def as_target(y: Array, is_classification: bool) -> Target:
    """Return the target, or an indicator of the rarer of two classes or the commonest of more."""
    if not is_classification:
        return Target(y.astype(float))
    classes, codes = frames.coded(y)
    counts = np.bincount(codes)
    # A report names no class that only a few rows have.
    can_name_rarer = len(classes) == 2 and counts.min() >= FEWEST_ROWS
    code = int(counts.argmin() if can_name_rarer else counts.argmax())
    name = frames.as_text(classes[code]) if counts[code] >= FEWEST_ROWS else "its commonest class"
    return Target((codes == code).astype(float), name)


def trend(feature: Floats, target: Floats) -> list[tuple[float, float]]:
    """Return the mean feature and the mean target in each of a few bins of the feature.

    Equal values share a bin, and every bin has enough rows to give none of them away.
    """
    order = np.argsort(feature, kind="stable")
    feature, target = feature[order], target[order]
    size = max(FEWEST_ROWS, len(feature) // MOST_BINS)
    starts = [0]
    for start in np.flatnonzero(np.diff(feature) > 0) + 1:
        if start - starts[-1] >= size and len(feature) - start >= max(FEWEST_ROWS, size // 4):
            starts.append(int(start))
    bins = zip(np.split(feature, starts[1:]), np.split(target, starts[1:]), strict=True)
    return [(float(x.mean()), float(y.mean())) for x, y in bins]
