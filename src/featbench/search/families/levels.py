"""What other rows with the same level say: their number, their means, and one fit over all levels.

Whole numbers count as levels too, since they may be codes. So do combinations of columns.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations

import numpy as np

from ...core.types import Array, Floats, Integers
from ..family import Family
from ..formulas.identities import BY, FOLDS, by, digest, look_up
from ..formulas.operation import Operation, Tables
from ..formulas.terms import Term, call, product, weighted_sum
from ..pool import SIGNIFICANT_SCORE, FormulaPool
from ..sample import Sample
from ..screen import left_by_a_line
from ..tokens import Tokens, learn_score, score_rows

PRIOR_ROWS = 2  # shrinks a small group's mean towards the overall mean
PENALTY = 0.15  # of the fit over all levels
LEAST_SCORE = 2.5  # of a combination, in standard deviations
SMALL_RANGE = 32  # a number with so few values, such as an hour, is always tried as a key
KNOTS = 8  # of the curve that tells a quantity from a code
FEW_LEVELS = 12  # a model can learn about this many levels one by one, unaided

# How many of the best are used, since the number of combinations grows fast with them.
MAX_KEYS, MAX_COMBINATIONS, AVERAGED_COLUMNS, AVERAGING_KEYS = 9, 8, 3, 2


def learn_means(rows: Array, values: Floats, keys: Integers) -> Tables:
    """Average the values for each key, once without each fold and once over all rows."""
    is_known = np.isfinite(values)
    levels, codes = np.unique(keys[is_known], return_inverse=True)
    cells = rows["fold"][is_known].astype(int) * len(levels) + codes
    others = 1 - np.eye(FOLDS + 1)  # and no training row is in the last fold
    sums, counts = (
        others @ np.bincount(cells, weights, (FOLDS + 1) * len(levels)).reshape(FOLDS + 1, -1)
        for weights in (values[is_known], None)
    )
    overall = sums.sum(axis=1, keepdims=True) / counts.sum(axis=1, keepdims=True)
    means = (sums + PRIOR_ROWS * overall) / (counts + PRIOR_ROWS)
    return {"keys": levels, "means": np.hstack([means, overall])}


def mean(learnt: Tables, rows: Array, keys: Integers) -> Floats:
    """Look up each row's mean. A key that was not seen gets the overall mean, which comes last."""
    positions, is_known = look_up(learnt["keys"], keys)
    return np.asarray(learnt["means"][rows["fold"], np.where(is_known, positions, -1)])


def learn_counts(rows: Array, keys: Integers) -> Tables:
    levels, counts = np.unique(keys, return_counts=True)
    return {"keys": levels, "counts": counts}


def count(learnt: Tables, rows: Array, keys: Integers) -> Floats:
    """Count the training rows with each row's key, without the row itself."""
    positions, is_known = look_up(learnt["keys"], keys)
    return np.where(is_known, learnt["counts"][positions] - (rows["fold"] < FOLDS), 0.0)


def level_tokens(columns: Sequence[Array]) -> Tokens:
    """Give each row a token for its level in each column, and in each pair of columns."""
    n_rows = len(columns[0])
    levels = [by(np.full(1, at, "u8"), digest(column)) for at, column in enumerate(columns)]
    digests = [*levels, *(by(*pair) for pair in combinations(levels, 2))]
    return np.tile(np.arange(n_rows), len(digests)), np.concatenate(digests)


def learn_level_score(rows: Array, values: Floats, *columns: Array) -> Tables:
    return learn_score(level_tokens, PENALTY, rows, values, columns)


def level_score(learnt: Tables, rows: Array, *columns: Array) -> Floats:
    """Predict each row by a weight for each of its levels, and for each pair of them."""
    return score_rows(level_tokens, learnt, rows, columns)


MEAN = Operation("mean", mean, "the mean of {0} in other rows{by}", learn_means, summarises=True)
COUNT = Operation("count", count, "the number of other rows{by}", learn_counts)
LEVEL_SCORE = Operation(
    "level_score",
    level_score,
    "a linear prediction of {0} from the levels of {rest}, and from their pairs",
    learn_level_score,
    summarises=True,
)


