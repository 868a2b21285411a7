"""The one policy for dividing a table's rows, so that no model is scored on what it has seen.

The future never trains a model for the past, a group or a set of copies is never divided, and a
table with dates is never shuffled unasked.

scikit-learn is under test, and its splitters have changed between releases. A baseline needs the
same rows every time, so our own folds use numpy's frozen RandomState instead.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo
from functools import cached_property
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from ..core import frames
from ..core.case import MIN_ROWS
from ..core.dates import date_columns, timeline
from ..core.errors import BadInput, require_between, require_known
from ..core.split import thinned
from ..core.types import Array, CrossValidation, Inputs, Integers, Mask, Splitter, Vector
from . import copies

FOLDS, MAX_FOLDS = 5, 200
HOLDOUT_FOLDS = 4  # for work that is done again in each
MOST_STRATA = 20  # whole numbers with more values than this are not stratified
ROWS_TO_SCORE, MOST_PASSES = 6_000, 3  # a small table is split several times over
BATCH_ROWS, MOST_BATCHES = 100, 20


@dataclass(frozen=True)
class SplitRule:
    """What the user has said about dividing the rows. The first that is set decides."""

    first_test_row: int = 0  # where the rows of a test file start
    cv: Splitter | Iterable[tuple[Integers, Integers]] | None = None  # it gets any groups
    times: Vector | None = None
    groups: Vector | None = None
    # A model that arrives fitted is scored on the test file, or on the rows from this time on.
    since: str = ""
    held_out: bool = False  # whether it was trained on none of the rows at all
    shuffle: bool = False  # even if the table has dates
    count: int = 0  # of shuffled or grouped folds, in place of the default
    column: str = "the groups"  # the name of the times or the groups
    seed: int = 0
    # For the refusal to shuffle dates: the table's name, and what to do, with {} for a column.
    table: str = "the table"
    advice: str = 'pass cv=TimeSeriesSplit(), groups=, or cv="shuffle"'

    @property
    def names_unseen_rows(self) -> bool:
        """Whether a model that arrives fitted is scored only on rows that it never trained on."""
        return bool(self.first_test_row or self.since or self.held_out)

    @classmethod
    def from_cv(
        cls, cv: CrossValidation | None, groups: Vector | None, seed: int = 0
    ) -> "SplitRule":
        """Read the `cv` and `groups` arguments of a Python call."""
        if isinstance(cv, str):
            require_known("cv", [cv], ["shuffle"])
            return cls(groups=groups, shuffle=True, seed=seed)
        if isinstance(cv, int | np.integer):
            require_between("cv", cv, 2, MAX_FOLDS)
            return cls(groups=groups, count=int(cv), seed=seed)
        if isinstance(cv, Iterator):  # which can be neither read twice nor sent to a worker
            cv = list(islice(cv, MAX_FOLDS + 1))
        return cls(cv=cv, groups=groups, seed=seed)


class Fold(NamedTuple):
    train: Integers
    test: Integers


@dataclass(frozen=True)
class Folds:
    """The folds of a table, and the units of chance among its rows."""

    about: str
    parts: list[Fold]
    # A number for each row. Rows with one number are lucky or unlucky together, and in time order
    # so are those with near numbers.
    units: Integers
    in_time_order: bool = False
    as_recorded: bool = True  # if not, a fold's score is no match for that of the recorded fold

    @cached_property
    def passes(self) -> int:
        """How many times each held-out row is held out."""
        times_tested = np.bincount(np.concatenate([fold.test for fold in self.parts]))
        return round(float(times_tested[times_tested > 0].mean()))


class RowSplitter:
    """Divides one table by one rule: into folds, into holdouts, or for a fitted model."""

    def __init__(
        self,
        X: Inputs,
        y: Array,
        classes: Array | None,
        rule: SplitRule,
        known: bytes | None = None,
    ) -> None:
        """`known` gives the copies as a baseline packed them, or None to look for them."""
        self.X, self.y, self.rule = X, y, rule
        if known is None and rule.times is None and rule.groups is None:
            known = copies.pack(copies.originals(X, y))
        self.packed_copies = known or b""
        self.originals = copies.unpack(self.packed_copies, len(y))
        self.rows = np.arange(len(y), dtype=np.int32)
        self._batches: dict[int, Folds] = {}
        stratified = classes is not None and (len(classes) <= MOST_STRATA or y.dtype.kind == "O")
        self.strata = frames.coded(y)[1] if stratified else None

    @cached_property
    def folds(self) -> Folds:
        """The folds for cross-validation."""
        passes = int(np.clip(ROWS_TO_SCORE // len(self.y), 1, MOST_PASSES))
        folds = self._divide(self.rule.count or FOLDS, 1 if self.rule.count else passes)
        if len(folds.parts) < 2:
            raise BadInput(f"cv should give from 2 to {MAX_FOLDS} folds")
        return folds

    @cached_property
    def holdouts(self) -> Folds:
        """Folds for work that must be done on each one's training rows only, the best first.

        No row is held out twice, and the work may stop after any of them.
        """
        folds = self._divide(self.rule.count or HOLDOUT_FOLDS, passes=1)
        if self.rule.first_test_row:
            return replace(folds, about="the test file", parts=folds.parts[:1])
        if self.rule.cv is None and self.rule.times is not None:
            return replace(folds, about=f"the latest by {self.rule.column}")
        parts, is_held_out = [], np.zeros(len(self.y), bool)
        ordered = folds.parts[::-1]
        if self.rule.cv is not None:  # the last of those with the most training rows comes first
            ordered.sort(key=lambda fold: -len(fold.train))
        for fold in ordered:
            if not is_held_out[fold.test].any():
                parts.append(fold)
                is_held_out[fold.test] = True
        about = "shuffled" if self.rule.groups is None else "whole groups"
        return replace(folds, about=about if self.rule.cv is None else "by cv", parts=parts)

    def batches(self, count: int = 0) -> Folds:
        """Divide the rows to score into batches, for a model that arrives fitted."""
        if count not in self._batches:
            self._batches[count] = self._in_batches(count)
        return self._batches[count]

    @cached_property
    def scored_when_fitted(self) -> Integers:
        """The rows that a model that arrives fitted is scored on."""
        rule = self.rule
        if not rule.since or rule.times is None:
            return self.rows[rule.first_test_row :]
        rows: Integers = self.rows[is_since(rule.times, rule.column, rule.since)]
        if len(rows) < MIN_ROWS:
            raise BadInput(
                f"{rule.table} has {len(rows)} rows since {rule.since}, and needs {MIN_ROWS}"
            )
        return rows

    def _in_batches(self, count: int) -> Folds:
        rule, scored = self.rule, self.scored_when_fitted
        strata = None if self.strata is None else self.strata[scored]
        if not count:
            count = int(np.clip(len(scored) // BATCH_ROWS, FOLDS, MOST_BATCHES))
            if strata is not None:  # a metric such as AUC needs every class in each batch
                count = int(np.clip(np.unique(strata, return_counts=True)[1].min(), 2, count))
        batch = _deal(len(scored), strata, count, np.random.RandomState(0))
        parts = [Fold(scored[:0], scored[batch == number]) for number in range(count)]
        which = "its test file " if rule.first_test_row else ""
        about = f"{which}scored as it is, without fitting"
        if rule.since:
            about += f", on the {len(scored):,} since {rule.since}"
        return self._with_units(about, parts)

    def _divide(self, count: int, passes: int) -> Folds:
        rule = self.rule
        if rule.first_test_row:
            return self._on_test_file()
        if rule.cv is not None:
            return self._by_splitter(rule.cv)
        if rule.times is not None:
            return self._forward(timeline(rule.times, rule.column))
        if rule.groups is not None:
            return self._by_group(count, passes)
        if not rule.shuffle and (dates := date_columns(self.X)):
            raise BadInput(
                f"{rule.table} has dates in {dates[0]}, and shuffling them could leak the future; "
                + rule.advice.format(dates[0])
            )
        about = f"{count} {'shuffled' if self.strata is None else 'stratified'} folds"
        if (self.originals != self.rows).any():
            about += " that keep copies of a row together"
        return self._repeated(
            about, passes, lambda rng: _deal(len(self.y), self.strata, count, rng)[self.originals]
        )

    def _repeated(
        self, about: str, passes: int, assign: Callable[[np.random.RandomState], Integers]
    ) -> Folds:
        """Make folds from `assign`, which draws a fold's number for every row."""
        rng, parts = np.random.RandomState(self.rule.seed), []
        for folds in (assign(rng) for _ in range(passes)):
            parts += [Fold(self.rows[folds != n], self.rows[folds == n]) for n in np.unique(folds)]
        return self._with_units(f"{about}, {passes} times over" if passes > 1 else about, parts)

    @cached_property
    def _group_codes(self) -> Integers | None:
        if self.rule.groups is None:
            return None
        codes: Integers = frames.coded(frames.plain(self.rule.groups))[1]
        return codes

    def _by_group(self, count: int, passes: int) -> Folds:
        codes, name = np.asarray(self._group_codes), self.rule.column
        if codes.min() < 0 or codes.max() + 1 < count:
            raise BadInput(f"{name} should have no missing values and at least {count} groups")
        largest_first = -np.bincount(codes)  # so that the folds come out about equal
        return self._repeated(
            f"{count} folds that keep each of {name} whole",
            passes,
            lambda rng: _deal(len(largest_first), largest_first, count, rng)[codes],
        )

    def _forward(self, times: Array) -> Folds:
        """Train each fold on all that came before it. The latest is first, as it sees most."""
        order = np.argsort(times, kind="stable").astype(np.int32)
        ordered = times[order]
        targets = np.arange(1, FOLDS + 1) * len(order) // (FOLDS + 1)
        starts = ordered.searchsorted(ordered[targets])  # rows of one moment stay together
        edges = sorted({*starts.tolist(), len(order)} - {0})
        if len(edges) < 4:
            raise BadInput(f"{self.rule.column} has too few distinct values to split by")
        parts = [Fold(order[:start], order[start:end]) for start, end in pairwise(edges)]
        return self._with_units(f"{len(parts)} folds, forward in {self.rule.column}", parts[::-1])

    def _on_test_file(self) -> Folds:
        """The later fits leave a few rows out, or an unseeded model would look free of chance."""
        train, test = np.split(self.rows, [self.rule.first_test_row])
        rng = np.random.RandomState(0)
        trains = [train, *(thinned(train, rng) for _ in range(FOLDS - 1))]
        about = f"{FOLDS} fits scored on the {len(test):,} rows of the test file"
        return self._with_units(about, [Fold(rows, test) for rows in trains])

    def _by_splitter(self, cv: Splitter | Iterable[tuple[Integers, Integers]]) -> Folds:
        """Take the user's own folds, provided that they do not leak."""
        from sklearn.model_selection import check_cv

        rows, groups = self.rows, self.rule.groups
        try:
            splits = islice(check_cv(cv).split(self.X, self.y, groups), MAX_FOLDS + 1)
            parts = [Fold(rows[train], rows[test]) for train, test in splits]
        except (ValueError, IndexError, TypeError) as error:
            raise BadInput(f"the table cannot be split: {error}") from None
        if not 1 <= len(parts) <= MAX_FOLDS:
            raise BadInput(f"cv should give from 2 to {MAX_FOLDS} folds")
        owners = rows if self._group_codes is None else self._group_codes
        for train, test in parts:
            if not len(train) or not len(test):
                raise BadInput("cv gives a fold with no training rows or no test rows")
            if np.isin(owners[test], owners[train]).any():
                shared = "row" if groups is None else "group"
                raise BadInput(f"cv puts the same {shared} in training and test rows, which leaks")
        about = f"{len(parts)} folds of {type(cv).__name__}"
        if groups is None and all(train.max() < test.min() for train, test in parts):
            return Folds(about, parts, units=rows, in_time_order=True)
        return self._with_units(about, parts)

    def _with_units(self, about: str, parts: list[Fold]) -> Folds:
        if self.rule.times is not None:
            moments = frames.coded(timeline(self.rule.times, self.rule.column))[1]
            return Folds(about, parts, moments, in_time_order=True)
        members = self.originals if self._group_codes is None else self._group_codes
        return Folds(about, parts, np.random.RandomState(1).permutation(len(self.y))[members])


