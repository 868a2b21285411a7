"""Counts and means over the rows that share a level, or a pair of levels."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from ...core.types import Array, Floats, Mask
from ..formulas.terms import Term, call, product, weighted_sum
from ..sample import Sample
from ..screen import NO_PRIOR, group_means

FEW_LEVELS = 12  # a model can learn about this many levels one by one, unaided
PAIRED_KEYS = 2  # only the best keys are paired with the others, since pairs are many
MIN_ROWS_PER_GROUP = 20  # on average; in smaller groups the target's mean is mostly noise
TARGET_PRIOR_ROWS = 5  # shrinks a small group's target mean towards the overall mean
CROSS_FITTING_FOLDS = 4


def group_statistics(
    sample: Sample, keys: Sequence[Term], columns: Sequence[Term]
) -> Iterator[Term]:
    """Yield group sizes, the group means of `columns`, and the group means of the target.

    `keys` are the columns to group by, with the most informative first.
    """
    pairs = [pair for pair in combinations(keys, 2) if pair[0] in keys[:PAIRED_KEYS]]
    for key_set in [*combinations(keys, 1), *pairs]:
        groups = _Groups(sample, key_set)
        if groups.n_groups < 2:
            continue
        if len(key_set) == 1 and groups.n_groups > FEW_LEVELS:
            yield groups.size()
            for column in columns:
                if column not in key_set:
                    mean = groups.column_mean(column)
                    yield mean
                    yield weighted_sum((column, 1), (mean, -1))
                    yield product((column, 1), (mean, -1))
        if groups.n_groups <= sample.n_rows / MIN_ROWS_PER_GROUP:
            for name, target in zip(sample.target_names, sample.targets.T, strict=True):
                yield groups.target_mean(name, target)


def is_statistic_of_few_levels(term: Term) -> bool:
    """Tell whether a term is a group statistic with at most `FEW_LEVELS` groups."""
    return term.op == "by_group" and len(term.args[1]) <= FEW_LEVELS


class _Groups:
    """The sample's rows, grouped by some keys. Each term that it makes is cached in the sample."""

    def __init__(self, sample: Sample, keys: Sequence[Term]) -> None:
        self.sample, self.keys = sample, keys
        # Each key's code is one digit of a number that identifies the combination.
        base = sample.n_rows + 1
        combined = sum(sample.group_codes[key] * base**digit for digit, key in enumerate(keys))
        _, first_rows, self.codes = np.unique(combined, return_index=True, return_inverse=True)
        self.n_groups = len(first_rows)
        levels_by_key = [sample.cache[key][first_rows].tolist() for key in keys]
        self.levels = list(zip(*levels_by_key, strict=True))

    def size(self) -> Term:
        return self._lookup("count()", np.bincount(self.codes), unseen=0.0)

    def column_mean(self, column: Term) -> Term:
        values = self.sample.clipped(column)
        means = self._means(values, NO_PRIOR)
        return self._lookup(f"mean({column})", means, unseen=float(values.mean()))

    def target_mean(self, name: str, target: Floats) -> Term:
        """Return the target encoding, which is learnt from all the sample's rows.

        While formulas are being chosen, each row gets the mean of the other folds instead. A mean
        that held the row's own target would look useful even if the keys were noise.
        """
        means = self._means(target, TARGET_PRIOR_ROWS)
        term = self._lookup(f"mean({name})", means, unseen=float(target.mean()))
        self.sample.cache[term] = self._cross_fitted_means(target)
        return term

    def _cross_fitted_means(self, target: Floats) -> Floats:
        folds = np.arange(len(target)) % CROSS_FITTING_FOLDS
        means_without_fold = [
            self._means(target, TARGET_PRIOR_ROWS, rows=folds != fold)
            for fold in range(CROSS_FITTING_FOLDS)
        ]
        return np.array(means_without_fold)[folds, self.codes]

    def _means(self, values: Floats, prior_rows: float, rows: Mask | slice = slice(None)) -> Floats:
        return group_means(self.codes[rows], values[rows][:, None], self.n_groups, prior_rows)[:, 0]

    def _lookup(self, statistic: str, by_group: Array, unseen: float) -> Term:
        """Return the term that gives each row its group's value."""
        # NaN equals nothing, so a group whose key is NaN could never be looked up.
        table = _LookupTable(
            (levels, value)
            for levels, value in zip(self.levels, by_group.tolist(), strict=True)
            if all(level == level for level in levels)
        )
        term = call("by_group", statistic, table, unseen, *self.keys)
        self.sample.cache[term] = by_group[self.codes].astype(float)
        return term


class _LookupTable(tuple[tuple[tuple[object, ...], float], ...]):
    """Pairs of a group's levels and its value, with a hash that does not read them.

    Terms are hashed very often, and the rest of a term is enough to tell it from others.
    """

    def __hash__(self) -> int:
        return len(self)
