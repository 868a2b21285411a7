"""Rounding the constants in formulas, so that people can read them."""

import math


def round_to_scale(value: float, scale: float, digits: int = 2) -> float:
    """Round `value` to the decimal place at which `scale` has this many significant digits."""
    magnitude = math.floor(math.log10(abs(scale) or 1))
    return round(float(value), digits - 1 - magnitude) + 0.0  # adding zero turns -0.0 into 0.0


def round_significant(value: float, digits: int) -> float:
    """Round `value` to this many significant digits."""
    return round_to_scale(value, value, digits)
