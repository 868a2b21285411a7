"""Formulas for two columns in the same unit, such as latitude and longitude."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..family import Family
from ..formulas.functions import DISTANCE, MAX, MIN
from ..formulas.readers import NUMBER
from ..formulas.rounding import round_to_scale
from ..formulas.terms import SUM, Term, call, shifted
from ..pool import FormulaPool
from ..sample import Sample

N_CENTRES = 16  # random rows from which a distance is measured


def extend(pool: FormulaPool, beam: Sequence[Term]) -> Iterator[Term]:
    for formula in beam:
        if formula.op == SUM:
            yield from coordinates(pool.sample, formula, pool.rng)


def coordinates(sample: Sample, total: Term, rng: np.random.Generator) -> Iterator[Term]:
    """Yield the maximum and minimum of a sum's two columns, and distances in their plane.

    Only an unweighted sum or difference suggests a shared unit, so any other yields nothing.
    """
    (first, _), (second, weight) = total.args
    if abs(weight) != 1 or not first.op == second.op == NUMBER:
        return
    yield call(MAX, first, second)
    yield call(MIN, first, second)
    for row in rng.choice(sample.n_rows, N_CENTRES):
        centre = [(axis, sample.cache[axis][row]) for axis in (first, second)]
        if not any(np.isnan(value) for _, value in centre):
            offsets = [
                shifted(axis, -round_to_scale(value, sample.stats(axis).std))
                for axis, value in centre
            ]
            yield call(DISTANCE, *offsets)


FAMILY = Family(lambda pool: (), extend)
