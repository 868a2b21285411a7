"""The rows that one search may learn from."""

import numpy as np

from ..core import frames
from ..core.types import Array, Columns, Integers
from ..data.rows import Rows
from .formulas.evaluation import Evaluator, Learner
from .formulas.terms import Term

# Limits that keep a search fast on a large table.
MAX_ROWS, MAX_CELLS = 30_000, 5_000_000  # to fit the model on, and as many again to prove on
MIN_ROWS_OF_WIDE_TABLE = 4_000


class Training:
    """Features learn from all these rows. The model is fitted on `fitted_rows`, a sample of them.

    Calling it gives a term's values on that sample.
    """

    def __init__(
        self, rows: Rows, numbers: Integers, units: Integers, rng: np.random.Generator
    ) -> None:
        self.rows, self.units = rows, units
        numbers = np.sort(numbers)
        self.learner = Learner(self._take(numbers), rows.y[numbers], units[numbers])
        self.fitted_rows = sampled(rows, numbers, rng)
        self.evaluate = self.learner.evaluate
        if len(self.fitted_rows) < len(numbers):
            self.evaluate = Evaluator(self._take(self.fitted_rows), learnt=self.learner)

    def __call__(self, term: Term) -> Array:
        return self.evaluate(term)

    def evaluator_of(self, numbers: Integers) -> Evaluator:
        """Return what computes terms on other rows. Their targets serve only to look back on."""
        return Evaluator(self._take(numbers), self.rows.y[numbers], self.learner)

    def _take(self, numbers: Integers) -> Columns:
        X = frames.as_columns(self.rows.X)
        return X if len(numbers) == len(self.rows.y) else frames.take(X, numbers)


def sampled(rows: Rows, numbers: Integers, rng: np.random.Generator) -> Integers:
    """Return as many of these rows as there is time to fit on, in the table's order."""
    n_columns = frames.as_columns(rows.X).shape[1]
    most = min(MAX_ROWS, max(MIN_ROWS_OF_WIDE_TABLE, MAX_CELLS // n_columns))
    return np.sort(rng.permutation(numbers)[:most])
