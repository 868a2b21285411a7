"""Numbers and lists as people read them."""

import math
from collections.abc import Iterable


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def percent(change: float) -> str:
    """A change as a percentage or, beyond a factor of three, as a multiple."""
    return f"×{number(1 + change)}" if change >= 2 else f"{change:+.1%}"


def interval(change: float, low: float, high: float) -> str:
    bounded = math.isfinite(low) and high < 1e100
    return percent(change) + (f" ({percent(low)} to {percent(high)})" if bounded else "")


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{number(seconds * scale)} {unit}"


def listed(names: Iterable[str], most: int = 12, separator: str = ", ") -> str:
    shown = list(names)
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return separator.join(shown[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