def propose(pool: FormulaPool) -> Iterator[Term]:
    """Yield statistics for the keys and the combinations of keys that say most about the target."""
    keys = _informative_keys(pool)
    many_levels = [key for key in keys if pool.sample.n_levels(key) > FEW_LEVELS]
    key_sets = [*((key,) for key in many_levels), *_best_combinations(pool, keys)]
    for key_set in key_sets:
        yield call(COUNT, call(BY, *key_set))
        for target in pool.summarised if len(key_set) == 1 else pool.summarised[:1]:
            yield call(MEAN, target, call(BY, *key_set))
    for key in many_levels[:AVERAGING_KEYS]:
        for column in pool.columns[:AVERAGED_COLUMNS]:
            if column != key and _differs_by(pool.sample, column, key):
                average = call(MEAN, column, call(BY, key))
                yield from (average, weighted_sum((column, 1), (average, -1)))
                yield product((column, 1), (average, -1))
    if many_levels and len(keys) > 1:
        for target in pool.summarised[:1]:
            yield call(LEVEL_SCORE, target, *keys)


def _informative_keys(pool: FormulaPool) -> list[Term]:
    """Return the best keys. A number of many values is one only if it acts as a code does."""
    sample = pool.sample
    return [
        key
        for key in pool.keys
        if key in sample.categorical or sample.n_levels(key) <= SMALL_RANGE or _is_code(pool, key)
    ][:MAX_KEYS]


def _is_code(pool: FormulaPool, key: Term) -> bool:
    """Tell whether a number's exact value says more of the target than a smooth curve does."""
    values = pool.sample.clipped(key)
    hinges = [
        np.maximum(values - knot, 0) for knot in np.quantile(values, np.arange(KNOTS) / KNOTS)
    ]
    return any(
        _score(_statistics(pool.sample, [key], signals), signals) > SIGNIFICANT_SCORE
        for signals in (left_by_a_line(hinges, pool.target), pool.additive_residuals)
    )


def _best_combinations(pool: FormulaPool, keys: Sequence[Term]) -> list[tuple[Term, ...]]:
    """Choose pairs and triples of keys, each for what it adds to single and earlier ones."""
    sample, signals = pool.sample, pool.additive_residuals
    statistics = cache(lambda key_set: _statistics(sample, key_set, signals))
    residuals = left_by_a_line([column for key in keys for column in statistics((key,))], signals)
    options: list[tuple[Term, ...]] = list(combinations(keys, 2))
    chosen: list[tuple[Term, ...]] = []
    while options and len(chosen) < MAX_COMBINATIONS:
        scores = {key_set: _score(statistics(key_set), residuals) for key_set in options}
        best = max(options, key=lambda key_set: scores[key_set] - len(key_set))  # shorter wins ties
        if scores[best] < LEAST_SCORE:
            break
        chosen.append(best)
        residuals = left_by_a_line(statistics(best), residuals)
        triples = (triple for triple in combinations(keys, 3) if set(best) < set(triple))
        options = [
            key_set for key_set in dict.fromkeys([*options, *triples]) if key_set not in chosen
        ]
    return chosen


def _differs_by(sample: Sample, column: Term, key: Term) -> bool:
    values = sample.clipped(column)[:, None]
    return _score(_statistics(sample, [key], values), values) > SIGNIFICANT_SCORE


def _statistics(sample: Sample, keys: Sequence[Term], signals: Floats) -> list[Floats]:
    """Return the logarithm of each row's count for these keys, and its mean of each signal."""
    rows, combined = sample.rows, by(*(sample.key_digests[key] for key in keys))
    means = [mean(learn_means(rows, signal, combined), rows, combined) for signal in signals.T]
    return [np.log1p(count(learn_counts(rows, combined), rows, combined)), *means]


def _score(statistics: Sequence[Floats], residuals: Floats) -> float:
    """Return how surely the count, or one of the means, explains the residuals, as a z-score."""
    counts, *means = statistics
    correlations = [
        max(abs(np.corrcoef(counts, left)[0, 1]), np.corrcoef(average, left)[0, 1])
        for average, left in zip(means, residuals.T, strict=True)
    ]
    return float(np.nan_to_num(correlations).max() * np.sqrt(len(residuals)))


FAMILY = Family(propose, operations=(MEAN, COUNT, LEVEL_SCORE), for_trees="whole")
