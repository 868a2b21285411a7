"""Made-up tables of the kinds that formulas leave out: classes, categories, text, sparse rows.

`featbench list` prints the docstrings of the functions that draw them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ..core.case import Case, Source
from ..core.frames import take
from ..core.measure import require_installed
from ..core.split import Split
from ..core.types import Array, Floats, Frame, Inputs, Integers, Vector
from .checks import classes_of

# Draws X and y, given the number of rows and how many of the first ones are for training.
Draw = Callable[[Generator, int, int], tuple[Inputs, Array]]


@dataclass(frozen=True)
class Sample(Source):
    """A source that draws a fresh table for each seed, and holds out its last rows."""

    draw: Draw

    def split(self, case: Case) -> Split:
        rows = case.rows + case.test_rows
        X, y = self.draw(np.random.default_rng((case.seed, 0)), rows, case.rows)
        train, test = np.arange(case.rows), np.arange(case.rows, rows)
        return Split(take(X, train), y[train], take(X, test), y[test], classes=classes_of(y))


def _pandas_frame(columns: Mapping[str, Vector]) -> Frame:
    require_installed("pandas")
    import pandas

    frame: Frame = pandas.DataFrame(columns)
    return frame


def _draw_classes(rng: Generator, logits: Floats) -> Integers:
    """Draw 0 or 1 for each row, with these log-odds of a 1."""
    return (logits + rng.logistic(size=len(logits)) > 0).astype(int)


def binary(rng: Generator, rows: int, training_rows: int) -> tuple[Inputs, Array]:
    """Two uneven classes, from 6 numeric columns."""
    X = rng.normal(size=(rows, 6))
    return X, _draw_classes(rng, 2 * X[:, 0] + 2 * X[:, 1] * X[:, 2] + X[:, 3] - 1.5)


def multiclass(rng: Generator, rows: int, training_rows: int) -> tuple[Inputs, Array]:
    """Three named classes, from a DataFrame of 20 numeric columns."""
    X = rng.normal(size=(rows, 20)) * np.linspace(2, 0.2, 20)
    logits = 2 * X[:, :3] + X[:, 3:6]
    # Taking the largest after adding Gumbel noise is the same as drawing from the softmax.
    classes = (logits + rng.gumbel(size=(rows, 3))).argmax(axis=1)
    names = np.array(["high", "low", "middle"], object)
    return _pandas_frame({f"x{n + 1}": column for n, column in enumerate(X.T)}), names[classes]


def categories(rng: Generator, rows: int, training_rows: int) -> tuple[Inputs, Array]:
    """Two classes, from a DataFrame with gaps and 30 categories, and one unseen in training."""
    shops = rng.integers(30, size=rows)
    size = rng.normal(size=rows)
    y = _draw_classes(rng, 2 * np.sin(shops * 2.4) + size)
    shops[training_rows::50] = 30  # a shop that only test rows have
    size[rng.random(rows) < 0.1] = np.nan
    return _pandas_frame({"shop": [f"shop {n:02}" for n in shops], "size": size}), y


def texts(rng: Generator, rows: int, training_rows: int) -> tuple[Inputs, Array]:
    """Two classes, from a list of short texts."""
    # Cubing makes a few of the 500 words common and most of them rare.
    words = (500 * rng.random((rows, 12)) ** 3).astype(int)
    y = _draw_classes(rng, np.sin(words * 1.7).sum(axis=1))
    return [" ".join(f"word{n}" for n in row) for row in words], y


def sparse(rng: Generator, rows: int, training_rows: int) -> tuple[Inputs, Array]:
    """A number, from a sparse array of 100 columns."""
    from scipy.sparse import csc_array

    values = 10 * rng.random((rows, 100))
    X = np.where(rng.random((rows, 100)) < 0.1, values, 0.0)
    y = X[:, :10] @ np.arange(10.0) + rng.normal(size=rows)
    return csc_array(X), y


SAMPLES = {draw.__name__: Sample(draw) for draw in (binary, multiclass, categories, texts, sparse)}
