"""A user's candidate features, computed for one fold without learning from its test rows."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core import frames
from ..core.case import SHARED, Case
from ..core.split import Split
from ..data.tables import Given, Rows
from .formulas.evaluation import evaluator
from .formulas.operations import bounded
from .formulas.terms import Term

MOST_LEVELS, MOST_COLUMNS = 50, 200
BATCH = 1 / 40  # of the training rows
ANSWER = "the target itself"


@dataclass(frozen=True)
class Supplied(Given):
    names: tuple[str, ...] = ()

    def split(self, case: Case) -> Split:
        rows, offered = self.rows(), SHARED[f"{self.token} candidates"]
        train, test = rows.folds.parts[case.seed]
        data, added = rows.select(train, test, facts={"data": ""}), {}
        for name in self.names:
            if name == ANSWER:  # which any model that sees it would use
                added[name] = frames.coded(data.y)[1] * 1.0, np.zeros(len(test))
            else:
                added |= _prepared(name, _both_sides(offered[name], rows, train, test), data)
        X, X_test = (
            frames.with_columns(X, {n: v[side] for n, v in added.items()})
            for side, X in enumerate((data.X, data.X_test))
        )
        return replace(data, X=X, X_test=X_test)


def is_transformer(candidate: Any) -> bool:
    return hasattr(candidate, "fit") and hasattr(candidate, "transform")


def columns_of(candidate: Any, X: Any) -> list[Any]:
    """A function's or a formula's values, in the order of X's rows."""
    with np.errstate(all="ignore"):
        return _as_columns(
            evaluator(X)(candidate) if isinstance(candidate, Term) else candidate(copy.deepcopy(X)),
            X,
        )


def _as_columns(values: Any, X: Any) -> list[Any]:
    if type(values).__name__ == "Expr":  # polars
        values = X.select(values.name.suffix(" new"))
    if isinstance(values, Mapping):
        values = list(values.values())
    if frames.is_sparse(values) and values.shape[1] <= MOST_COLUMNS:
        values = values.toarray()
    if isinstance(values, list | tuple) and values and np.ndim(values[0]) and len(values) != len(X):
        return [column for part in values for column in _as_columns(part, X)]
    if frames.is_pandas(values) and frames.is_pandas(X) and len(values) == len(X):
        reordered = values.index.is_unique and values.index.isin(X.index).all()
        values = values.loc[X.index] if reordered and not values.index.equals(X.index) else values
    values = values if hasattr(values, "shape") else np.asarray(values)
    if values.shape[:1] != (len(X),) or len(values.shape) > 2 or values.shape[1:] > (MOST_COLUMNS,):
        raise ValueError(f"gave shape {values.shape} for {len(X):,} rows, not one value a row")
    parts = [values[at] for at in frames.labels(values).values()] or [values]
    return [_plain(part) for part in parts]


def _plain(column: Any) -> Any:
    ordered = getattr(column, "cat", column) if frames.is_pandas(column) else column
    if getattr(ordered, "ordered", False):  # such as pd.cut, whose labels move with the rows
        return np.asarray(ordered.codes).astype(str).astype(object)
    values = frames.plain(column)
    return values if values.dtype.kind == "O" else frames.as_floats(values)


def transformed(candidate: Any, X: Any, y: Any, X_test: Any) -> list[tuple[Any, Any]]:
    """Without the columns that it only passes on."""
    fitted = copy.deepcopy(candidate)
    first = (
        fitted.fit_transform(copy.deepcopy(X), y)
        if hasattr(fitted, "fit_transform")
        else (fitted.fit(X, y), fitted.transform(X))[1]
    )
    own = {frames.as_bytes(column) for column in _as_columns(X, X)}
    pairs = zip(_as_columns(first, X), _as_columns(fitted.transform(X_test), X_test), strict=True)
    return [pair for pair in pairs if frames.as_bytes(pair[0]) not in own]


def _both_sides(candidate: Any, rows: Rows, train: Any, test: Any) -> list[tuple[Any, Any]]:
    X = frames.take(rows.X, train)
    if is_transformer(candidate):
        return transformed(candidate, X, rows.y[train], frames.take(rows.X, test))
    alone = columns_of(candidate, X)

    def beside(batch: Any) -> list[tuple[Any, Any]]:
        both = np.union1d(train, batch)
        found = columns_of(candidate, frames.take(rows.X, both))
        return [(v[both.searchsorted(train)], v[both.searchsorted(batch)]) for v in found]

    pairs = beside(test)
    if not any(_moved(own, pair[0]).any() for own, pair in zip(alone, pairs, strict=True)):
        return [(own, pair[1]) for own, pair in zip(alone, pairs, strict=True)]
    # A count or a rank grows with the rows. So test rows join a few at a time, and whatever that
    # adds to the training rows' values is taken off theirs.
    batches = [
        beside(part)
        for part in np.array_split(test, -(-len(test) // max(1, int(len(train) * BATCH))))
    ]
    return [
        (own, np.concatenate([_on_training_scale(own, *batch[place]) for batch in batches]))
        for place, own in enumerate(alone)
    ]


def _moved(own: Any, beside: Any) -> Any:
    if "O" in (own.dtype.kind, beside.dtype.kind):
        return np.zeros(len(own), bool)
    return np.isfinite(own) & np.isfinite(beside) & ~np.isclose(own, beside, 1e-9, 0)


def _on_training_scale(own: Any, beside: Any, values: Any) -> Any:
    if not (moved := _moved(own, beside)).any():
        return values
    levels, codes = np.unique(beside[moved], return_inverse=True)
    offsets = np.bincount(codes, own[moved] - beside[moved]) / np.bincount(codes)
    return values + np.interp(values, levels, offsets)


def _prepared(name: str, columns: list[tuple[Any, Any]], data: Split) -> dict[str, tuple[Any, ...]]:
    """As numbers: a category as indicators, and an infinity as the nearest training value."""
    ready: list[tuple[Any, ...]] = []
    for sides in columns:
        if sides[0].dtype.kind == "O":
            common = frames.commonest(sides[0], MOST_LEVELS)
            ready += [tuple((side == level) * 1.0 for side in sides) for level in common]
        elif all(np.isfinite(side).all() for side in sides):
            ready.append(sides)
        else:
            known = sides[0][np.isfinite(sides[0])]
            safe = [bounded(side, known.min(), known.max(), np.median(known)) for side in sides]
            # A gap that comes from a gap in the table stays one.
            kept = [
                np.isfinite(side) | (np.isnan(side) & frames.gaps(X))
                for side, X in zip(sides, (data.X, data.X_test), strict=True)
            ]
            ready.append(tuple(map(np.where, kept, sides, safe)))
    name = frames.safe_name(name)
    return {
        f"{name} {place + 1}" if ready[1:] else name: sides for place, sides in enumerate(ready)
    }
