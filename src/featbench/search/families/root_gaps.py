"""The distance between the two roots of a quadratic whose coefficients are columns."""

from collections.abc import Iterator, Sequence
from itertools import permutations

from ..formulas.terms import Term, call, product, weighted_sum


def root_gaps(columns: Sequence[Term]) -> Iterator[Term]:
    """Yield sqrt(max(b ** 2 - 4 * a * c, 0)) / abs(a) for every choice of a, b and c."""
    for a, b, c in permutations(columns, 3):
        discriminant = weighted_sum((product((b, 2)), 1), (product((a, 1), (c, 1)), -4))
        yield product((call("sqrt", call("max", discriminant, 0.0)), 1), (call("abs", a), -1))
