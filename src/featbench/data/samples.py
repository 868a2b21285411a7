"""Made-up tables of the kinds that formulas leave out: classes, categories, text, sparse rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator

from ..core.case import Case, Source
from ..core.frames import take
from ..core.measure import require_installed
from ..core.split import Split
from .checks import classes_of

Draw = Callable[[Generator, int, int], tuple[Any, Any]]  # from all rows, and the training rows


@dataclass(frozen=True)
class Sample(Source):
    draw: Draw

    def split(self, case: Case) -> Split:
        rows = case.rows + case.test_rows
        X, y = self.draw(np.random.default_rng((case.seed, 0)), rows, case.rows)
        train, test = np.arange(case.rows), np.arange(case.rows, rows)
        return Split(take(X, train), y[train], take(X, test), y[test], classes=classes_of(y))


def _frame(columns: dict[str, Any]) -> Any:
    require_installed("pandas")
    import pandas

    return pandas.DataFrame(columns)


def _coin(rng: Generator, logits: Any) -> Any:
    return (logits + rng.logistic(size=len(logits)) > 0).astype(int)


def binary(rng: Generator, rows: int, training: int) -> tuple[Any, Any]:
    """Two uneven classes, from 6 numeric columns."""
    X = rng.normal(size=(rows, 6))
    return X, _coin(rng, 2 * X[:, 0] + 2 * X[:, 1] * X[:, 2] + X[:, 3] - 1.5)


def multiclass(rng: Generator, rows: int, training: int) -> tuple[Any, Any]:
    """Three named classes, from a DataFrame of 20 numeric columns."""
    X = rng.normal(size=(rows, 20)) * np.linspace(2, 0.2, 20)
    best = (2 * X[:, :3] + X[:, 3:6] + rng.gumbel(size=(rows, 3))).argmax(axis=1)
    names = np.array(["high", "low", "middle"], object)
    return _frame({f"x{n + 1}": column for n, column in enumerate(X.T)}), names[best]


def categories(rng: Generator, rows: int, training: int) -> tuple[Any, Any]:
    """Two classes, from a DataFrame with gaps and 30 categories, and one unseen in training."""
    level, size = rng.integers(30, size=rows), rng.normal(size=rows)
    y = _coin(rng, 2 * np.sin(level * 2.4) + size)
    level[training::50], size[rng.random(rows) < 0.1] = 30, np.nan
    return _frame({"shop": [f"shop {n:02}" for n in level], "size": size}), y


def texts(rng: Generator, rows: int, training: int) -> tuple[Any, Any]:
    """Two classes, from a list of short texts."""
    words = (500 * rng.random((rows, 12)) ** 3).astype(int)
    y = _coin(rng, np.sin(words * 1.7).sum(axis=1))
    return [" ".join(f"word{n}" for n in row) for row in words], y


def sparse(rng: Generator, rows: int, training: int) -> tuple[Any, Any]:
    """A number, from a sparse array of 100 columns."""
    from scipy.sparse import csc_array

    X = 10 * rng.random((rows, 100)) * (rng.random((rows, 100)) < 0.1)
    return csc_array(X), X[:, :10] @ np.arange(10.0) + rng.normal(size=rows)


SAMPLES = {d.__name__: Sample(d) for d in (binary, multiclass, categories, texts, sparse)}
