"""How much a fitted model leans on each column: the loss that shuffling the column adds."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from .losses import default_loss
from .swapping import with_swapped_cells
from .task import Task, task_for
from .types import Integers

MOST_ROWS = 500


def importances(task: Task) -> dict[str, float]:
    """Weigh the columns that the task's data asks for, on a sample of its test rows."""
    data, rng = task.data, np.random.RandomState(0)
    rows = np.sort(rng.permutation(len(data.y_test))[:MOST_ROWS])
    sample = replace(data, y_test=data.y_test[rows], test_weights=None, test_rows=None)

    def loss(donors: dict[str, Integers]) -> float:
        X = with_swapped_cells(data.X_test, rows, donors)
        on_sample = task_for(task.estimator, replace(sample, X_test=X))
        predictions = on_sample.read(on_sample.predict(X), with_margins=False).predictions
        return default_loss(predictions)(predictions) if predictions else 0.0

    rises: dict[str, float] = {}
    with suppress(Exception):  # a model owes no answer for rows that we have made up
        as_it_is, shuffled = loss({}), rng.permutation(rows)
        for name in data.columns_to_weigh:
            with suppress(Exception):
                rises[name] = float(f"{loss({name: shuffled}) - as_it_is:.3g}")
    return {name: rise for name, rise in rises.items() if np.isfinite(rise)}
