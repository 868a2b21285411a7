"""Forward selection for linear models: keep adding the formula that removes the most error."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, permutations

import numpy as np

from ...core.types import Floats
from ..families.arithmetic import can_divide_by, ratio
from ..formulas.functions import EQUALS
from ..formulas.readers import READERS
from ..formulas.terms import Term, product
from ..pool import FormulaPool
from ..sample import Sample
from ..screen import SCREENING_ROWS, binned_scores
from .linear_fit import LinearFit, standardise

# Limits that keep each step fast.
MAX_INDICATORS = 100
N_FACTORS = 12  # the best columns, and as many indicators, are multiplied with each other
MAX_PRODUCT_COLUMNS = 4
N_FINALISTS = 24  # the options with the best approximate gain get an exact one
TERMS_PER_BATCH = 256  # computed at once, which bounds the memory used

MIN_GAIN = 0.003  # the share of the remaining error that a formula must remove
EQUAL_GAIN = 0.9  # a formula with this share of the best one's gain is as good
PRUNING_TRIES = 20  # a chosen formula stays if it would be significant as the best of so many

# A formula is clipped but the table's own columns are not. If they cancel each other with large
# slopes, one outlier ruins a prediction. So a column's slope may reach only the larger of these:
MAX_SLOPE = 1  # in standard deviations of the target, for one of the column
MAX_SLOPE_GROWTH = 2  # times its slope before any formula was added


def forward_selection(pool: FormulaPool, proposed: Iterable[Term], max_features: int) -> list[Term]:
    """Return the formulas that most improve a linear fit on the table, in the order chosen."""
    sample = pool.sample
    indicators = sample.indicators[:MAX_INDICATORS]
    raw_columns = [term for term in pool.columns if term.op in READERS]
    # A linear model is assumed to have the table's numbers, and its categories one-hot encoded.
    given = [*raw_columns, *(term for term in indicators if term.op == EQUALS)]
    indicators = [term for term in indicators if sample.may_be_shown(term)]
    factors = _factors(pool, indicators)
    options = _Options(sample, excluded=given)
    options.add([*pool.columns, *indicators, *proposed, *_first_products(pool, factors)])

    chosen: list[Term] = []
    features = sample.matrix(given)
    max_slopes = None
    while len(chosen) < max_features and options.terms:
        fit = LinearFit(sample, features)
        if not chosen and not sample.is_classification:
            first_slopes = np.abs(fit.coefficients[1 : len(raw_columns) + 1])
            max_slopes = np.maximum(
                MAX_SLOPE * sample.targets.std(), MAX_SLOPE_GROWTH * first_slopes
            )
        finalists = options.finalists(fit)
        values = sample.matrix(finalists)
        gains = np.nan_to_num(fit.leave_one_out_gains(values, len(options.terms), max_slopes))
        if gains.max(initial=0) < MIN_GAIN:
            break
        at = _simplest_of_the_best(finalists, gains, sample.n_rows)
        best = finalists[at]
        chosen.append(best)
        features = np.vstack([features, values[at]])
        sample.remember(best)
        options.add(_products(best, [*factors, *chosen]))
    return _prune(sample, chosen, features)


class _Options:
    """The formulas that may be chosen, with their standardised values on the first rows."""

    def __init__(self, sample: Sample, excluded: Iterable[Term]) -> None:
        self.terms: list[Term] = []
        self._sample = sample
        self._seen = set(excluded)
        self._batches: list[Floats] = []

    def add(self, terms: Iterable[Term]) -> None:
        """Add those of the terms that are new and not constant."""
        new = [term for term in dict.fromkeys(terms) if term not in self._seen and term.columns]
        self._seen.update(new)
        self.terms += new
        for start in range(0, len(new), TERMS_PER_BATCH):
            batch = new[start : start + TERMS_PER_BATCH]
            self._batches.append(standardise(self._sample.float32_matrix(batch, SCREENING_ROWS)))

    def finalists(self, fit: LinearFit) -> list[Term]:
        """Return the options that seem to improve this fit most."""
        gains = np.nan_to_num(fit.approximate_gains(np.concatenate(self._batches)))
        ranked = [self.terms[index] for index in np.argsort(-gains) if gains[index] > 0]
        short = islice((term for term in ranked if len(term.columns) <= 2), N_FINALISTS // 2)
        return list(dict.fromkeys([*ranked[:N_FINALISTS], *short]))


def _factors(pool: FormulaPool, indicators: Sequence[Term]) -> list[Term]:
    """Return the columns and indicators that are most worth multiplying by."""
    scores = binned_scores(pool.sample, indicators, pool.target).max(axis=1)
    best_indicators = [indicators[index] for index in np.argsort(-scores)[:N_FACTORS]]
    return [*pool.columns[:N_FACTORS], *best_indicators]


def _first_products(pool: FormulaPool, factors: Sequence[Term]) -> Iterator[Term]:
    """Yield the products of the factors, and the ratios of the best columns either way up."""
    sample, columns = pool.sample, pool.columns
    for index, factor in enumerate(factors):
        yield from _products(factor, factors[:index])
    for numerator, denominator in permutations(columns[:N_FACTORS], 2):
        if can_divide_by(sample, denominator):
            yield ratio(numerator, denominator)


def _products(term: Term, others: Iterable[Term]) -> Iterator[Term]:
    for other in others:
        if len(term.columns) + len(other.columns) <= MAX_PRODUCT_COLUMNS:
            yield product((term, 1), (other, 1))


def _simplest_of_the_best(terms: Sequence[Term], gains: Floats, n_rows: int) -> int:
    """Return the position of the shortest term whose gain is, within luck, as large as any."""
    within_luck = (np.sqrt(gains.max()) - 1 / np.sqrt(n_rows)) ** 2  # one standard error less
    least = max(MIN_GAIN, min(within_luck, EQUAL_GAIN * gains.max()))
    equals = np.flatnonzero(gains >= least).tolist()
    return int(min(equals, key=lambda at: (sum(1 for _ in terms[at].walk()), -gains[at])))


def _prune(sample: Sample, chosen: Sequence[Term], features: Floats) -> list[Term]:
    """Drop each formula that later ones made needless. `features` ends with the chosen ones."""
    kept = list(chosen)
    n_given = len(features) - len(chosen)
    for term in chosen[:-1]:
        index = n_given + kept.index(term)
        others = np.delete(features, index, axis=0)
        gain = LinearFit(sample, others).leave_one_out_gains(features[[index]], PRUNING_TRIES)[0]
        if gain < MIN_GAIN:
            kept.remove(term)
            features = others
    return kept
