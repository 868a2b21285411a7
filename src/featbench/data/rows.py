"""A user's table in memory, and how a case gets its training and test rows from it."""

from collections.abc import Callable, Mapping, Sized
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from ..comparison.splits import Folds, RowSplitter, SplitRule
from ..core import frames
from ..core.case import SHARED, Case, Source
from ..core.dates import timeline
from ..core.errors import BadInput
from ..core.split import Split
from ..core.types import Array, Floats, Inputs, Integers, Mask, Vector
from .checks import checked_table, classes_of, has_reordered_index
from .filters import rows_where

# A condition as text, a true or false for each row, or a function of X that gives those.
SliceLike = str | Vector | Callable[..., Vector]
Values = TypeVar("Values", bound=Vector)


@dataclass(eq=False)
class Rows:
    """A checked table, with the rule for splitting it. It is split only once a model needs that."""

    X: Inputs
    y: Array
    rule: SplitRule
    weights: Floats | None = None  # for the scores
    fit_weights: Floats | None = None  # the same, unless an old revision fitted with others
    slices: dict[str, Mask] = field(default_factory=dict)  # those that the user named
    keys: tuple[Array, ...] = ()  # the columns that tell the rows apart, if the user named them
    _splitters: dict[bytes | None, RowSplitter] = field(
        default_factory=dict, init=False, repr=False
    )

    @cached_property
    def classes(self) -> Array | None:
        return classes_of(self.y)

    @cached_property
    def spread(self) -> float | None:
        return float(self.y.astype(float).std()) if self.y.dtype.kind in "biuf" else None

    @cached_property
    def parts(self) -> list[Integers]:
        """The rows of the table, and apart from them those of its test file, each oldest first."""
        rows, rule = np.arange(len(self.y)), self.rule
        if rule.first_test_row:
            return list(np.split(rows, [rule.first_test_row]))
        if rule.times is None:
            return [rows]
        return [np.argsort(timeline(rule.times, rule.column), kind="stable")]

    def fields(self) -> dict[str, Any]:
        """Return what this table was made from, by name."""
        return {field.name: getattr(self, field.name) for field in fields(self) if field.init}

    def taken(self, rows: Integers, first_test_row: int) -> "Rows":
        """Return a table of these rows, in this order."""

        def take(values: Values | None) -> Values | None:
            return None if values is None else frames.take(values, rows)

        if np.array_equal(rows, np.arange(len(self.y))):
            return self
        times, groups = take(self.rule.times), take(self.rule.groups)
        return Rows(
            frames.take(self.X, rows),
            self.y[rows],
            replace(self.rule, times=times, groups=groups, first_test_row=first_test_row),
            take(self.weights),
            take(self.fit_weights),
            {name: members[rows] for name, members in self.slices.items()},
            tuple(column[rows] for column in self.keys),
        )

    def splitter(self, copies: bytes | None = None) -> RowSplitter:
        """Return what splits the table, with its copied rows as packed here or else as found."""
        if copies not in self._splitters:
            # Dates do not keep a recorded table from being shuffled as it was before.
            rule = self.rule if copies is None else replace(self.rule, shuffle=True)
            splitter = RowSplitter(self.X, self.y, self.classes, rule, copies)
            # Never two for the same copies, as an unseeded `cv` would give each its own folds.
            self._splitters[copies] = self._splitters.setdefault(splitter.packed_copies, splitter)
        return self._splitters[copies]

    def require_splittable(self) -> None:
        """Refuse, before any fit, folds that would leak or that shuffle dates unasked."""
        _ = self.splitter().folds

    def splitter_for(self, case: Case) -> RowSplitter:
        """A case that has been recorded is split as it was then."""
        return self.splitter(case.recorded.copies if case.recorded else None)

    def folds_for(self, case: Case) -> Folds:
        if case.model.fitted:
            return self.splitter_for(case).batches(case.recorded.folds if case.recorded else 0)
        return self.splitter_for(case).folds

    @cached_property
    def identity(self) -> str:
        """A digest of the target and the weights, which says that these are the same rows."""
        weights = b"" if self.weights is None else frames.as_bytes(self.weights)
        return frames.digest(frames.as_bytes(self.y) + weights)

    @cached_property
    def column_digests(self) -> dict[str, str]:
        labels = frames.labels(self.X)
        if not labels:
            return {"X": frames.digest(frames.as_bytes(self.X))[:8]}
        columns = ((name, frames.column(self.X, name)) for name in sorted(labels))
        return {name: frames.digest(frames.as_bytes(values))[:8] for name, values in columns}

    def select(self, train: Integers, test: Integers, **facts: object) -> Split:
        """Return these training and test rows. `facts` are fields for the result."""
        return Split(
            frames.take(self.X, train),
            self.y[train],
            frames.take(self.X, test),
            self.y[test],
            weights=None if self.fit_weights is None else self.fit_weights[train],
            weights_are_optional=True,
            spread=self.spread,
            classes=self.classes,
            facts=facts,
            test_weights=None if self.weights is None else self.weights[test],
            test_rows=test,
            groups=None if self.rule.groups is None else np.asarray(self.rule.groups)[train],
        )


