"""A table's folds with candidates added, computed without learning from each fold's test rows."""

import math
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from ...comparison.splits import Fold
from ...core import frames
from ...core.case import SHARED, Case
from ...core.split import Split
from ...core.types import Array, Columns, Inputs, Integers, Mask
from ...data.rows import Rows, SharedRows
from ..formulas.functions import bounded
from ..formulas.terms import Term
from .columns import (
    Candidate,
    SplitColumn,
    Stateless,
    compute_columns,
    is_transformer,
    learnt_column,
    transformer_columns,
)

MAX_LEVELS = 50  # of a category, only the commonest levels get an indicator
BATCH_SHARE = 1 / 40  # of the training rows; so few test rows barely change a count or a rank

# The name of a built-in candidate that copies the target. Any model would use that column, so one
# whose predictions it does not change never sees new columns.
TARGET_PROBE = "the target itself"


@dataclass(frozen=True)
class WithCandidates(SharedRows):
    """The table that was given to `gain`, with the columns of the named candidates added."""

    names: tuple[str, ...] = ()

    def split(self, case: Case) -> Split:
        rows, data = self.rows(), super().split(case)
        candidates = cast(dict[str, Candidate], SHARED[f"{self.token} candidates"])
        train, test = rows.folds_for(case).parts[case.seed]
        added: dict[str, SplitColumn] = {}
        for name in self.names:
            if name == TARGET_PROBE:
                target = frames.coded(data.y)[1].astype(float)
                added[name] = SplitColumn(target, np.zeros(len(test)))
            else:
                columns = _fold_columns(candidates[name], rows, train, test)
                numeric = [part for column in columns for part in _as_numbers(column, data)]
                added |= _with_names(name, numeric)
        return replace(
            data,
            X=frames.with_columns(
                frames.as_columns(data.X), {n: column.train for n, column in added.items()}
            ),
            X_test=frames.with_columns(
                frames.as_columns(data.X_test), {n: c.test for n, c in added.items()}
            ),
        )


def _fold_columns(
    candidate: Candidate, rows: Rows, train: Integers, test: Integers
) -> list[SplitColumn]:
    table = frames.as_columns(rows.X)
    if isinstance(candidate, Term) and candidate.learns:
        return [learnt_column(candidate, rows, Fold(train, test))]
    if is_transformer(candidate):
        X, X_test = frames.take(table, train), frames.take(table, test)
        return transformer_columns(candidate, X, rows.y[train], X_test)
    return _stateless_columns(candidate, table, train, test)


def _stateless_columns(
    candidate: Stateless, X: Columns, train: Integers, test: Integers
) -> list[SplitColumn]:
    """Compute training values from the training rows alone, and test values together with those.

    A function may look across rows, as a group's mean does, so test rows need the training rows.
    """

    def together_with(test_rows: Integers) -> list[SplitColumn]:
        both = np.union1d(train, test_rows)
        return [
            SplitColumn(values[both.searchsorted(train)], values[both.searchsorted(test_rows)])
            for values in compute_columns(candidate, frames.take(X, both))
        ]

    alone = compute_columns(candidate, frames.take(X, train))
    pairs = list(zip(alone, together_with(test), strict=True))
    if not any(_changed(values, joint.train).any() for values, joint in pairs):
        return [SplitColumn(values, joint.test) for values, joint in pairs]

    # The test rows changed the training values, as they would a count or a rank. So they join a few
    # at a time, and whatever that adds to the training values is taken off their own.
    batch_size = max(1, int(len(train) * BATCH_SHARE))
    n_batches = math.ceil(len(test) / batch_size)
    batches = [together_with(batch) for batch in np.array_split(test, n_batches)]
    columns = []
    for index, values in enumerate(alone):
        test_values = [_test_values_on_training_scale(values, batch[index]) for batch in batches]
        columns.append(SplitColumn(values, np.concatenate(test_values)))
    return columns


def _changed(before: Array, after: Array) -> Mask:
    """Tell for each row whether its number changed. Text and missing values never count."""
    if "O" in (before.dtype.kind, after.dtype.kind):
        return np.zeros(len(before), bool)
    both_finite: Mask = np.isfinite(before) & np.isfinite(after)
    return both_finite & ~np.isclose(before, after, rtol=1e-9, atol=0)


def _test_values_on_training_scale(alone: Array, joint: SplitColumn) -> Array:
    """Correct test values by the shift that training rows of a similar value show from `alone`."""
    changed = _changed(alone, joint.train)
    if not changed.any():
        return joint.test
    levels, codes = np.unique(joint.train[changed], return_inverse=True)
    mean_shifts = np.bincount(codes, alone[changed] - joint.train[changed]) / np.bincount(codes)
    corrected: Array = joint.test + np.interp(joint.test, levels, mean_shifts)
    return corrected


def _as_numbers(column: SplitColumn, data: Split) -> list[SplitColumn]:
    """Turn a category into indicators, and replace the numbers that a model cannot take.

    An infinity becomes the nearest training value, and an undefined value the training median. But
    a value stays missing in a row where the table itself has a missing value.
    """
    train, test = column
    if train.dtype.kind == "O":
        return [
            SplitColumn((train == level).astype(float), (test == level).astype(float))
            for level in frames.commonest(train, MAX_LEVELS)
        ]
    if np.isfinite(train).all() and np.isfinite(test).all():
        return [column]
    finite = train[np.isfinite(train)]
    low, high, median = finite.min(), finite.max(), float(np.median(finite))

    def repaired(values: Array, X: Inputs) -> Array:
        keep = np.isfinite(values) | (np.isnan(values) & frames.gaps(X))
        return np.where(keep, values, bounded(values, low, high, median))

    return [SplitColumn(repaired(train, data.X), repaired(test, data.X_test))]


def _with_names(name: str, columns: list[SplitColumn]) -> dict[str, SplitColumn]:
    """Name a candidate's columns after it, with numbers if there are several."""
    name = frames.safe_name(name)
    if len(columns) == 1:
        return {name: columns[0]}
    return {f"{name} {number}": column for number, column in enumerate(columns, start=1)}
