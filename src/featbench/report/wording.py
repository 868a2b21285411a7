"""Writing numbers and lists as people read them."""

from collections.abc import Iterable

HUGE = 1e6  # from here on, a percentage or a multiple is written with an exponent
UNBOUNDED = 1e100  # an interval that reaches this far says nothing, so it is left out


def number(value: float | None) -> str:
    """Write three significant digits or, from 100 to a billion, a whole number."""
    if value is None:
        return "-"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def percent(change: float) -> str:
    """Write a relative change as a percentage or, from threefold upwards, as a multiple.

    >>> [percent(change) for change in (0.05, -0.5, 4, -25, 1e300, -1e9)]
    ['+5.0%', '-50.0%', '×5', '-2,500%', '×1e+300', '-1e+11%']
    """
    if change >= 2:
        return f"×{_short(1 + change)}"
    if change <= -10:
        return f"{_short(100 * change)}%"
    return f"{change:+.1%}"


def _short(value: float) -> str:
    return number(value) if abs(value) < HUGE else f"{value:.3g}"


def interval(change: float, low: float, high: float) -> str:
    """Write a relative change, followed by its interval if that has two ends.

    >>> interval(0.05, 0.01, 0.09)
    '+5.0% (+1.0% to +9.0%)'
    """
    if abs(low) < UNBOUNDED and abs(high) < UNBOUNDED:
        return f"{percent(change)} ({percent(low)} to {percent(high)})"
    return percent(change)


def duration(seconds: float) -> str:
    """Write a time in seconds, milliseconds or microseconds, whichever suits it."""
    if seconds >= 1:
        return f"{number(seconds)} s"
    if seconds >= 1e-3:
        return f"{number(seconds * 1e3)} ms"
    return f"{number(seconds * 1e6)} µs"


def listed(names: Iterable[str], most: int = 12, separator: str = ", ") -> str:
    """Join the first `most` names, and say how many more there are."""
    all_names = list(names)
    rest = f" and {len(all_names) - most:,} more" if len(all_names) > most else ""
    return separator.join(all_names[:most]) + rest


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in "1 case" and "2 cases"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
