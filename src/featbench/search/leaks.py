"""Finding the columns of a search's sample that give the target away."""

import numpy as np

from ..data.leaks import gives_away
from .formulas.identities import by
from .formulas.readers import READERS
from .sample import Sample


def leaking_columns(sample: Sample) -> list[str]:
    """Name each column that alone predicts the target almost exactly."""
    from scipy.stats import rankdata

    # Any column that tells rows apart would give away the target of a row's copy.
    distinct = np.sort(
        np.unique(by(sample.rows["digest"], *sample.targets.T), return_index=True)[1]
    )
    targets = sample.targets[distinct]
    target = targets if sample.is_classification else rankdata(targets, axis=0)
    return [
        term.args[0]
        for term in (*sample.numeric, *sample.categorical)
        # A column of the table, not a part of a date.
        if term.op in READERS and gives_away(sample.cache[term][distinct], target)
    ]
