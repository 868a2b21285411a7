"""Running a candidate, and turning whatever it returns into plain columns."""

import copy
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from ...comparison.splits import Fold
from ...core import frames
from ...core.types import Array, Columns, Estimator
from ...data.rows import Rows
from ..formulas.bounds import with_bounds
from ..formulas.evaluation import Evaluator, Learner
from ..formulas.terms import Term

if TYPE_CHECKING:
    from typing_extensions import TypeIs

MAX_COLUMNS = 200  # from one candidate; more is likelier to be a mistake in its shape

# A formula or a function of X. Unlike a transformer, it is never shown the target.
Stateless: TypeAlias = Term | Callable[[Columns], object]
Candidate: TypeAlias = Stateless | Estimator


class SplitColumn(NamedTuple):
    """One new column's values on a fold's training rows and on its test rows."""

    train: Array
    test: Array


def is_transformer(candidate: object) -> "TypeIs[Estimator]":
    return hasattr(candidate, "fit") and hasattr(candidate, "transform")


def compute_columns(candidate: Stateless, X: Columns) -> list[Array]:
    """Return a formula's or a function's columns, in the order of X's rows."""
    with np.errstate(all="ignore"):
        if isinstance(candidate, Term):
            return _as_columns(Evaluator(X)(candidate), X)
        return _as_columns(candidate(copy.deepcopy(X)), X)  # a function may change its argument


def learnt_column(term: Term, rows: Rows, fold: Fold) -> SplitColumn:
    """Learn a formula from a fold's training rows, as a search does, and compute it."""
    X, (train, test) = frames.as_columns(rows.X), fold
    learner = Learner(frames.take(X, train), rows.y[train], rows.splitter().folds.units[train])
    bounded = with_bounds(term, learner.evaluate(term))
    held_out = Evaluator(frames.take(X, test), rows.y[test], learner)
    return SplitColumn(learner.evaluate(bounded), held_out(bounded))


def transformer_columns(
    transformer: Estimator, X: Columns, y: Array, X_test: Columns
) -> list[SplitColumn]:
    """Fit a copy of a transformer on X, and return its columns, less those that it passes on."""
    fitted = copy.deepcopy(transformer)
    if hasattr(fitted, "fit_transform"):  # in which a target encoder cross-fits
        output = fitted.fit_transform(copy.deepcopy(X), y)
    else:
        fitted.fit(X, y)
        output = fitted.transform(X)
    existing = {frames.as_bytes(column) for column in _as_columns(X, X)}
    pairs = zip(_as_columns(output, X), _as_columns(fitted.transform(X_test), X_test), strict=True)
    return [
        SplitColumn(train, test) for train, test in pairs if frames.as_bytes(train) not in existing
    ]


def _as_columns(output: Any, X: Columns) -> list[Array]:
    """Convert a candidate's output for X to a list of columns, or raise ValueError.

    The output may be a column, a table, a polars expression, or a list or dict of those.
    """
    if type(output).__name__ == "Expr":  # polars
        output = X.select(output.name.suffix(" new"))  # type: ignore[union-attr]
    if isinstance(output, Mapping):
        output = list(output.values())
    if frames.is_sparse(output) and output.shape[1] <= MAX_COLUMNS:
        output = output.toarray()
    if isinstance(output, list | tuple) and output and np.ndim(output[0]) and len(output) != len(X):
        return [column for part in output for column in _as_columns(part, X)]
    if frames.is_pandas(output) and frames.is_pandas(X) and len(output) == len(X):
        output = _in_row_order(output, X)
    if not hasattr(output, "shape"):
        output = np.asarray(output)
    if output.shape[:1] != (len(X),) or len(output.shape) > 2 or output.shape[1:] > (MAX_COLUMNS,):
        raise ValueError(f"gave shape {output.shape} for {len(X):,} rows, not one value a row")
    columns = [output[label] for label in frames.labels(output).values()] or [output]
    return [_as_floats_or_text(column) for column in columns]


def _in_row_order(output: Any, X: Any) -> object:
    """Put a pandas result back in the order of X's index, if the candidate sorted its rows."""
    has_same_rows = output.index.is_unique and output.index.isin(X.index).all()
    return output.loc[X.index] if has_same_rows and not output.index.equals(X.index) else output


def _as_floats_or_text(column: Any) -> Array:
    categories = getattr(column, "cat", column) if frames.is_pandas(column) else column
    if getattr(categories, "ordered", False):
        # The labels that pd.cut makes depend on the rows that it sees, so use their positions.
        return np.asarray(categories.codes).astype(str).astype(object)
    values: Array = frames.plain(column)
    return values if values.dtype.kind == "O" else frames.as_floats(values)