class TableSource(Source):
    """A source whose rows are a user's table."""

    @property
    def own(self) -> bool:
        return True

    def rows(self) -> Rows:
        raise NotImplementedError

    def rows_for(self, case: Case) -> Rows:
        """Return the rows that this case is measured on."""
        return self.rows()

    def private(self) -> tuple[Inputs, Array] | tuple[()]:
        try:
            return self.rows().X, self.rows().y
        except BadInput:
            return ()

    def split(self, case: Case) -> Split:
        """Return the fold that the case's seed numbers, or a sample if it asks for some rows."""
        if case.rows:
            return _sample(self.rows(), case)
        rows = self.rows_for(case)
        folds = rows.folds_for(case)
        train, test = folds.parts[case.seed % len(folds.parts)]
        return rows.select(
            train,
            test,
            data=frames.digest(rows.identity.encode() + test.astype("<i4").tobytes()),
            split=f"{len(rows.y):,} rows, {folds.about}",
            folds=len(folds.parts),
            passes=folds.passes,
            copies=rows.splitter_for(case).packed_copies,
            columns=rows.column_digests,
            unseen=case.model.fitted and rows.rule.names_unseen_rows,
        )


def _sample(rows: Rows, case: Case) -> Split:
    """Draw a seeded sample, of which a third at most is held out."""
    if rows.slices:
        raise BadInput("named slices need the whole table; record a new file, without --rows")
    if not case.recorded:
        rows.require_splittable()
    count = min(len(rows.y), case.rows + case.test_rows)
    chosen = np.random.default_rng(case.seed).choice(len(rows.y), count, False)
    test, train = np.split(chosen, [min(case.test_rows, count // 3)])
    # Samples are judged by their seeds, so no predictions need be kept by row.
    return replace(rows.select(train[: case.rows], test), test_rows=None)


@dataclass(frozen=True)
class SharedRows(TableSource):
    """A table given in Python, which the runner has handed to each of its workers."""

    token: str

    def rows(self) -> Rows:
        rows = SHARED[self.token]
        assert isinstance(rows, Rows)
        return rows


def given_rows(
    caller: str,
    X: Inputs,
    y: Vector,
    rule: SplitRule,
    sample_weight: Vector | None = None,
    slices: Mapping[str, SliceLike] | None = None,
) -> Rows:
    """Check the table that a Python call was given."""
    inputs, target = checked_table(caller, X, y)
    if rule.groups is not None and len(rule.groups) != len(target):
        raise BadInput(f"{caller}: groups has {len(rule.groups):,} values for {len(target):,} rows")
    if slices is not None and not isinstance(slices, Mapping):
        raise BadInput(f"{caller}: slices should map each slice's name to its condition")
    weights = None
    if sample_weight is not None:
        weights = checked_weights(
            f"{caller}: sample_weight", _aligned(sample_weight, X), len(target)
        )
    masks = {str(name): named_slice(name, rows, inputs) for name, rows in (slices or {}).items()}
    return Rows(inputs, target, rule, weights, weights, masks)


def _aligned(values: Vector, X: Inputs) -> Array:
    """Return the values as an array. A pandas Series with X's index in another order is refused."""
    if frames.is_pandas(values) and frames.is_pandas(X) and has_reordered_index(X, values):
        raise BadInput("a Series has the same index as X in another order; use series[X.index]")
    if not isinstance(values, Sized):  # which then fails the check of its shape
        return np.empty(0)
    return frames.plain(
        values if hasattr(values, "to_numpy") else np.atleast_1d(np.asarray(values))
    )


def checked_weights(what: str, weights: Array, rows: int) -> Floats:
    """Return the weights, provided that each row has one that is a number of at least 0."""
    if weights.shape != (rows,):
        raise BadInput(f"{what} has shape {weights.shape}, should be ({rows},)")
    if weights.dtype.kind != "f":
        raise BadInput(f"{what} should hold numbers")
    if bad := np.count_nonzero(~(np.isfinite(weights) & (weights >= 0))):
        raise BadInput(f"{what} is missing, infinite or negative in {bad:,} rows")
    if not weights.any():
        raise BadInput(f"{what} is zero in every row")
    return weights


def named_slice(
    name: str, given: SliceLike, X: Inputs, others: Mapping[str, Vector] | None = None
) -> Mask:
    """Return which rows are in a user's slice. A condition can name X's columns and `others`."""
    count = frames.row_count(X)
    try:
        if isinstance(given, str):
            rows: Array = rows_where(given, {**frames.with_index(X), **(others or {})})
        else:
            rows = _aligned(given(X) if callable(given) else given, X)
    except BadInput as error:
        raise BadInput(f"the slice {name}: {error}") from None
    if rows.shape != (count,) or not np.isin(rows, (0, 1)).all():
        raise BadInput(f"the slice {name} should give true or false for each of {count:,} rows")
    if not rows.any():
        raise BadInput(f"the slice {name} has no rows; check its spelling and its values")
    return rows.astype(bool)
