"""Powers, logarithms and hinges of one term. A linear model needs them, and a tree does not."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...core.bins import FEWEST_ROWS
from ..family import Family
from ..formulas.functions import ABS, LOG, MAX, SQRT
from ..formulas.readers import DATE
from ..formulas.rounding import round_to_scale
from ..formulas.terms import ONE, Term, call, product, shifted, weighted_sum
from ..pool import PAIRED_COLUMNS, FormulaPool
from ..sample import Sample

KNOT_QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)  # where hinges bend
INSPECTED_ROWS = 500  # enough to tell whether a term has only two values


def propose(pool: FormulaPool) -> Iterator[Term]:
    return extend(pool, pool.columns[:PAIRED_COLUMNS])


def extend(pool: FormulaPool, terms: Sequence[Term]) -> Iterator[Term]:
    for term in terms:
        yield from curves(pool.sample, term)


def curves(sample: Sample, term: Term) -> Iterator[Term]:
    """Yield the curves that are defined over the term's whole range."""
    low, _, std = sample.stats(term)
    values = sample.clipped(term)
    if not std or len(np.unique(values[:INSPECTED_ROWS])) < 3:  # a line already fits two values
        return
    if term.op != DATE:  # a date's zero is arbitrary, so it gets only hinges
        yield product((term, 2))
        if low < 0:
            yield call(ABS, term)
        else:
            yield call(SQRT, term)
            yield call(LOG, term if low > 0 else shifted(term, 1))
        if low > 0:
            yield product((term, -1))
            yield product((term, -2))
    knots = (round_to_scale(knot, std) for knot in np.quantile(values, KNOT_QUANTILES))
    for knot in dict.fromkeys(knots):
        if min((values <= knot).sum(), (values >= knot).sum()) < FEWEST_ROWS:
            continue  # a report would name a cut point that sets a few rows apart
        yield call(MAX, shifted(term, -knot), 0.0)
        yield call(MAX, weighted_sum((ONE, knot), (term, -1)), 0.0)


FAMILY = Family(propose, extend, for_trees="never")
