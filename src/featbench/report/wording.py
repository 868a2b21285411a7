"""Writing numbers and lists as people read them."""

from collections.abc import Iterable, Sequence

BARS = "▁▂▃▄▅▆▇█"
HUGE = 1e6  # from here on, a percentage is written with an exponent
UNBOUNDED = 1e100  # an interval that reaches this far says nothing, so it is left out


def number(value: float | None) -> str:
    """Write three significant digits or, from 100 to a billion, a whole number."""
    if value is None:
        return "-"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def percent(change: float) -> str:
    """Write a relative change as a percentage, however large it is.

    >>> [percent(change) for change in (0.05, -0.5, 4, -25, 1e300)]
    ['+5.0%', '-50.0%', '+400%', '-2,500%', '+1e+302%']
    """
    if abs(round(change, 3)) < 1:
        return f"{change:+.1%}"
    return f"{change:+,.0%}" if abs(100 * change) < HUGE else f"{100 * change:+.3g}%"


def interval(change: float, low: float, high: float) -> str:
    """Write a relative change, followed by its interval if that has two ends.

    >>> interval(0.05, 0.01, 0.09)
    '+5.0% (+1.0% to +9.0%)'
    """
    if abs(low) < UNBOUNDED and abs(high) < UNBOUNDED:
        return f"{percent(change)} ({percent(low)} to {percent(high)})"
    return percent(change)


def change_of_score(harm: float, low: float, high: float, maximise: bool) -> str:
    """Write a harm and its interval in the score's own direction, so that a worse AUC is negative.

    >>> change_of_score(0.05, 0.01, 0.09, maximise=True)
    '-5.0% (-9.0% to -1.0%)'
    """
    return interval(0 - harm, 0 - high, 0 - low) if maximise else interval(harm, low, high)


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


def at_most(lines: Sequence[str], most: int) -> list[str]:
    """Keep the first lines of a list, and say how many more there are if that saves any room."""
    surplus = len(lines) - most
    return [*lines[:most], f"and {surplus:,} more like these"] if surplus > 1 else list(lines)


def counted(count: int, noun: str) -> str:
    """Write a count with its noun, as in "1 case" and "2 cases"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def bars(values: Sequence[float]) -> str:
    """Draw some values as a row of bars, from the lowest value to the highest.

    >>> bars([0, 1, 7])
    '▁▂█'
    """
    low, span = min(values), max(values) - min(values) or 1
    return "".join(BARS[round((value - low) / span * (len(BARS) - 1))] for value in values)
