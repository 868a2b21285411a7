"""Ranking candidates for tree models, by their importance in one small boosted model."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from ...core.types import Floats
from ..families import families
from ..formulas.readers import READERS
from ..formulas.terms import Term
from ..pool import MODEL_RESIDUAL, PAIRED_COLUMNS, SIGNIFICANT_SCORE, FormulaPool
from ..screen import DUPLICATE_OF_COLUMN, drop_near_duplicates
from .linear_fit import MIN_NEW_VARIANCE, standardise

SHORTLIST_PER_SIGNAL = 10
MOST_OFFERED = 20  # of each family
MIN_SHARE = 0.002  # a candidate with less of all the importance is dropped
MIN_SHARE_OF_FAMILY = 0.1  # of the most used family's; a family with less is not worth its fits
MIN_SHARE_OF_BEST = 0.25  # of the best one's importance, where the model does not judge
LINEAR_SCORE = 2.5  # standard deviations, from which a line's gain counts

# The boosted model only ranks formulas, so it is small and fast rather than accurate.
N_TREES = 24
MAX_ROWS_PER_TREE = 3_000
LEARNING_RATE = 0.25
TREE_SETTINGS = {"max_leaf_nodes": 16, "min_samples_leaf": 10, "max_features": 0.3}


class Ranking(NamedTuple):
    """Each family's candidates with the best first, and the share of all use that each one has."""

    by_family: list[list[Term]]
    importances: dict[Term, float]

    def clearly_best(self, max_features: int) -> list[Term]:
        """Return the most used candidates of any family, for rows too few to judge more finely."""
        ranked = sorted(self.importances, key=lambda term: -self.importances[term])
        least = MIN_SHARE_OF_BEST * max(self.importances.values(), default=0)
        return [term for term in ranked if self.importances[term] > least][:max_features]


def rank_for_trees(pool: FormulaPool, proposed: Mapping[str, Sequence[Term]]) -> Ranking:
    """Rank the candidates by how much boosted trees use them beside the table's columns.

    The screened families count as one. The family that is used most comes first.
    """
    sample, own_columns = pool.sample, [term for term in pool.columns if term.op in READERS]
    groups = [
        drop_near_duplicates(sample, terms, own_columns, DUPLICATE_OF_COLUMN)
        for name, terms in proposed.items()
        if families()[name].for_trees == "whole"
    ]
    # Where a formula repeats one that a family knows by name, that one is easier to explain.
    by_name = [term for terms in groups for term in terms if not term.learns]
    groups.append(
        [t for t in drop_near_duplicates(sample, [*by_name, *_shortlist(pool)]) if t not in by_name]
    )
    if not (candidates := list(dict.fromkeys(term for terms in groups for term in terms))):
        return Ranking([], {})
    rivals = [*own_columns[:PAIRED_COLUMNS], *sample.indicators[:PAIRED_COLUMNS]]
    X = sample.float32_matrix([*candidates, *rivals]).T
    importances = _boosted_importances(X, pool.target, pool.rng)
    used = dict(zip(candidates, importances / (importances.sum() or 1), strict=False))
    ranked = []
    for terms in groups:
        by_trees = sorted((t for t in terms if used[t] > MIN_SHARE), key=lambda term: -used[term])
        by_line = _in_order_of_linear_gain(pool, [term for term in terms if term.learns], rivals)
        in_turns = (term for pair in zip_longest(by_trees, by_line) for term in pair if term)
        ranked.append(list(dict.fromkeys(in_turns))[:MOST_OFFERED])
    shares = {tuple(terms): sum(used[term] for term in terms) for terms in ranked}
    least = MIN_SHARE_OF_FAMILY * max(shares.values())
    best_first = sorted(shares, key=lambda terms: -shares[terms])
    return Ranking([list(terms) for terms in best_first if shares[terms] >= least], used)


def _in_order_of_linear_gain(
    pool: FormulaPool, terms: Sequence[Term], given: Sequence[Term]
) -> list[Term]:
    """Return the terms that surely add to a line through the given ones and those before them.

    Small trees on few rows overlook a weak signal, such as a count's, that a line finds.
    """
    if not terms:
        return []
    values = pool.sample.matrix([*given, *terms])
    # Roots of the distance from the least value keep a few large counts from deciding.
    values = standardise(np.sqrt(values - values.min(axis=1, keepdims=True)))
    both = np.vstack([values, standardise(pool.target.T)])
    covariances, chosen = both @ both.T / pool.sample.n_rows, []
    for step in range(len(values)):
        variances, errors = np.split(covariances.diagonal(), [len(values)])
        shared = (covariances[: len(values), len(values) :] ** 2).sum(axis=1)
        gains = np.where(variances > MIN_NEW_VARIANCE, shared / variances / errors.sum(), 0)
        best = step if step < len(given) else int(gains.argmax())
        if step >= len(given):
            if not gains[best] * pool.sample.n_rows > LINEAR_SCORE**2:
                break
            chosen.append(terms[best - len(given)])
        if variances[best] > MIN_NEW_VARIANCE:  # what it explains is taken from all the others
            covariances = (
                covariances - np.outer(covariances[best], covariances[best]) / variances[best]
            )
    return chosen


def _shortlist(pool: FormulaPool) -> list[Term]:
    """Return the pool's best formulas, and the pairs that best explain the model's errors."""
    formulas = [term for term in pool.scores if term not in pool.columns]
    pairs = [
        term
        for term in formulas
        if len(term.columns) == 2 and pool.scores[term][MODEL_RESIDUAL] > SIGNIFICANT_SCORE
    ]
    pairs.sort(key=lambda term: -pool.scores[term][MODEL_RESIDUAL])
    shortlist = pool.best(SHORTLIST_PER_SIGNAL, among=formulas) + pairs[:SHORTLIST_PER_SIGNAL]
    return drop_near_duplicates(pool.sample, list(dict.fromkeys(shortlist)), pool.columns)


def _boosted_importances(X: Floats, target: Floats, rng: np.random.Generator) -> Floats:
    """Boost trees, and sum their importances, weighted by each one's gain on held-out rows."""
    from sklearn.tree import DecisionTreeRegressor

    n_train = min(len(X) * 2 // 3, MAX_ROWS_PER_TREE)
    residuals, importances = target.copy(), np.zeros(X.shape[1])
    for seed in range(N_TREES):
        train, held_out = np.split(rng.permutation(len(X)), [n_train])
        tree = DecisionTreeRegressor(**TREE_SETTINGS, random_state=seed)
        tree.fit(X[train], residuals[train])
        loss_before = (residuals[held_out] ** 2).sum()
        residuals = residuals - LEARNING_RATE * tree.predict(X).reshape(residuals.shape)
        gain = max(0, 1 - (residuals[held_out] ** 2).sum() / loss_before)
        # The square root keeps the first trees, which gain most, from drowning out the rest.
        importances += tree.feature_importances_ * gain**0.5
    return importances
