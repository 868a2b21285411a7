"""A user's table in cross-validation folds, with or without candidate features."""

import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from .split import Split, is_frame, take

Candidate: TypeAlias = Callable[[Any], Any]


@dataclass(frozen=True)
class Folded:
    X: Any
    y: Any
    folds: list[tuple[Any, Any]]
    candidates: Mapping[str, Candidate]


@dataclass(frozen=True)
class Fold:
    """Names the pickled table instead of holding it, so that a worker reads it only once."""

    file: Path
    index: int
    candidates: tuple[str, ...]
    path = ""

    def split(self, rows: int, held_out: int, seed: int) -> Split:
        table = _load(self.file)
        train, test = table.folds[self.index]
        X, X_test = take(table.X, train), take(table.X, test)
        if self.candidates:
            # A candidate may use column statistics, so training rows are computed on their own.
            chosen = {name: table.candidates[name] for name in self.candidates}
            both = np.union1d(train, test)
            X = _with_candidates(X, chosen)
            X_test = take(_with_candidates(take(table.X, both), chosen), both.searchsorted(test))
        return Split(X, table.y[train], X_test, table.y[test], spread=float(table.y.std()))


@lru_cache(maxsize=1)
def _load(file: Path) -> Folded:
    table: Folded = pickle.loads(file.read_bytes())
    return table


def column(candidate: Candidate, X: Any) -> Any:
    """The candidate's values as floats, in the order of X's rows."""
    with np.errstate(all="ignore"):
        values = candidate(X.copy())
    if is_frame(values):
        if is_frame(X) and len(values) == len(X) and not values.index.equals(X.index):
            reordered = values.index.is_unique and values.index.isin(X.index).all()
            values = values.loc[X.index] if reordered else values
        values = values.to_numpy(float, na_value=np.nan)
    values = np.asarray(values, float)
    if values.shape not in ((len(X),), (len(X), 1)):
        raise ValueError(f"gave shape {values.shape} for {len(X):,} rows, not one value a row")
    return values.ravel()


def _with_candidates(X: Any, candidates: Mapping[str, Candidate]) -> Any:
    columns = {name: column(candidate, X) for name, candidate in candidates.items()}
    if not is_frame(X):
        return np.column_stack([X, *columns.values()])
    extended = X.copy()
    labelled_by_text = all(isinstance(label, str) for label in X.columns)
    for name, values in columns.items():  # scikit-learn refuses a mix of text and other labels
        extended[name if labelled_by_text else max(extended.columns) + 1] = values
    return extended


def problem_with(name: str, candidate: Candidate, X: Any, y: Any) -> str:
    """Why this candidate cannot be judged, or nothing."""
    if is_frame(X) and name in X.columns:
        return "the table already has a column of this name"
    try:
        values = column(candidate, X)
    except Exception as error:
        return f"raises {type(error).__name__}: {error}"
    if count := np.count_nonzero(np.isinf(values)):
        return f"divides by zero or overflows: it is infinite in {count:,} of {len(y):,} rows"
    gaps = X.isna().to_numpy() if is_frame(X) else X != X
    if count := np.count_nonzero(np.isnan(values) & ~gaps.any(axis=1)):
        return (
            f"divides zero by zero or is otherwise undefined: it is NaN in {count:,} of "
            f"{len(y):,} rows that have no missing input"
        )
    known = ~np.isnan(values)
    if not known.any() or np.ptp(values[known]) == 0:
        return "is constant"
    if _copies(values[known], y[known]):
        return "copies the target, so any gain would be a leak"
    try:
        column(candidate, take(X, np.arange(len(y) // 2)))
    except Exception as error:
        return f"must be computed from the rows that it is given; on half of them: {error}"
    return ""


def _copies(values: Any, y: Any) -> bool:
    """Whether the values are the target, rescaled or through any monotone function."""
    ranks = [np.unique(column, return_inverse=True)[1] for column in (values, y)]
    with np.errstate(all="ignore"):
        return any(abs(np.corrcoef(*pair)[0, 1]) > 1 - 1e-9 for pair in ((values, y), ranks))
