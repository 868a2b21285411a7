"""Describing a column in a few figures, and saying how two such descriptions differ."""

import numpy as np

from ..core import frames
from ..core.table_record import ColumnProfile
from ..core.types import Array

SAMPLED_ROWS = 50_000
COMMON_LEVEL = 0.02  # the share of the rows from which a level counts
# A column has changed if its gaps, or its mean or spread as a share of the spread, move this far.
GAPS_MOVE, VALUES_MOVE = 0.05, 0.25


def profile_of(values: Array) -> ColumnProfile:
    """Describe a plain column."""
    sample = values[:: max(1, len(values) // SAMPLED_ROWS)]
    known = sample[~frames.is_missing(sample)]
    gaps = _rounded(1 - len(known) / len(sample))
    if sample.dtype.kind != "O":
        numbers = frames.as_floats(known)
        figures = _spread_and_mean(numbers[np.isfinite(numbers)])
        return ColumnProfile("dates" if sample.dtype.kind == "M" else "numbers", gaps, *figures)
    levels, codes = frames.coded(known)
    common = np.flatnonzero(np.bincount(codes) >= COMMON_LEVEL * len(known))
    digest = frames.digest(frames.as_bytes([levels[code] for code in common]))[:8]
    return ColumnProfile("text", gaps, *_spread_and_mean(codes), digest)


def _spread_and_mean(numbers: Array) -> tuple[float, float]:
    """Return the spread, and the mean as a multiple of it. A constant gives nothing away."""
    with np.errstate(all="ignore"):
        spread = _rounded(float(np.abs(numbers - numbers.mean()).mean())) if len(numbers) else 0.0
    if not 0 < spread < np.inf or numbers.min() == numbers.max():
        return 0.0, 0.0
    return spread, round(float(numbers.mean()) / spread, 1)


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")


def difference(old: ColumnProfile, new: ColumnProfile) -> str:
    """Put the plainest difference in words that follow the column's name, or return ""."""
    if abs(new.gaps - old.gaps) >= GAPS_MOVE:
        return f"has gaps in {new.gaps:.0%} of rows, not {old.gaps:.0%}"
    if new.kind != old.kind:
        return f"has another type: {new.kind}, not {old.kind}"
    if new.levels != old.levels:
        return "has other levels"
    if old.spread and not new.spread:
        return "is constant"
    moves = abs(new.mean - old.mean), abs(new.spread - old.spread)
    if max(moves) <= VALUES_MOVE * max(old.spread, new.spread):
        return ""
    if new.kind != "numbers" or not old.spread:
        return "has other values"
    if moves[1] > VALUES_MOVE * max(old.spread, new.spread):
        factor = float(f"{new.spread / old.spread:.2g}")
        return f"may have other units (×{factor:,g})"
    return "is shifted"
