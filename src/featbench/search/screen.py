"""The rows that choose features, as columns of numbers, and the cheap test that ranks formulas."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..core import frames
from ..data.tables import date_columns
from .formulas.operations import READERS
from .formulas.parsing import column
from .formulas.terms import Term, call, computed, reader

MOST_COLUMNS = 64
MOST_TARGETS = 5
MOST_LEVELS, FEWEST_IN_LEVEL = 30, 10
ROWS_PER_BIN, MOST_BINS = 40, 48
CHUNK = 64


class Bench:
    """Its rows must be in random order, so that ties and halves are random too."""

    def __init__(self, X: Any, y: Any, classes: bool, units: Any) -> None:
        self.rows, self.classes = len(y), classes
        self.codes: Any = frames.coded(y)[1] if classes else None
        self.known: dict[Term, Any] = {}
        self.targets, self.target_names = self._targets(y)
        self.numbers, self.levels = self._columns(X)
        # Where whole groups are held out, new rows share no level of the column that names them.
        self.levels = [term for term in self.levels if not _same_groups(self.known[term], units)]
        self.groups = {
            term: codes
            for term in (*self.levels, *self.numbers)
            if (codes := self._grouped(term)) is not None and not _same_groups(codes, units)
        }
        self.flags = [flag for term in self.levels for flag in self._flags(term)]
        self.flags += [
            call("missing", n)
            for n in self.numbers
            if np.isnan(self.known[n]).sum() >= FEWEST_IN_LEVEL
        ]

    def _targets(self, y: Any) -> tuple[Any, list[str]]:
        """A column for a number or for two classes, else one for each of the commonest classes."""
        if not self.classes:
            return y.astype(float)[:, None], ["target"]
        names = frames.coded(y)[0]
        self.shown = [1] if len(names) == 2 else np.argsort(-np.bincount(self.codes))[:MOST_TARGETS]
        labels = [f"target == {frames.as_text(names[code])!r}" for code in self.shown]
        return (self.codes[:, None] == np.array(self.shown)) * 1.0, labels

    def _columns(self, X: Any) -> tuple[list[Term], list[Term]]:
        read, dated = reader(X), date_columns(X)
        numbers: list[Term] = []
        levels: list[Term] = []
        for name in frames.labels(X):
            term = call("date", name) if name in dated else column(X, name)
            try:
                self.known[term] = read(term)
            except ValueError:  # dates that are not written year first
                self.known[term := call("level", name)] = read(call("level", name))
            parts = [
                call(part, term) for part in ("hour", "weekday", "day_of_year") if term.op == "date"
            ]
            (levels if term.op == "level" else numbers).extend([term, *parts])
        for term in numbers:
            values = self.values(term)
            self.known[term] = np.where(np.isfinite(values), values, np.nan)
        numbers = [term for term in numbers if np.ptp(self.filled(term)) > 0]
        return numbers, levels[:MOST_COLUMNS]

    def _grouped(self, term: Term) -> Any:
        """Codes from 0, if the column is text or whole numbers that many rows share."""
        values = self.known[term]
        if term.op != "level" and not np.array_equal(values, np.round(values), equal_nan=True):
            return None
        levels, codes = frames.coded(values)
        return codes + 1 if 1 < len(levels) <= self.rows / FEWEST_IN_LEVEL else None

    def _flags(self, term: Term) -> list[Term]:
        levels, codes = frames.coded(self.known[term])
        counts = np.bincount(codes[codes >= 0], minlength=1)
        common = np.argsort(-counts, kind="stable")[: 1 if len(levels) == 2 else MOST_LEVELS]
        flags = {
            call("equals", term, levels[at]): codes == at
            for at in common
            if FEWEST_IN_LEVEL <= counts[at] < self.rows
        }
        self.known |= {flag: values * 1.0 for flag, values in flags.items()}
        return list(flags)

    def values(self, term: Term) -> Any:
        if (found := self.known.get(term)) is not None:
            return found
        assert term.op not in READERS
        return computed(term, self.values)

    def keep(self, term: Term) -> None:
        self.known[term] = self.values(term)

    def filled(self, term: Term) -> Any:
        return self.matrix([term], np.float64)[0]

    def matrix(self, terms: Sequence[Term], kind: Any = np.float32, rows: int | None = None) -> Any:
        """A row for each term, within its limits."""
        stacked = np.empty((len(terms), min(rows or self.rows, self.rows)))
        for place, term in enumerate(terms):
            values = self.values(term)
            stacked[place] = values[:rows] if np.ndim(values) else values
        low, high, fill = limits(stacked)
        np.clip(stacked, low, high, out=stacked)
        np.copyto(stacked, fill, where=np.isnan(stacked))
        return (stacked if kind is np.float64 else stacked - fill).astype(kind, copy=False)

    def scores(self, terms: Sequence[Term], residuals: Any, rows: int | None = None) -> Any:
        """By term and residual: the variance that its bins explain, in units of chance."""
        count = bin_count(min(len(residuals), rows or self.rows))
        residuals = residuals[: len(residuals[:rows]) // count * count]
        residuals = (
            (residuals - residuals.mean(axis=0)) / (residuals.std(axis=0) + 1e-300)
        ).astype("f")
        used, found = len(residuals), [np.empty((0, residuals.shape[1]))]
        ones = np.ones(used // count, "f")
        for start in range(0, len(terms), CHUNK):
            order = self.matrix(terms[start : start + CHUNK], rows=used).argsort(axis=1)
            sums = ones @ residuals.take(order, axis=0).reshape(len(order), count, len(ones), -1)
            explained = np.minimum((sums**2).sum(axis=1) / len(ones) / used, 0.9999)
            found.append((-used * np.log1p(-explained) - count + 1) / np.sqrt(2 * count))
        return np.concatenate(found)

    def smoothed(self, term: Term, residuals: Any) -> Any:
        """The residuals' mean in each row's bin, or level."""
        if term.op == "level":
            codes = frames.coded(self.known[term])[1] + 1
        else:
            values = self.filled(term)
            cuts = np.sort(values)[:: self.rows // bin_count(self.rows)][1:]
            codes = cuts.searchsorted(values)
        return group_means(codes, residuals)[codes]

    def without(self, terms: Iterable[Term], residuals: Any) -> Any:
        for term in terms:
            residuals = residuals - self.smoothed(term, residuals)
        return residuals


def _same_groups(values: Any, units: Any) -> bool:
    count = len(set(values.tolist()))
    return count == len(np.unique(units)) == len(set(zip(values.tolist(), units, strict=True)))


def bin_count(rows: int) -> int:
    return int(np.clip(rows // ROWS_PER_BIN, 4, MOST_BINS))


def group_means(codes: Any, values: Any, size: int = 0, prior: float = 1) -> Any:
    """By group and column of `values`, drawn towards the overall mean by `prior` rows."""
    sums = np.column_stack([np.bincount(codes, column, size) for column in values.T])
    return (sums + prior * values.mean(axis=0)) / (np.bincount(codes, minlength=size) + prior)[
        :, None
    ]


def limits(stacked: Any) -> tuple[Any, Any, Any]:
    """For each row: its range without wild values, and its median."""
    sample = stacked[:, :1_000]
    finite = np.isfinite(sample)
    ordered, last = np.sort(np.where(finite, sample, np.inf)), finite.sum(axis=1, keepdims=True) - 1
    places = np.maximum(np.round(last * np.array([0.003, 0.5, 0.997])), 0).astype(int)
    low, fill, high = np.nan_to_num(np.take_along_axis(ordered, places, 1), posinf=0).T[:, :, None]
    reach = np.where(high > low, 2 * (high - low), 1 + abs(high))
    least = np.fmin.reduce(stacked, axis=1, keepdims=True)
    most = np.fmax.reduce(stacked, axis=1, keepdims=True)
    return np.fmax(least, low - reach), np.fmin(most, high + reach), fill
