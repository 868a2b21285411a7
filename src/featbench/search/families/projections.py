"""The weighted sum of columns that best predicts the target, which a tree can only approximate."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..formulas.rounding import round_significant
from ..formulas.terms import Term, weighted_sum
from ..sample import Sample
from ..screen import TINY

RIDGE_PENALTY = 1e-4  # for each row; it keeps the fit solvable when columns are collinear
# So that the formula stays readable, it keeps only the columns with the largest coefficients.
MAX_TERMS = 8
MIN_SHARE_OF_LARGEST = 0.03


def projections(sample: Sample, columns: Sequence[Term]) -> Iterator[Term]:
    """Yield a least-squares fit for each output, refitted on the columns that matter most."""
    if len(columns) < 2:
        return
    values = sample.matrix(columns).T
    stds = values.std(axis=0) + TINY
    standardised = (values - values.mean(axis=0)) / stds
    gram = standardised.T @ standardised + RIDGE_PENALTY * len(values) * np.eye(len(columns))
    for covariances in (standardised.T @ sample.targets).T:
        sizes = np.abs(np.linalg.solve(gram, covariances))
        largest = np.argsort(-sizes)[:MAX_TERMS]
        kept = largest[sizes[largest] > MIN_SHARE_OF_LARGEST * sizes.max()]
        if len(kept) > 1:
            weights = np.linalg.solve(gram[np.ix_(kept, kept)], covariances[kept]) / stds[kept]
            pairs = zip(kept, weights / weights[0], strict=True)
            yield weighted_sum(*((columns[i], round_significant(w, 3)) for i, w in pairs))
