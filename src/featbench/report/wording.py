"""Numbers and lists as people read them."""

import math
from collections.abc import Iterable

from ..judge.paired import Estimate


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if 100 <= value < 1e6 else f"{value:.3g}"


def factor(log_ratio: float) -> str:
    """A change as a percentage or, beyond a factor of three, as a multiple."""
    ratio = math.exp(min(log_ratio, 700))
    if 1 / 3 < ratio < 3:
        return f"{ratio - 1:+.1%}"
    return f"×{number(ratio)}"


def effect(estimate: Estimate | None) -> str:
    if estimate is None:
        return "-"
    if math.isinf(estimate.high):
        return factor(estimate.mean)
    return f"{factor(estimate.mean)} ({factor(estimate.low)} to {factor(estimate.high)})"


def listed(names: Iterable[str], most: int = 12) -> str:
    shown = list(names)
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
