"""Small, seeded transformations of a data set. None learns anything from held-out rows."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator

from .split import Split, Unsupported, floats

Condition: TypeAlias = Callable[[Split, Generator], Split]


def clean(data: Split, rng: Generator) -> Split:
    """The data as drawn."""
    return data


def noise(data: Split, rng: Generator) -> Split:
    """Gaussian noise of a fifth of the spread on training targets, kept within their range."""
    noisy = data.y + rng.normal(0, 0.2 * data.y.std(), len(data.y))
    return replace(data, y=np.clip(noisy, data.y.min(), data.y.max()))


def irrelevant(data: Split, rng: Generator) -> Split:
    """Three more columns of uniform noise."""
    return data.with_inputs(lambda X: np.hstack([X, rng.random((len(X), 3))]))


def missing(data: Split, rng: Generator) -> Split:
    """A fifth of the first column is NaN."""

    def blank(X: Any) -> Any:
        X = X.copy()
        X[rng.random(len(X)) < 0.2, 0] = np.nan
        return X

    return data.with_inputs(blank)


def weights(data: Split, rng: Generator) -> Split:
    """Sample weights from 0.01 to 10, and zero for a tenth of the rows."""
    drawn = rng.choice([0, 0.01, 0.1, 1, 10], len(data.y), p=[0.1, 0.1, 0.2, 0.5, 0.1])
    return replace(data, weights=drawn)


def ties(data: Split, rng: Generator) -> Split:
    """Each input is rounded to 16 levels."""
    low = np.nanmin(floats(data.X), axis=0)
    step = _or_one(np.nanmax(floats(data.X), axis=0) - low) / 15
    return data.with_inputs(lambda X: (low + np.round((X - low) / step) * step).astype(X.dtype))


def float32(data: Split, rng: Generator) -> Split:
    """Single precision, with columns scaled from 1e-3 to 1e3."""
    scaled = data.with_inputs(lambda X: (X * np.logspace(-3, 3, X.shape[1])).astype(np.float32))
    return scaled.with_targets(lambda y: y.astype(np.float32))


def tiny_inputs(data: Split, rng: Generator) -> Split:
    """Inputs times 1e-9."""
    return data.with_inputs(lambda X: X * 1e-9)


def huge_targets(data: Split, rng: Generator) -> Split:
    """Targets times 1,000."""
    spread = data.spread and data.spread * 1_000
    return replace(data.with_targets(lambda y: y * 1_000), spread=spread)


def engineered(data: Split, rng: Generator) -> Split:
    """The formula's value is supplied beside its inputs."""
    formula = _formula(data)
    return data.with_inputs(lambda X: np.column_stack([X, formula(*X.T)]))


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


def scaled(data: Split, rng: Generator) -> Split:
    """Inputs and target are standardised."""
    mean, spread = data.X.mean(axis=0), _or_one(data.X.std(axis=0))
    standard = data.with_inputs(lambda X: (X - mean) / spread)
    return standard.with_targets(lambda y: (y - data.y.mean()) / data.y.std())


def _or_one(widths: Any) -> Any:
    return np.where(widths > 0, widths, 1)


def _formula(data: Split) -> Callable[..., Any]:
    if data.formula is None:
        raise Unsupported("a table has no formula")
    return data.formula


def _named(*conditions: Condition) -> dict[str, Condition]:
    return {condition.__name__: condition for condition in conditions}


GATE_CONDITIONS = _named(
    clean, noise, irrelevant, missing, weights, ties, float32, tiny_inputs, huge_targets
)
STUDY_CONDITIONS = _named(clean, engineered, outside, scaled)
CONDITIONS = GATE_CONDITIONS | STUDY_CONDITIONS
NOT_FOR_TABLES = ("irrelevant", "float32")  # a table keeps its own columns and types
