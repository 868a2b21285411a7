"""Sines and cosines of a term whose range looks like one cycle, such as hours from 0 to 23."""

import math
from collections.abc import Iterator

import numpy as np

from ...core.types import Floats
from ..family import Family
from ..formulas.operation import Operation
from ..formulas.terms import Term, call
from ..pool import PAIRED_COLUMNS, FormulaPool
from ..sample import Sample

# Radians, weekdays, months, hours, weeks, minutes, degrees, and days of the year.
PERIODS = (round(2 * math.pi, 4), 7, 12, 24, 52, 60, 360, 365)
HARMONICS = (1, 2)  # one peak in each cycle, and two


def sine(values: Floats, period: float) -> Floats:
    return np.sin(2 * np.pi * values / period)


def cosine(values: Floats, period: float) -> Floats:
    return np.cos(2 * np.pi * values / period)


SINE = Operation("sine", sine, "a sine wave in {0} that repeats every {1}")
COSINE = Operation("cosine", cosine, "a cosine wave in {0} that repeats every {1}")


def propose(pool: FormulaPool) -> Iterator[Term]:
    for term in pool.columns[:PAIRED_COLUMNS]:
        yield from cycles(pool.sample, term)


def cycles(sample: Sample, term: Term) -> Iterator[Term]:
    """Yield a sine and a cosine for each harmonic of each period that fits the term's range."""
    low, high, _ = sample.stats(term)
    periods = [period for period in PERIODS if _counts_through(period, low, high)]
    if not periods:
        periods = [period for period in PERIODS if _sweeps_through(period, low, high)]
    for period in dict.fromkeys(whole / harmonic for whole in periods for harmonic in HARMONICS):
        yield call(SINE, term, period)
        yield call(COSINE, term, period)


def _counts_through(period: float, low: float, high: float) -> bool:
    """Tell whether this range counts from 0 or 1 through most of the period, as months do."""
    return low in (0, 1) and 0.85 * period <= high - low + 1 <= 1.01 * period + 1


def _sweeps_through(period: float, low: float, high: float) -> bool:
    """Tell whether this range runs from about 0 to almost the period, as a measured angle does."""
    return abs(low) < period / 50 and 0.95 * period <= high - low <= period


FAMILY = Family(propose, operations=(SINE, COSINE), for_trees="never")
