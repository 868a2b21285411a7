"""Finding the columns of a search's sample that give the target away."""

from ..data.leaks import gives_away
from .formulas.operations import READERS
from .sample import Sample


def leaking_columns(sample: Sample) -> list[str]:
    """Name each column that alone predicts the target almost exactly."""
    from scipy.stats import rankdata

    target = sample.targets if sample.is_classification else rankdata(sample.targets, axis=0)
    return [
        term.args[0]
        for term in (*sample.numeric, *sample.categorical)
        # A column of the table, not a part of a date.
        if term.op in READERS and gives_away(sample.cache[term], target)
    ]
