"""The paired t test, on differences that the caller has already paired."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

NEGLIGIBLE = 1e-6  # NRMSD differences below this never count


@dataclass(frozen=True)
class Estimate:
    """A mean, its 95% interval, and the two-sided p-value against zero."""

    mean: float
    low: float
    high: float
    p: float


def estimate(differences: Sequence[float], overlap: float = 0.0) -> Estimate:
    """`overlap` is test rows over training rows, for folds that share their training rows.

    That is the correction of Nadeau and Bengio (2003). Without it this is `scipy.stats.ttest_rel`,
    which takes three times as long to import.
    """
    from scipy.special import stdtr, stdtrit

    mean, freedom = fmean(differences), len(differences) - 1
    if freedom == 0:
        return Estimate(mean, -math.inf, math.inf, 1.0)
    variance = math.fsum((value - mean) * (value - mean) for value in differences) / freedom
    error = math.sqrt(variance * (1 / len(differences) + overlap))
    p = float(2 * stdtr(freedom, -abs(mean) / error)) if error else float(mean == 0)
    margin = float(stdtrit(freedom, 0.975)) * error
    return Estimate(mean, mean - margin, mean + margin, p)


def log_ratio(before: float, after: float) -> float:
    if abs(after - before) < NEGLIGIBLE:
        return 0.0
    return math.log(max(after, NEGLIGIBLE)) - math.log(max(before, NEGLIGIBLE))


def typical(scores: Sequence[float]) -> float:
    """The geometric mean, since scores spread by factors."""
    if len(scores) == 1:
        return scores[0]
    return math.exp(fmean(math.log(max(score, 1e-300)) for score in scores))