def is_since(times: Vector, column: str, since: str) -> Mask:
    """Mark the rows from a date on, or from a number on if the times are numbers."""
    moments = timeline(times, column)
    are_dates = moments.dtype.kind == "M"
    try:
        start = (
            _moment(since, getattr(getattr(times, "dtype", None), "tz", None))
            if are_dates
            else float(since)
        )
    except ValueError:
        example = "a date like 2024-01-31" if are_dates else "a number"
        raise BadInput(f"since is {since!r}, should be {example}, as {column} is") from None
    return np.asarray(moments >= start)


def _moment(text: str, zone: tzinfo | None) -> np.datetime64:
    """Read a date or time as UTC. One that names no zone is in that of its column."""
    moment = datetime.fromisoformat(text)
    if zone and not moment.tzinfo:
        moment = moment.replace(tzinfo=zone)
    return np.datetime64(moment.replace(tzinfo=None) - (moment.utcoffset() or timedelta()))


def _deal(size: int, strata: Integers | None, count: int, rng: np.random.RandomState) -> Integers:
    """Shuffle `size` items and deal them into `count` piles, one stratum after another."""
    order = rng.permutation(size)
    if strata is not None:
        order = order[np.argsort(strata[order], kind="stable")]
    piles = np.empty(size, np.int32)
    piles[order] = np.arange(size) % count
    return piles
