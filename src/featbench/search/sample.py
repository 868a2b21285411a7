"""The sample of training rows on which formulas are computed and chosen."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core import frames
from ..core.bins import FEWEST_ROWS
from ..core.dates import date_columns
from ..core.types import Array, Columns, Floats, Integers
from .formulas.bounds import robust_bounds
from .formulas.evaluation import apply_operation, evaluator
from .formulas.operations import DATE_PARTS, READERS
from .formulas.parsing import clock_term, column_term
from .formulas.terms import Term, call

# Limits that keep a search fast on a wide table, or one with many classes or levels.
MAX_COLUMNS = 64  # of numbers, and as many of categories
MAX_TARGET_CLASSES = 5
MAX_INDICATORS_PER_COLUMN = 30

MIN_ROWS_PER_LEVEL = 10  # fewer rows than this say too little about a level


class TermStats(NamedTuple):
    """The range and standard deviation of a term's values, after clipping."""

    low: float
    high: float
    std: float


class Sample:
    """Training rows, with their columns as terms and a cache of terms' values.

    The rows must be in random order, so that the first few, or any half, are a random sample too.
    `units` numbers the rows, with one number for all the rows that are held out together.

    Attributes
    ----------
    targets : array of shape (rows, outputs)
        The target as numbers. For classes, it has an indicator for each of `target_classes`.
    class_codes : array of shape (rows,) or None
        Each row's class, counted from 0. It is None for regression.
    numeric : list of Term
        The numbers, dates and parts of dates that are not constant.
    categorical : list of Term
        The columns of text.
    group_codes : dict from Term to array of shape (rows,)
        For each column that rows can be grouped by, each row's group.
    indicators : list of Term
        Terms that are 1 for a common level or for a missing number, and otherwise 0.
    cache : dict from Term to array of shape (rows,)
        The values of the columns and of terms that are used often, unclipped.
    """

    def __init__(self, X: Columns, y: Array, is_classification: bool, units: Integers) -> None:
        self.n_rows = len(y)
        self.is_classification = is_classification
        self.cache: dict[Term, Array] = {}
        self._stats: dict[Term, TermStats] = {}

        self.class_codes: Integers | None = None
        self.target_classes: list[int] = []
        if is_classification:
            self.targets, self.target_names = self._encode_classes(y)
        else:
            self.targets, self.target_names = y.astype(float)[:, None], ["target"]

        self.numeric, categorical = self._read_columns(X)
        # Where whole groups are held out, new rows share no level of the column that names them.
        self.categorical = [t for t in categorical if not _same_partition(self.cache[t], units)]
        self.group_codes: dict[Term, Integers] = {}
        for term in (*self.categorical, *self.numeric):
            codes = self._codes_if_groupable(term)
            if codes is not None and not _same_partition(codes, units):
                self.group_codes[term] = codes

        self.indicators = [t for term in self.categorical for t in self._level_indicators(term)]
        for term in self.numeric:
            if np.isnan(self.cache[term]).sum() >= MIN_ROWS_PER_LEVEL:
                self.indicators.append(call("missing", term))

    def values(self, term: Term) -> Array:
        """Return a term's values as computed, which may be missing or infinite."""
        if (cached := self.cache.get(term)) is not None:
            return cached
        assert term.op not in READERS, "every column is cached"
        return apply_operation(term, self.values)

    def may_be_shown(self, indicator: Term) -> bool:
        """Tell whether a formula may hold this indicator, and so name its level in a report."""
        return indicator.op != "equals" or self.cache[indicator].sum() >= FEWEST_ROWS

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

        Each term's median is subtracted first, so that a large offset does not use up the digits.
        """
        n_rows = min(max_rows or self.n_rows, self.n_rows)
        values, medians = self._clipped_with_medians(terms, n_rows)
        return (values - medians).astype(np.float32)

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

    def _encode_classes(self, y: Array) -> tuple[Floats, list[str]]:
        """Return indicators, with names, for the second of two classes or the commonest of more."""
        classes, codes = frames.coded(y)
        self.class_codes = codes
        if len(classes) == 2:
            self.target_classes = [1]
        else:
            self.target_classes = np.argsort(-np.bincount(codes))[:MAX_TARGET_CLASSES].tolist()
        counts = np.bincount(codes)
        names = [
            f"target == {frames.as_text(classes[code])!r}"
            if counts[code] >= FEWEST_ROWS
            else f"target == rare class {code + 1}"
            for code in self.target_classes
        ]
        return (codes[:, None] == np.array(self.target_classes)).astype(float), names

    def _read_columns(self, X: Columns) -> tuple[list[Term], list[Term]]:
        """Cache every column's values, and return the numeric terms and the categorical ones."""
        evaluate, dates = evaluator(X), date_columns(X)
        numeric: list[Term] = []
        categorical: list[Term] = []
        for name in frames.labels(X):
            term = call("date", name) if name in dates else column_term(X, name)
            try:
                self.cache[term] = evaluate(term)
            except ValueError:  # dates that are not written year first
                term = call("level", name)
                self.cache[term] = evaluate(term)
            if term.op == "level":
                categorical.append(term)
            else:
                numeric.append(term)
            if term.op == "date":
                clock = clock_term(X, name)
                self.cache[clock] = evaluate(clock)
                numeric.extend(call(part, clock) for part in DATE_PARTS)
        for term in numeric:
            values = self.values(term)
            self.cache[term] = np.where(np.isfinite(values), values, np.nan)
        varying = [term for term in numeric if np.ptp(self.clipped(term)) > 0]
        return varying, categorical[:MAX_COLUMNS]

    def _codes_if_groupable(self, term: Term) -> Integers | None:
        """Return each row's group, if the column is text or whole numbers that many rows share.

        Rows with a missing value form group 0.
        """
        values = self.cache[term]
        if term.op != "level" and not np.array_equal(values, np.round(values), equal_nan=True):
            return None
        levels, codes = frames.coded(values)
        return codes + 1 if 1 < len(levels) <= self.n_rows / MIN_ROWS_PER_LEVEL else None

    def _level_indicators(self, term: Term) -> list[Term]:
        """Cache and return an indicator for each common level. Two levels need only one."""
        levels, codes = frames.coded(self.cache[term])
        counts = np.bincount(codes[codes >= 0], minlength=1)
        limit = 1 if len(levels) == 2 else MAX_INDICATORS_PER_COLUMN
        indicators = []
        for code in np.argsort(-counts, kind="stable")[:limit]:
            if MIN_ROWS_PER_LEVEL <= counts[code] < self.n_rows:
                indicator = call("equals", term, levels[code])
                self.cache[indicator] = (codes == code).astype(float)
                indicators.append(indicator)
        return indicators


def _same_partition(values: Array, units: Integers) -> bool:
    """Tell whether the rows that share a value are exactly those that share a unit."""
    n_values = len(set(values.tolist()))
    return n_values == len(np.unique(units)) == len(set(zip(values.tolist(), units, strict=True)))
