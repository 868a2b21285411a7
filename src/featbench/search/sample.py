"""The sample of training rows on which formulas are computed and chosen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core import frames
from ..core.bins import FEWEST_ROWS
from ..core.types import Array, Floats, Integers
from .formulas.bounds import robust_bounds
from .formulas.columns import clock_term
from .formulas.evaluation import apply_operation
from .formulas.functions import DATE_PARTS, EQUALS, MISSING
from .formulas.identities import FOLDS, digest
from .formulas.readers import DATE, LEVEL, READERS, TARGET
from .formulas.terms import Term, call
from .timeline import Timeline
from .training import Training

# Limits that keep a search fast on a wide table, or one with many classes or levels.
SAMPLE_ROWS = 12_000
MAX_COLUMNS = 64  # of numbers, and as many of categories
MAX_TARGET_CLASSES = 5
MAX_INDICATORS_PER_COLUMN = 30

MIN_ROWS_PER_LEVEL = 10  # fewer rows than this say too little about a level
MIN_RECURRING_SHARE = 0.1  # of new rows must have a level that was seen, or it is of no use


class TermStats(NamedTuple):
    """The range and standard deviation of a term's values, after clipping."""

    low: float
    high: float
    std: float


class Sample:
    """Training rows, with their columns as terms and a cache of terms' values.

    The rows are in random order, so that the first few, or any half, are a random sample too.

    Attributes
    ----------
    targets : array of shape (rows, outputs)
        The target as numbers. For classes, it has an indicator for each of `target_classes`.
    target_terms : list of Term
        The same as terms, less any class that is too rare to be named in a report.
    class_codes : array of shape (rows,) or None
        Each row's class, counted from 0. It is None for regression.
    rows : array of shape (rows,)
        Each row's digest and fold.
    numeric, date_parts : list of Term
        The numbers, dates and parts of dates that are not constant, and those parts alone.
    texts, categorical : list of Term
        The columns of text, and those of them whose levels recur in new rows.
    key_digests : dict from Term to array of shape (rows,)
        For each column that rows can be grouped by, each row's level.
    indicators : list of Term
        Terms that are 1 for a common level or for a missing number, and otherwise 0.
    cache : dict from Term to array of shape (rows,)
        The values of the columns and of terms that are used often, unclipped.
    """

    def __init__(
        self,
        training: Training,
        is_classification: bool,
        timeline: Timeline | None,
        rng: np.random.Generator,
    ) -> None:
        self.is_classification, self.timeline = is_classification, timeline
        self.all_training_rows = training.learner.evaluate
        self._training = training
        self.positions = rng.permutation(len(training.fitted_rows))[:SAMPLE_ROWS]
        self.n_rows = len(self.positions)
        self.rows = training.evaluate.rows[self.positions]
        self.cache: dict[Term, Array] = {}
        self._stats: dict[Term, TermStats] = {}
        self._n_levels: dict[Term, int] = {}

        y = training.rows.y[training.fitted_rows[self.positions]]
        self.class_codes: Integers | None = None
        self.target_classes: list[int] = []
        if is_classification:
            self.targets, self.target_terms = self._encode_classes(y)
        else:
            self.targets, self.target_terms = y.astype(float)[:, None], [call(TARGET)]

        columns = training.learner.columns
        self.texts = [term for term in columns if term.op == LEVEL][:MAX_COLUMNS]
        clocks = [clock_term(training.evaluate.X, t.args[0]) for t in columns if t.op == DATE]
        self.date_parts = self._varying([call(p, clock) for clock in clocks for p in DATE_PARTS])
        self.numeric = [*self._varying([t for t in columns if t.op != LEVEL]), *self.date_parts]
        digests = {
            t: digest(self.values(t)) for t in (*self.texts, *self.numeric) if self._is_whole(t)
        }
        self.key_digests = {term: keys for term, keys in digests.items() if self._recurs(keys)}
        self.categorical = [term for term in self.texts if term in self.key_digests]

        self.indicators = [t for term in self.categorical for t in self._level_indicators(term)]
        for term in self.numeric:
            if np.isnan(self.cache[term]).sum() >= MIN_ROWS_PER_LEVEL:
                self.indicators.append(call(MISSING, term))

    def values(self, term: Term) -> Array:
        """Return a term's values as computed, which may be missing or infinite."""
        if (cached := self.cache.get(term)) is not None:
            return cached
        if term.op in READERS or term.op.learn or any(t.op == LEVEL for t in term.children):
            self.cache[term] = self._training(term)[self.positions]
            return self.cache[term]
        return apply_operation(term, self.values)

    def n_levels(self, term: Term) -> int:
        """Count a term's distinct values."""
        if term not in self._n_levels:
            self._n_levels[term] = len(np.unique(digest(self.values(term))))
        return self._n_levels[term]

    def may_be_shown(self, indicator: Term) -> bool:
        """Tell whether a formula may hold this indicator, and so name its level in a report."""
        return indicator.op != EQUALS or self.cache[indicator].sum() >= FEWEST_ROWS

    def remember(self, term: Term) -> None:
        """Cache the values of a term that many others will be built from."""
        self.cache[term] = self.values(term)

    def clipped(self, term: Term) -> Floats:
        """Return a term's values with outliers clipped, and the median in place of missing ones."""
        values: Floats = self.matrix([term])[0]
        return values

    def matrix(self, terms: Sequence[Term]) -> Floats:
        """Return the clipped values of many terms, with the shape (terms, rows)."""
        return self._clipped_with_medians(terms, self.n_rows)[0]

    def float32_matrix(self, terms: Sequence[Term], max_rows: int | None = None) -> Floats:
        """Return `matrix` for the first rows in single precision, which is faster to work with.

        Each term is first centred and scaled, so that its unit and offset use up no digits.
        """
        n_rows = min(max_rows or self.n_rows, self.n_rows)
        values, medians = self._clipped_with_medians(terms, n_rows)
        values -= medians
        sizes = np.maximum(values.max(axis=1, keepdims=True), -values.min(axis=1, keepdims=True))
        return (values / np.where(sizes > 0, sizes, 1)).astype(np.float32)

    def stats(self, term: Term) -> TermStats:
        if term not in self._stats:
            values = self.clipped(term)
            low, high, std = float(values.min()), float(values.max()), float(values.std())
            self._stats[term] = TermStats(low, high, std)
        return self._stats[term]

    def _clipped_with_medians(self, terms: Sequence[Term], n_rows: int) -> tuple[Floats, Floats]:
        stacked = np.empty((len(terms), n_rows))
        for index, term in enumerate(terms):
            values = self.values(term)
            stacked[index] = values[:n_rows] if values.ndim else values
        low, high, medians = robust_bounds(stacked)
        np.clip(stacked, low, high, out=stacked)
        np.copyto(stacked, medians, where=np.isnan(stacked))
        return stacked, medians

    def _encode_classes(self, y: Array) -> tuple[Floats, list[Term]]:
        """Return indicators, with terms, for the second of two classes or the commonest of more."""
        classes, codes = frames.coded(y)
        self.class_codes, counts = codes, np.bincount(codes)
        self.target_classes = np.argsort(-counts)[:MAX_TARGET_CLASSES].tolist()
        if len(classes) == 2:
            self.target_classes = [int(counts[1] >= min(FEWEST_ROWS, counts[0]))]
        terms = [
            call(TARGET, frames.as_text(frames.plain(np.array([classes[code]]))[0]))
            for code in self.target_classes
            if counts[code] >= FEWEST_ROWS
        ]
        return (codes[:, None] == np.array(self.target_classes)).astype(float), terms

    def _varying(self, terms: Sequence[Term]) -> list[Term]:
        """Cache these numbers, with an infinity as missing, and return those that vary."""
        for term in terms:
            values = self.values(term)
            self.cache[term] = np.where(np.isfinite(values), values, np.nan)
        return [term for term in terms if np.ptp(self.clipped(term)) > 0]

    def _is_whole(self, term: Term) -> bool:
        values = self.values(term)
        return term.op == LEVEL or np.array_equal(values, np.round(values), equal_nan=True)

    def _recurs(self, keys: Integers) -> bool:
        """Tell whether new rows will meet several known levels, as those of the last fold do.

        That rules out the column by which whole groups or later times are held out.
        """
        is_new = self.rows["fold"] >= min(self.rows["fold"].max(), FOLDS - 1)
        known = keys[is_new][np.isin(keys[is_new], keys[~is_new])]
        return bool(len(known) > MIN_RECURRING_SHARE * is_new.sum() and (known != known[0]).any())

    def _level_indicators(self, term: Term) -> list[Term]:
        """Cache and return an indicator for each common level. Two levels need only one."""
        levels, codes = frames.coded(self.cache[term])
        counts = np.bincount(codes[codes >= 0], minlength=1)
        limit = 1 if len(levels) == 2 else MAX_INDICATORS_PER_COLUMN
        indicators = []
        for code in np.argsort(-counts, kind="stable")[:limit]:
            if MIN_ROWS_PER_LEVEL <= counts[code] < self.n_rows:
                indicator = call(EQUALS, term, levels[code])
                self.cache[indicator] = (codes == code).astype(float)
                indicators.append(indicator)
        return indicators
