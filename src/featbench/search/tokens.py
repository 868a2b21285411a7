"""A ridge regression on the tokens of each row, such as its levels or the pieces of its text.

A token is a digest, so scoring a row is a look-up and a sum, which the export can do with numpy.
"""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ..core.types import Array, Floats, Integers
from .formulas.identities import FOLDS, look_up
from .formulas.operation import Tables

MAX_LEARNT_ROWS = 40_000  # more would only cost time and memory
ROWS_AT_ONCE = 20_000  # that are scored, which bounds the memory used
TOLERANCE = 0.05  # of the solver; a closer fit predicts no better

# The row of each token, and its digest.
Tokens = tuple[Integers, Integers]
Tokeniser = Callable[[Sequence[Array]], Tokens]  # from some columns


def rows_to_learn_from(values: Floats) -> Integers:
    """Return the positions of the rows whose value is known, or of an even sample of them."""
    known = np.flatnonzero(np.isfinite(values))
    return known[:: -(-len(known) // MAX_LEARNT_ROWS) or 1]


def in_batches(n_rows: int) -> Iterable[slice]:
    return [slice(start, start + ROWS_AT_ONCE) for start in range(0, max(n_rows, 1), ROWS_AT_ONCE)]


def learn_score(
    tokenise: Tokeniser, penalty: float, rows: Array, values: Floats, columns: Sequence[Array]
) -> Tables:
    """Fit the weights of the tokens that these columns hold."""
    used = rows_to_learn_from(values)
    tokens = tokenise([column[used] for column in columns])
    return learn_weights(rows["fold"][used], values[used], tokens, penalty)


def score_rows(
    tokenise: Tokeniser, learnt: Tables, rows: Array, columns: Sequence[Array]
) -> Floats:
    """Predict each row from the tokens that these columns hold."""
    scores = [
        score_tokens(learnt, rows["fold"][batch], tokenise([column[batch] for column in columns]))
        for batch in in_batches(len(rows))
    ]
    return np.concatenate(scores)


def learn_weights(folds: Array, values: Floats, tokens: Tokens, penalty: float) -> Tables:
    """Fit a weight for each token that recurs, once without each fold. New rows get their mean."""
    from scipy.sparse import csr_matrix
    from sklearn.linear_model import Ridge

    rows, digests = tokens
    vocabulary, codes, counts = np.unique(digests, return_inverse=True, return_counts=True)
    entries = (token_sizes(rows, len(values)).astype(np.float32), (rows, codes))
    matrix = csr_matrix(entries, (len(values), len(vocabulary)))[:, counts > 1]
    weights, intercepts = np.zeros((FOLDS + 1, matrix.shape[1]), np.float32), np.zeros(FOLDS + 1)
    for fold in range(FOLDS):
        if (others := folds != fold).any() and matrix.shape[1]:
            intercepts[fold], scale = values[others].mean(), values[others].std() or 1
            ridge = Ridge(penalty, fit_intercept=False, solver="sparse_cg", tol=TOLERANCE)
            ridge.fit(matrix[others], ((values[others] - intercepts[fold]) / scale).astype("f4"))
            weights[fold] = ridge.coef_ * scale
    weights[FOLDS], intercepts[FOLDS] = weights[:FOLDS].mean(axis=0), intercepts[:FOLDS].mean()
    return {"tokens": vocabulary[counts > 1], "weights": weights, "intercepts": intercepts}


def token_sizes(rows: Integers, n_rows: int) -> Floats:
    """Weigh each token so that a row with many counts no more than a row with few."""
    return np.asarray(1 / np.sqrt(np.bincount(rows, minlength=n_rows)[rows]))


def score_tokens(learnt: Tables, folds: Array, tokens: Tokens) -> Floats:
    """Add up the weights of each row's tokens."""
    rows, digests = tokens
    positions, is_known = look_up(learnt["tokens"], digests)
    sizes, rows = token_sizes(rows, len(folds))[is_known], rows[is_known]
    weights = learnt["weights"][folds[rows], positions[is_known]]
    return np.asarray(learnt["intercepts"][folds] + np.bincount(rows, weights * sizes, len(folds)))
