"""Small, seeded transformations of a data set. None learns anything from held-out rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator

from ..core.case import CLEAN, Condition
from ..core.errors import Unsupported
from ..core.frames import is_frame, is_pandas
from ..core.split import Split

Change = Callable[[Split, Generator], Split]


def condition(**traits: bool) -> Callable[[Change], Condition]:
    return lambda change: Condition(change.__name__, change.__doc__ or "", change, **traits)


@condition()
def noise(data: Split, rng: Generator) -> Split:
    """Gaussian noise of a fifth of the spread on training targets, kept within their range."""
    _require_numbers(data)
    noisy = data.y + rng.normal(0, 0.2 * data.y.std(), len(data.y))
    return replace(data, y=np.clip(noisy, data.y.min(), data.y.max()), classes=None)


@condition(suits_tables=False)
def irrelevant(data: Split, rng: Generator) -> Split:
    """Three more columns of uniform noise."""
    return _with_inputs(data, lambda X: np.hstack([X, rng.random((len(X), 3))]))


@condition(makes_gaps=True)
def missing(data: Split, rng: Generator) -> Split:
    """A fifth of the first column is NaN."""

    def blank(X: Any) -> Any:
        X = X.copy()
        X[rng.random(len(X)) < 0.2, 0] = np.nan
        return X

    return _with_inputs(data, blank)


@condition()
def weights(data: Split, rng: Generator) -> Split:
    """Sample weights from 0.01 to 10, and zero for a tenth of the rows."""
    drawn = rng.choice([0, 0.01, 0.1, 1, 10], len(data.y), p=[0.1, 0.1, 0.2, 0.5, 0.1])
    return replace(data, weights=drawn)


@condition()
def ties(data: Split, rng: Generator) -> Split:
    """Each input is rounded to 16 levels."""
    low = np.nanmin(_floats(data.X), axis=0, initial=np.inf)
    step = _or_one(np.nanmax(_floats(data.X), axis=0, initial=-np.inf) - low) / 15
    return _with_inputs(data, lambda X: (low + np.round((X - low) / step) * step).astype(X.dtype))


@condition(suits_tables=False)
def float32(data: Split, rng: Generator) -> Split:
    """Single precision, with columns scaled from 1e-3 to 1e3."""
    scaled = _with_inputs(data, lambda X: (X * np.logspace(-3, 3, X.shape[1])).astype(np.float32))
    return scaled.with_targets(lambda y: y.astype(np.float32))


@condition()
def tiny_inputs(data: Split, rng: Generator) -> Split:
    """Inputs times 1e-9."""
    return _with_inputs(data, lambda X: X * 1e-9)


@condition()
def huge_targets(data: Split, rng: Generator) -> Split:
    """Targets times 1,000."""
    _require_numbers(data)
    spread = data.spread and data.spread * 1_000
    return replace(data.with_targets(lambda y: y * 1_000), spread=spread)


@condition()
def diluted(data: Split, rng: Generator) -> Split:
    """The formula is one part of a noisy target, among three other columns."""
    centre, spread = np.median(data.y), float(np.subtract(*np.percentile(data.y, [84, 16]))) / 2

    def mixed(X: Any, y: Any, rng: Generator) -> tuple[Any, Any]:
        others = rng.random((len(y), 3))
        # Bounded, so that a few extreme rows do not stand in for the whole table.
        part = np.clip((y - centre) / (spread or data.y.std()), -5, 5)
        rest = 2 * others[:, 0] + 2 * others[:, 1] + rng.normal(0, 0.5, len(y))
        return np.hstack([X, others]), part + rest

    X, y = mixed(data.X, data.y, rng)
    X_test, y_test = mixed(data.X_test, data.y_test, rng)
    return replace(data, X=X, y=y, X_test=X_test, y_test=y_test)


@condition()
def supplied(data: Split, rng: Generator) -> Split:
    """As diluted, with the formula's value as one more column, bounded to its usual range."""
    mixed, (low, high) = diluted.apply(data, rng), np.percentile(data.y, [0.5, 99.5])
    X, X_test = (
        np.column_stack([inputs, np.clip(values, low, high)])
        for inputs, values in ((mixed.X, data.y), (mixed.X_test, data.y_test))
    )
    return replace(mixed, X=X, X_test=X_test)


@condition()
def outside(data: Split, rng: Generator) -> Split:
    """One input of each test row lies above the training range, by up to a quarter of its width."""
    X = data.X_test.copy()
    column = rng.integers(X.shape[1], size=len(X))
    beyond = data.X.max(axis=0)[column] + np.ptp(data.X, axis=0)[column] * rng.random(len(X)) / 4
    X[np.arange(len(X)), column] = beyond
    with np.errstate(all="ignore"):
        y = _formula(data)(*X.T)
    if not np.isfinite(y).all():
        raise Unsupported("the formula is undefined outside the training range")
    # On the usual scale, so that the score can be read beside the one inside the range.
    return replace(data, X_test=X, y_test=y, spread=float(data.y_test.std()))


@condition()
def scaled(data: Split, rng: Generator) -> Split:
    """Inputs and target are standardised."""
    mean, spread = data.X.mean(axis=0), _or_one(data.X.std(axis=0))
    standard = _with_inputs(data, lambda X: (X - mean) / spread)
    return standard.with_targets(lambda y: (y - data.y.mean()) / data.y.std())


def _or_one(widths: Any) -> Any:
    return np.where(widths > 0, widths, 1)


def _formula(data: Split) -> Callable[..., Any]:
    if data.formula is None:
        raise Unsupported("a table has no formula")
    return data.formula


def _require_numbers(data: Split) -> None:
    if data.y.dtype.kind not in "iuf":
        raise Unsupported("the target is not numeric")


def _floats(X: Any) -> Any:
    """The floating-point columns, as an array."""
    if is_pandas(X):
        return X.select_dtypes("floating").to_numpy(float, na_value=np.nan)
    if is_frame(X):
        return X[[name for name, kind in X.schema.items() if kind.is_float()]].to_numpy()
    return X if isinstance(X, np.ndarray) and X.dtype.kind == "f" else np.empty((0, 0))


def _with_inputs(data: Split, change: Callable[[Any], Any]) -> Split:
    """Change the floating-point inputs. A DataFrame keeps its names, types and the rest."""

    def changed(X: Any) -> Any:
        if not _floats(X).size:
            raise Unsupported("the table has no floating-point column to change")
        if is_pandas(X):
            copy, types = X.copy(), X.select_dtypes("floating").dtypes
            copy[list(types.index)] = change(_floats(X))
            return copy.astype(types.to_dict())
        if is_frame(X):
            names = [name for name, kind in X.schema.items() if kind.is_float()]
            return X.with_columns(**dict(zip(names, change(_floats(X)).T, strict=True)))
        return change(X)

    return replace(data, X=changed(data.X), X_test=changed(data.X_test))


def _named(*conditions: Condition) -> dict[str, Condition]:
    return {each.name: each for each in conditions}


GATE_CONDITIONS = _named(
    CLEAN, noise, irrelevant, missing, weights, ties, float32, tiny_inputs, huge_targets
)
STUDY_CONDITIONS = _named(CLEAN, diluted, supplied, outside, scaled)
CONDITIONS = GATE_CONDITIONS | STUDY_CONDITIONS
