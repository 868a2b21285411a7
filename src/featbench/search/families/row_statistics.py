"""Each row's sum, extremes, spread and count of positive values over a set of similar columns."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ...core.types import Floats
from ..family import Family
from ..formulas.functions import MAX, MIN
from ..formulas.operation import Operation
from ..formulas.readers import NUMBER
from ..formulas.terms import Term, call, weighted_sum
from ..pool import FormulaPool
from ..sample import Sample

MIN_COLUMNS = 3  # other families combine two
SIMILAR_SPREAD_FACTOR = 2  # similar columns have spreads within this factor
INSPECTED_ROWS = 200  # enough to tell whether a column has only two values


def std(*values: Floats) -> Floats:
    """Return each row's standard deviation across the given columns."""
    mean = sum(values) / len(values)
    deviation: Floats = np.sqrt(sum((value - mean) ** 2 for value in values) / len(values))
    return deviation


def count_positive(*values: Floats) -> Floats:
    """Count, in each row, the given columns that are above zero."""
    return np.asarray(sum(value > 0 for value in values), float)


STD = Operation("std", std, "the standard deviation of {all}")
COUNT_POSITIVE = Operation("count_positive", count_positive, "how many of {all} are above zero")


def propose(pool: FormulaPool) -> Iterator[Term]:
    """Yield statistics over the best three similar columns, the best four, and so on."""
    sample, columns = pool.sample, pool.columns
    subsets = (
        tuple(sorted(similar[:size], key=sample.numeric.index))
        for similar in _similar_columns(sample, columns)
        for size in range(MIN_COLUMNS, len(similar) + 1)
    )
    for subset in dict.fromkeys(subsets):
        if all(len(np.unique(sample.cache[term][:INSPECTED_ROWS])) <= 2 for term in subset):
            yield call(COUNT_POSITIVE, *subset)
            continue
        yield weighted_sum(*((term, 1) for term in subset))
        for statistic in (MAX, MIN, STD):
            yield call(statistic, *subset)
        if any(sample.stats(term).low <= 0 for term in subset):
            yield call(COUNT_POSITIVE, *subset)


def _similar_columns(sample: Sample, columns: Sequence[Term]) -> list[list[Term]]:
    """Put each column of numbers in two sets: one by its scale, and one by its name's prefix."""
    sets: dict[Term | str, list[Term]] = defaultdict(list)  # by first member, or by prefix
    for term in columns:
        if term.op == NUMBER:
            matches = (k for k in sets if isinstance(k, Term) and _same_scale(sample, term, k))
            sets[next(matches, term)].append(term)
            prefix = re.split(r"[\W\d_]", term.args[0])[0]
            sets[prefix].append(term)
    return list(sets.values())


def _same_scale(sample: Sample, first: Term, second: Term) -> bool:
    """Tell whether two columns have similar spreads and overlapping ranges."""
    one, other = sample.stats(first), sample.stats(second)
    similar_spread = 1 / SIMILAR_SPREAD_FACTOR < one.std / other.std < SIMILAR_SPREAD_FACTOR
    return similar_spread and other.low < one.high and one.low < other.high


FAMILY = Family(propose, operations=(STD, COUNT_POSITIVE))
