"""Formulas for two columns in the same unit, such as latitude and longitude."""

from collections.abc import Iterator

import numpy as np

from ..formulas.rounding import round_to_scale
from ..formulas.terms import Term, call, shifted
from ..sample import Sample

N_CENTRES = 16  # random rows from which a distance is measured


def coordinates(sample: Sample, total: Term, rng: np.random.Generator) -> Iterator[Term]:
    """Yield the maximum and minimum of a sum's two columns, and distances in their plane.

    Only an unweighted sum or difference suggests a shared unit, so any other yields nothing.
    """
    (first, _), (second, weight) = total.args
    if abs(weight) != 1 or not first.op == second.op == "number":
        return
    yield call("max", first, second)
    yield call("min", first, second)
    for row in rng.choice(sample.n_rows, N_CENTRES):
        centre = [(axis, sample.cache[axis][row]) for axis in (first, second)]
        if not any(np.isnan(value) for _, value in centre):
            offsets = [
                shifted(axis, -round_to_scale(value, sample.stats(axis).std))
                for axis, value in centre
            ]
            yield call("distance", *offsets)
