"""A short weighted sum of columns that predicts the target, with weights that people can read."""

from collections.abc import Iterator, Sequence

import numpy as np

from .formulas.rounding import round_significant
from .formulas.terms import Term
from .sample import Sample
from .screen import TINY

RIDGE_PENALTY = 1e-4  # for each row; it keeps the fit solvable when columns are collinear
MIN_SHARE_OF_LARGEST = 0.03  # a column with a smaller coefficient is left out


def least_squares(
    sample: Sample, columns: Sequence[Term], max_terms: int
) -> Iterator[list[tuple[Term, float]]]:
    """Yield columns with their weights for each output, refitted on those that matter most."""
    values = sample.matrix(columns).T
    stds = values.std(axis=0) + TINY
    standardised = (values - values.mean(axis=0)) / stds
    gram = standardised.T @ standardised + RIDGE_PENALTY * len(values) * np.eye(len(columns))
    for covariances in (standardised.T @ sample.targets).T:
        sizes = np.abs(np.linalg.solve(gram, covariances))
        largest = np.argsort(-sizes)[:max_terms]
        kept = largest[sizes[largest] > MIN_SHARE_OF_LARGEST * sizes.max()]
        weights = np.linalg.solve(gram[np.ix_(kept, kept)], covariances[kept]) / stds[kept]
        yield [(columns[i], round_significant(w, 3)) for i, w in zip(kept, weights, strict=True)]
