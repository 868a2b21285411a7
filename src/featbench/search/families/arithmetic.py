"""Differences, sums, products and ratios of two terms."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from ..family import Family
from ..formulas.functions import DISTANCE
from ..formulas.readers import DATE
from ..formulas.rounding import round_significant
from ..formulas.terms import SUM, Term, call, product, weighted_sum
from ..pool import PAIRED_COLUMNS, FormulaPool
from ..sample import Sample

COMPOUNDED_COLUMNS = 10
SAME_UNIT_FACTOR = 3  # terms whose spreads are within this factor are added as they are
MAX_ZERO_SHARE = 0.05  # a term that is zero in more of the rows is not divided by
MIN_RELATIVE_RANGE = 0.05  # a term that varies less than this is not multiplied
WEIGHT_FACTORS = (0.5, 0.7, 0.9, 1.1, 1.4, 2)  # tried on the second weight of a promising sum


def propose(pool: FormulaPool) -> Iterator[Term]:
    """Combine every two of the best columns."""
    for first, second in combinations(pool.columns[:PAIRED_COLUMNS], 2):
        yield from pairwise(pool.sample, first, second)


def extend(pool: FormulaPool, beam: Sequence[Term]) -> Iterator[Term]:
    """Vary the promising formulas, and combine them with columns and with each other."""
    for index, formula in enumerate(beam):
        if formula.op == SUM:
            yield from reweighted(formula)
        for other in [*pool.columns[:COMPOUNDED_COLUMNS], *beam[:index]]:
            yield from compounds(pool.sample, formula, other)


def pairwise(sample: Sample, first: Term, second: Term) -> Iterator[Term]:
    """Yield the difference, the sum, the product and one ratio of two terms."""
    weight = _matching_weight(sample, first, second)
    yield _with_first_weight_one(weighted_sum((first, 1), (second, -weight)))
    yield _with_first_weight_one(weighted_sum((first, 1), (second, weight)))
    if _is_far_from_zero(sample, first) or _is_far_from_zero(sample, second):
        return
    yield product((first, 1), (second, 1))
    if can_divide_by(sample, second):
        yield ratio(first, second)
    elif can_divide_by(sample, first):
        yield ratio(second, first)


def compounds(sample: Sample, formula: Term, other: Term) -> Iterator[Term]:
    """Yield the ways to extend a promising formula with a column, or with another formula."""
    yield from pairwise(sample, formula, other)
    if can_divide_by(sample, other) and not _is_far_from_zero(sample, other):
        yield ratio(formula, other)
        yield product((formula, 1), (other, -2))
    if formula.op == other.op == SUM:
        yield call(DISTANCE, formula, other)
        if can_divide_by(sample, formula):
            yield ratio(other, formula)


def reweighted(total: Term) -> Iterator[Term]:
    """Yield a sum of two terms with other weights on the second."""
    (first, _), (second, weight) = total.args
    for factor in WEIGHT_FACTORS:
        yield weighted_sum((first, 1), (second, round_significant(weight * factor, 2)))


def ratio(numerator: Term, denominator: Term) -> Term:
    return product((numerator, 1), (denominator, -1))


def can_divide_by(sample: Sample, term: Term) -> bool:
    return bool(np.mean(sample.values(term) == 0) <= MAX_ZERO_SHARE)


def _is_far_from_zero(sample: Sample, term: Term) -> bool:
    """Tell whether a term's zero seems arbitrary, as a date's or a latitude's is.

    To multiply by such a term is almost to multiply by a constant.
    """
    low, high, _ = sample.stats(term)
    return term.op == DATE or high - low < MIN_RELATIVE_RANGE * min(abs(low), abs(high))


def _matching_weight(sample: Sample, first: Term, second: Term) -> float:
    """Return the weight that puts the second term on the scale of the first."""
    weight = sample.stats(first).std / (sample.stats(second).std or 1)
    if 1 / SAME_UNIT_FACTOR < weight < SAME_UNIT_FACTOR:
        return 1
    return round_significant(weight, 1)


def _with_first_weight_one(total: Term) -> Term:
    """Rescale a sum so that its first weight is 1, and sums that differ only in scale are equal."""
    if total.op != SUM or not total.args:
        return total
    first_weight = total.args[0][1]
    return weighted_sum(
        *((part, round_significant(weight / first_weight, 3)) for part, weight in total.args)
    )


FAMILY = Family(propose, extend)
