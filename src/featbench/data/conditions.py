"""Conditions: small, seeded changes to a data set, such as noise or missing values.

None of them learns anything from the held-out rows. `featbench list` prints their docstrings.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from ..core import frames
from ..core.case import CLEAN, Condition
from ..core.errors import Unsupported
from ..core.split import Split
from ..core.types import Array, Floats, Inputs

Change = Callable[[Split, Generator], Split]


def condition(
    *, suits_tables: bool = True, makes_gaps: bool = False
) -> Callable[[Change], Condition]:
    """Make a decorator that turns a function into a `Condition` of that name and docstring."""

    def decorate(change: Change) -> Condition:
        about = change.__doc__ or ""
        return Condition(
            change.__name__, about, change, suits_tables=suits_tables, makes_gaps=makes_gaps
        )

    return decorate


@condition()
def noise(data: Split, rng: Generator) -> Split:
    """Gaussian noise of a fifth of the spread on training targets, kept within their range."""
    _require_numeric_target(data)
    noisy = data.y + rng.normal(0, 0.2 * data.y.std(), len(data.y))
    return replace(data, y=np.clip(noisy, data.y.min(), data.y.max()), classes=None)


@condition(suits_tables=False)
def irrelevant(data: Split, rng: Generator) -> Split:
    """Three more columns of uniform noise."""
    return _change_float_inputs(data, lambda X: np.hstack([X, rng.random((len(X), 3))]))


@condition(makes_gaps=True)
def missing(data: Split, rng: Generator) -> Split:
    """A fifth of the first column is NaN."""

    def blank(X: Floats) -> Floats:
        X = X.copy()
        X[rng.random(len(X)) < 0.2, 0] = np.nan
        return X

    return _change_float_inputs(data, blank)


@condition()
def weights(data: Split, rng: Generator) -> Split:
    """Sample weights from 0.01 to 10, and zero for a tenth of the rows."""
    drawn = rng.choice([0, 0.01, 0.1, 1, 10], len(data.y), p=[0.1, 0.1, 0.2, 0.5, 0.1])
    return replace(data, weights=drawn, weights_are_optional=False)


@condition()
def ties(data: Split, rng: Generator) -> Split:
    """Each input is rounded to 16 levels."""
    training = frames.float_columns(data.X)
    low = np.nanmin(training, axis=0, initial=np.inf)
    high = np.nanmax(training, axis=0, initial=-np.inf)
    step = _nonzero(high - low) / 15

    def to_nearest_level(X: Floats) -> Floats:
        rounded: Floats = low + np.round((X - low) / step) * step
        return rounded.astype(X.dtype)

    return _change_float_inputs(data, to_nearest_level)


@condition(suits_tables=False)
def float32(data: Split, rng: Generator) -> Split:
    """Single precision, with columns scaled from 1e-3 to 1e3."""

    def rescale(X: Floats) -> Floats:
        scales = np.logspace(-3, 3, X.shape[1])
        return (X * scales).astype(np.float32)

    return _change_float_inputs(data, rescale).with_targets(lambda y: y.astype(np.float32))


@condition()
def tiny_inputs(data: Split, rng: Generator) -> Split:
    """Inputs times 1e-9."""
    return _change_float_inputs(data, lambda X: X * 1e-9)


@condition()
def huge_targets(data: Split, rng: Generator) -> Split:
    """Targets times 1,000."""
    _require_numeric_target(data)
    spread = None if data.spread is None else data.spread * 1_000
    return replace(data.with_targets(lambda y: y * 1_000), spread=spread)


@condition()
def diluted(data: Split, rng: Generator) -> Split:
    """The formula is one part of a noisy target, among three other columns."""
    centre = np.median(data.y)
    # For a normal distribution these lie one standard deviation from the centre.
    low, high = np.percentile(data.y, [16, 84])
    spread = float(high - low) / 2 or data.y.std()

    def dilute(X: Inputs, y: Array) -> tuple[Floats, Floats]:
        others = rng.random((len(y), 3))
        # The bounds keep a few extreme rows from deciding the score of the whole table.
        formula_part = np.clip((y - centre) / spread, -5, 5)
        other_part = 2 * others[:, 0] + 2 * others[:, 1] + rng.normal(0, 0.5, len(y))
        return np.hstack([np.asarray(X), others]), formula_part + other_part

    X, y = dilute(data.X, data.y)
    X_test, y_test = dilute(data.X_test, data.y_test)
    return replace(data, X=X, y=y, X_test=X_test, y_test=y_test)


@condition()
def supplied(data: Split, rng: Generator) -> Split:
    """As diluted, with the formula's value as one more column, bounded to its usual range."""
    mixed = diluted.apply(data, rng)
    low, high = np.percentile(data.y, [0.5, 99.5])

    def with_formula(X: Inputs, formula_values: Array) -> Floats:
        return np.column_stack([np.asarray(X), np.clip(formula_values, low, high)])

    return replace(
        mixed, X=with_formula(mixed.X, data.y), X_test=with_formula(mixed.X_test, data.y_test)
    )


@condition()
def outside(data: Split, rng: Generator) -> Split:
    """One input of each test row lies above the training range, by up to a quarter of its width."""
    if data.formula is None:
        raise Unsupported("a table has no formula")
    training, X = np.asarray(data.X), np.asarray(data.X_test).copy()
    moved_column = rng.integers(X.shape[1], size=len(X))
    top = training.max(axis=0)[moved_column]
    width = np.ptp(training, axis=0)[moved_column]
    X[np.arange(len(X)), moved_column] = top + width * rng.random(len(X)) / 4
    with np.errstate(all="ignore"):
        y = data.formula(*X.T)
    if not np.isfinite(y).all():
        raise Unsupported("the formula is undefined outside the training range")
    # Dividing the error by the usual spread makes the score comparable with one inside the range.
    return replace(data, X_test=X, y_test=y, spread=float(data.y_test.std()))


@condition()
def scaled(data: Split, rng: Generator) -> Split:
    """Inputs and target are standardised."""
    training = np.asarray(data.X)
    mean, spread = training.mean(axis=0), _nonzero(training.std(axis=0))
    standard = _change_float_inputs(data, lambda X: (X - mean) / spread)
    return standard.with_targets(lambda y: (y - data.y.mean()) / data.y.std())


def _nonzero(widths: Floats) -> Floats:
    """Give a constant column a width of 1, so that dividing by it does no harm."""
    return np.where(widths > 0, widths, 1)


def _require_numeric_target(data: Split) -> None:
    if data.y.dtype.kind not in "iuf":
        raise Unsupported("the target is not numeric")


def _change_float_inputs(data: Split, change: Callable[[Floats], Floats]) -> Split:
    """Apply `change` to the floating-point columns of the training rows, then of the test rows."""

    def changed(X: Inputs) -> Inputs:
        values = frames.float_columns(X)
        if not values.size:
            raise Unsupported("the table has no floating-point column to change")
        return frames.with_float_columns(X, change(values))

    return replace(data, X=changed(data.X), X_test=changed(data.X_test))


def _by_name(*conditions: Condition) -> dict[str, Condition]:
    return {each.name: each for each in conditions}


GATE_CONDITIONS = _by_name(
    CLEAN, noise, irrelevant, missing, weights, ties, float32, tiny_inputs, huge_targets
)
STUDY_CONDITIONS = _by_name(CLEAN, diluted, supplied, outside, scaled)
CONDITIONS = GATE_CONDITIONS | STUDY_CONDITIONS
