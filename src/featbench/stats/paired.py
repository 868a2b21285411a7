"""t tests on paired scores. Each takes units (seeds, folds or rows) along its first axis."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from statistics import fmean
from typing import Any, TypeVar

import numpy as np

from ..core.result import NEGLIGIBLE, Result

T = TypeVar("T")


@dataclass(frozen=True)
class Estimate:
    """A mean with its standard error: numbers, or arrays for many tests at once."""

    mean: Any
    error: Any
    freedom: Any

    def p(self, side: int = 1) -> Any:
        """The chance of a mean this far above zero (below, for side -1) if the truth were zero."""
        from scipy.special import stdtr

        with np.errstate(all="ignore"):
            chance = stdtr(self.freedom, -side * np.divide(self.mean, self.error))
        return np.where(np.isnan(chance), 1.0, chance)[()]

    def interval(self, level: float = 0.95) -> tuple[float, float]:
        from scipy.special import stdtrit

        margin = stdtrit(self.freedom, (1 + level) / 2) * self.error if self.freedom else math.inf
        return float(self.mean - margin), float(self.mean + margin)

    @property
    def low(self) -> float:
        return self.interval()[0]

    @property
    def high(self) -> float:
        return self.interval()[1]


def estimate(differences: Any, overlap: float = 0.0, counted: Any = True) -> Estimate:
    """The paired t test, over the units that are `counted`.

    `overlap` is test rows over training rows, for a claim about new rows made from folds that
    share their training rows (Nadeau and Bengio, 2003).
    """
    values = np.asarray(differences, float)
    counted = np.broadcast_to(counted, values.shape)
    count = np.maximum(counted.sum(axis=0), 1)
    mean = values.sum(axis=0, where=counted) / count
    variance = ((values - mean) ** 2).sum(axis=0, where=counted) / np.maximum(count - 1, 1)
    return Estimate(mean, np.sqrt(variance * (1 / count + overlap)), count - 1)


def against_streams(before: Any, after: Any, counted: Any = True) -> Estimate:
    """The mean change, held to how far other random streams move the new model on the same data.

    `after` has a first axis of streams.
    """
    change = estimate(after.mean(axis=0) - before, counted=counted)
    streams, units = len(after), change.freedom + 1
    variance = after.var(axis=0, ddof=1).sum(axis=0, where=counted) / units
    return Estimate(
        change.mean, np.sqrt(variance * (1 + 1 / streams) / units), units * (streams - 1)
    )


@dataclass(frozen=True)
class Pairs:
    """Two models' scores on the same seeds or folds, on a scale where a rise is relative harm."""

    before: Any  # by unit
    after: Any  # by stream, then unit
    logarithmic: bool

    @classmethod
    def of(cls, before: Sequence[Result], *after: Sequence[Result]) -> "Pairs":
        old, *new = scores = np.array([[r.score for r in side] for side in (before, *after)])
        if not before[0].metric:
            moved = np.where(np.abs(new - old) < NEGLIGIBLE, old, new)
            return cls(np.log(old.clip(NEGLIGIBLE)), np.log(moved.clip(NEGLIGIBLE)), True)
        if not before[0].maximise and (scores > 0).all():
            return cls(np.log(old), np.log(new), True)
        scale = (abs(old.mean()) or np.abs(scores).mean() or 1) * (-1 if before[0].maximise else 1)
        return cls(old / scale, np.divide(new, scale), False)

    @property
    def harms(self) -> Any:
        return self.after.mean(axis=0) - self.before

    def paired(self, overlap: float = 0.0) -> Estimate:
        return estimate(self.harms, overlap)

    def unpaired(self) -> Estimate:
        """Twice the degrees of freedom: the better test where the units differ only by noise."""
        old, new = estimate(self.before), estimate(self.after[0])
        return Estimate(new.mean - old.mean, math.hypot(old.error, new.error), 2 * old.freedom)

    def streams(self) -> Estimate | None:
        return against_streams(self.before, self.after) if len(self.after) > 1 else None

    def relative(self, harm: float) -> float:
        """As a plain fraction: 0.5 is half as bad again."""
        return fraction(harm) if self.logarithmic else float(harm)

    def figures(self, found: Estimate, level: float = 0.95) -> tuple[float, float, float]:
        """The change and its interval, as plain fractions."""
        low, high = found.interval(level)
        return self.relative(found.mean), self.relative(low), self.relative(high)


def holm(chances: Mapping[T, float], error_rate: float) -> list[T]:
    """Those that are sure, with the error rate held over them all."""
    ranked = sorted(chances, key=chances.__getitem__)
    sure = (chances[key] * (len(ranked) - place) < error_rate for place, key in enumerate(ranked))
    return ranked[: sum(takewhile(bool, sure))]


def fraction(log_change: float) -> float:
    """A log ratio as a plain change, without overflowing."""
    return math.expm1(min(log_change, 700))


def log_ratio(before: float, after: float) -> float:
    if abs(after - before) < NEGLIGIBLE:
        return 0.0
    return math.log(max(after, NEGLIGIBLE)) - math.log(max(before, NEGLIGIBLE))


def typical(scores: Sequence[float]) -> float:
    """The geometric mean where there is one, since errors spread by factors."""
    if len(scores) == 1 or min(scores) <= 0:
        return fmean(scores)
    return math.exp(fmean(map(math.log, scores)))
