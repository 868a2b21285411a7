"""The pool of scored formulas, with what each family needs to know to propose its own."""

from collections.abc import Iterable, Sequence
from itertools import combinations

import numpy as np

from ..core.types import Floats
from .formulas.terms import Term, weighted_sum
from .least_squares import least_squares
from .sample import MAX_COLUMNS, MIN_ROWS_PER_LEVEL, Sample
from .screen import (
    SCREENING_ROWS,
    additive_residuals,
    binned_scores,
    drop_near_duplicates,
    explained_by_levels,
)

# Each formula has four scores, one for each signal that it might explain. These are their indices.
TARGET = 0
ADDITIVE_RESIDUAL = 1  # what the columns leave unexplained one at a time, so mostly interactions
MODEL_RESIDUAL = 2  # what the user's model gets wrong
RESIDUAL_SIZE = 3  # the absolute additive residual, which shows the columns that interact
N_SIGNALS = 4

# How many of the best columns each step uses, since the number of formulas grows fast with them.
PAIRED_COLUMNS = 20
MAX_KEYS = 16
TREND_COLUMNS = 3  # few, since they stand in the name of a feature

BEAM_WIDTH = 4  # for each signal, the formulas that are extended
SPARES_FACTOR = 4  # so many times the wanted formulas are checked, as some will be duplicates

# A formula must beat the best that uses only a part of its columns, by this factor and this margin.
MIN_IMPROVEMENT = 1.1
SIGNIFICANT_SCORE = 4.0  # standard deviations, which chance rarely reaches
MAX_PART_COLUMNS = 3  # larger parts are too many to check
PENALTY_PER_NODE = 0.02  # the share of its score that a formula loses, so that short ones win ties
WINSORISED_QUANTILES = (0.002, 0.998)


class FormulaPool:
    """Formulas over a sample's columns, each scored by how well it explains four signals.

    Attributes
    ----------
    columns, keys : list of Term
        The numeric columns, and the columns to group by, each with the most informative first.
    summarised : list of Term
        What may be averaged over other rows: the target, and what a line leaves of it. With a
        horizon it is empty, as other rows may be too recent.
    scores : dict from Term to array of shape (N_SIGNALS,)
        The scores of the columns and of every formula.
    target, additive_residuals : array of shape (rows, outputs)
        The sample's targets, winsorised, and what the columns leave of them one at a time.
    """

    def __init__(self, sample: Sample, model_residuals: Floats, rng: np.random.Generator) -> None:
        self.sample, self.rng = sample, rng
        self.target = _winsorise(sample.targets)
        self.scores: dict[Term, Floats] = {}

        columns = self._columns_related_to_target()
        most_levels = sample.n_rows / MIN_ROWS_PER_LEVEL  # the means of more would fit the noise
        categories = [term for term in sample.categorical if sample.n_levels(term) <= most_levels]
        terms = columns[:PAIRED_COLUMNS] + categories
        self.additive_residuals = residuals = additive_residuals(sample, terms, self.target)
        signals = [self.target, residuals, _winsorise(model_residuals), abs(residuals)]
        self._signals = np.hstack(signals)

        self.add(columns)
        self.columns = sorted(
            columns, key=lambda column: -self.scores[column][[TARGET, RESIDUAL_SIZE]].max()
        )
        keys = [key for key in sample.key_digests if key in (*sample.categorical, *columns)]
        self.keys = sorted(keys, key=lambda key: -explained_by_levels(sample, key, self.target))[
            :MAX_KEYS
        ]
        self.summarised = self._summarised()

    def best(self, per_signal: int, among: Sequence[Term] | None = None) -> list[Term]:
        """Return each signal's best formulas, of those that clearly beat simpler ones.

        They come from `among`, or from the whole pool if that is None. For one signal, no two use
        the same set of columns or order the rows alike.
        """
        formulas = [t for t in (self.scores if among is None else among) if t not in self.columns]
        if not formulas:
            return []
        columns_of = {term: frozenset(term.columns) for term in self.scores}
        to_beat = self._scores_to_beat(columns_of)
        scores = np.array([self.scores[term] * _size_discount(term) for term in formulas])
        thresholds = np.array([to_beat[columns_of[term]] for term in formulas])
        passing_scores = np.where(scores > thresholds, scores, 0)

        best: list[Term] = []
        for signal_scores in passing_scores.T:
            best_by_columns: dict[frozenset[Term], Term] = {}
            for index in np.argsort(-signal_scores):
                if signal_scores[index]:
                    best_by_columns.setdefault(columns_of[formulas[index]], formulas[index])
            ranked = list(best_by_columns.values())[: SPARES_FACTOR * per_signal]
            best += drop_near_duplicates(self.sample, ranked)[:per_signal]
        return list(dict.fromkeys(best))

    def _scores_to_beat(
        self, columns_of: dict[Term, frozenset[Term]]
    ) -> dict[frozenset[Term], Floats]:
        """For each set of columns, return the scores that a formula over them must exceed."""
        zeros = np.zeros(N_SIGNALS)
        highest: dict[frozenset[Term], Floats] = {}
        for term, columns in columns_of.items():
            highest[columns] = np.maximum(highest.get(columns, zeros), self.scores[term])
        to_beat = {}
        for columns in highest:
            sizes = range(min(len(columns) - 1, MAX_PART_COLUMNS) + 1)
            parts = (frozenset(part) for size in sizes for part in combinations(columns, size))
            best_of_parts = np.max([highest.get(part, zeros) for part in parts], axis=0)
            to_beat[columns] = MIN_IMPROVEMENT * best_of_parts + SIGNIFICANT_SCORE
        return to_beat

    def add(self, terms: Iterable[Term]) -> None:
        """Score the terms that are new and not constant. Of several outputs, the best counts."""
        new = [term for term in dict.fromkeys(terms) if term not in self.scores and term.columns]
        scores = binned_scores(self.sample, new, self._signals, SCREENING_ROWS)
        by_signal = scores.reshape(len(new), N_SIGNALS, self.target.shape[1]).max(axis=2)
        self.scores.update(zip(new, by_signal, strict=True))

    def _columns_related_to_target(self) -> list[Term]:
        """Return the numeric columns that best explain the target's level or its spread."""
        deviations = abs(self.target - self.target.mean(axis=0))
        numeric = self.sample.numeric
        scores = binned_scores(self.sample, numeric, np.hstack([self.target, deviations]))
        return [numeric[index] for index in np.argsort(-scores.max(axis=1))[:MAX_COLUMNS]]

    def _summarised(self) -> list[Term]:
        sample = self.sample
        if sample.timeline and sample.timeline.horizon:
            return []
        if sample.is_classification or not self.columns:
            return sample.target_terms
        (target,), (trend,) = (
            sample.target_terms,
            least_squares(sample, self.columns, TREND_COLUMNS),
        )
        return [target, weighted_sum((target, 1), *((term, -weight) for term, weight in trend))]


def _size_discount(term: Term) -> float:
    """Return a factor under 1. Eight nodes each pay in full, and larger sizes only break ties."""
    n_nodes = sum(1 for _ in term.walk())
    return 1 - PENALTY_PER_NODE * (min(n_nodes, 8) + min(n_nodes, 50) / 50)


def _winsorise(values: Floats) -> Floats:
    """Clip each column's extremes, so that a few outliers do not decide every score."""
    low, high = np.quantile(values, WINSORISED_QUANTILES, axis=0)
    clipped: Floats = np.clip(values, low, high)
    return clipped
