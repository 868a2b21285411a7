"""The one rule from an effect and its limit to a verdict."""

import math
from enum import StrEnum
from typing import NamedTuple

from .effect import CONFIDENCE, Effect

ERROR_RATE = (1 - CONFIDENCE) / 2  # so a lone change is sure when its interval excludes zero


class Verdict(StrEnum):
    """What a comparison can conclude, worst first. `decide` gives those that need statistics."""

    BROKEN = "broken"
    WORSE = "worse"
    INCONCLUSIVE = "inconclusive"
    NOT_MEASURED = "not measured"
    TOLERATED = "worse within tolerance"
    CHANGED = "changed"
    BETTER = "better"
    FIXED = "fixed"
    NOISE = "changed within noise"
    NEW = "new"
    IDENTICAL = "identical"


class Limit(NamedTuple):
    """What an effect is held to.

    Sure harm fails if it is over `tolerance`. Harm that is over the tolerance but not sure passes
    only if its interval stays under `large`.
    """

    tolerance: float = 0.0
    large: float = math.inf


def decide(
    effect: Effect, limit: Limit, among: float = 1, error_rate: float = ERROR_RATE
) -> Verdict:
    """Judge one of `among` effects, which share the error rate equally (Bonferroni)."""
    if effect.p_value * among < error_rate:
        if effect.change < 0:
            return Verdict.BETTER
        return Verdict.WORSE if effect.change > limit.tolerance else Verdict.TOLERATED
    if effect.change > limit.large or (
        is_suspect(effect, limit, among) and effect.high > limit.large
    ):
        return Verdict.INCONCLUSIVE
    return Verdict.NOISE


def is_suspect(effect: Effect, limit: Limit, among: float = 1) -> bool:
    """Tell whether the harm is over the tolerance, and stands out among the effects.

    Of many harmless effects, some rise by luck. One stands out if luck would give such a rise to
    any of them less than half of the time. For a lone effect, any rise does.
    """
    return effect.change > limit.tolerance and effect.p_value * among <= 0.5
