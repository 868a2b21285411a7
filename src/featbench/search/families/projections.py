"""The weighted sum of columns that best predicts the target, which a tree can only approximate."""

from collections.abc import Iterator

from ..family import Family
from ..formulas.rounding import round_significant
from ..formulas.terms import Term, weighted_sum
from ..least_squares import least_squares
from ..pool import FormulaPool

MAX_TERMS = 8  # so that the formula stays readable


def propose(pool: FormulaPool) -> Iterator[Term]:
    """Yield a least-squares fit for each output, scaled so that its first weight is 1."""
    if len(pool.columns) > 1:
        for fit in least_squares(pool.sample, pool.columns, MAX_TERMS):
            if len(fit) > 1:
                yield weighted_sum(*((t, round_significant(w / fit[0][1], 3)) for t, w in fit))


FAMILY = Family(propose)
