"""Selection for tree models: rank a shortlist by its importance in one small boosted model."""

import numpy as np

from ...core.types import Floats
from ..families.group_statistics import is_statistic_of_few_levels
from ..formulas.terms import Term
from ..pool import MODEL_RESIDUAL, PAIRED_COLUMNS, SIGNIFICANT_SCORE, FormulaPool
from ..screen import drop_near_duplicates

SHORTLIST_PER_SIGNAL = 10
MIN_SHARE_OF_BEST = 0.1  # a formula with less of the best one's importance is dropped

# The boosted model only ranks formulas, so it is small and fast rather than accurate.
N_TREES = 32
MAX_ROWS_PER_TREE = 3_000
LEARNING_RATE = 0.2
TREE_SETTINGS = {"max_leaf_nodes": 16, "min_samples_leaf": 10, "max_features": 0.3}


def select_for_trees(pool: FormulaPool, max_features: int, rng: np.random.Generator) -> list[Term]:
    """Return the formulas that boosted trees use most when they also have the table's columns."""
    shortlist = _shortlist(pool)
    if not shortlist:
        return []
    rivals = [*pool.columns[:PAIRED_COLUMNS], *pool.sample.indicators[:PAIRED_COLUMNS]]
    X = pool.sample.float32_matrix([*shortlist, *rivals]).T
    importances = _boosted_importances(X, pool.target, rng)[: len(shortlist)]
    ranked = np.argsort(-importances)[:max_features]
    threshold = MIN_SHARE_OF_BEST * importances.max()
    return [shortlist[index] for index in ranked if importances[index] > threshold]


def _shortlist(pool: FormulaPool) -> list[Term]:
    """Return the pool's best formulas, and the pairs that best explain the model's errors."""
    # A tree finds the means of a few levels by itself, and overfits if it is given them.
    formulas = [
        term
        for term in pool.scores
        if term not in pool.columns and not is_statistic_of_few_levels(term)
    ]
    pairs = [
        term
        for term in formulas
        if len(term.columns) == 2
        and term.op != "by_group"
        and pool.scores[term][MODEL_RESIDUAL] > SIGNIFICANT_SCORE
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
