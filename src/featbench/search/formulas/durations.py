"""Spans of time as formulas write them, such as "28d" or "6h"."""

import re

DAYS_IN = {"w": 7.0, "d": 1.0, "h": 1 / 24, "min": 1 / 1_440, "s": 1 / 86_400}


def in_days(span: str | float) -> float:
    """Read a span such as "28d" as days. A number is in the time's own unit, and stays as it is."""
    if not isinstance(span, str):
        return span
    match = re.fullmatch(r"\s*(\d+\.?\d*)\s*([a-z]+)\s*", span.lower())
    if not match or match[2] not in DAYS_IN:
        raise ValueError(f"{span!r} should be a number and one of w, d, h, min and s, such as 28d")
    return float(match[1]) * DAYS_IN[match[2]]


def as_span(days: float) -> str:
    """Write a number of days in the largest unit, up to days, in which it is whole."""
    for unit in ("d", "h", "min"):
        count = days / DAYS_IN[unit]
        if abs(count - round(count)) < 1e-6 and round(count):
            return f"{round(count)}{unit}"
    return f"{days / DAYS_IN['s']:.3f}".rstrip("0").rstrip(".") + "s"
