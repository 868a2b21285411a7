"""Growing formulas from columns to compounds, and choosing among them for a tree model."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np

from .families import Families
from .formulas.terms import Term
from .screen import MOST_COLUMNS, Bench

PAIRED_COLUMNS, COMPOUNDED_COLUMNS = 20, 10
SCREENED_ROWS = 4_000
BEAM, LEADERS = 4, 10
TREES, ROWS_PER_TREE, LEARNING_RATE = 32, 3_000, 0.2
LEAST_USE = 0.1
FEW_LEVELS, MOST_KEYS = 12, 12
MOST_PARTS, PER_PART = 4, 0.02
BEYOND_CHANCE, BEYOND_PARTS = 4.0, 1.1
NEAR_COPY = 0.98


class Exploration:
    """Formulas scored by what they explain of the target, and of what simple fits leave of it."""

    def __init__(self, bench: Bench, leftover: Any, rng: Any) -> None:
        self.bench, self.families, self.rng = bench, Families(bench), rng
        target = _tamed(bench.targets)
        telling = bench.scores(
            bench.numbers, np.hstack([target, abs(target - target.mean(axis=0))])
        )
        self.columns = [bench.numbers[at] for at in np.argsort(-telling.max(axis=1))[:MOST_COLUMNS]]
        alone = [*self.columns[:PAIRED_COLUMNS], *(t for t in bench.levels if t in bench.groups)]
        joint = bench.without(alone * 2, target)
        self.stages = [target, joint, _tamed(leftover), abs(joint)]
        self.scores: dict[Term, Any] = {}
        self._score(self.columns)
        best = np.array([self.scores[term] for term in self.columns]).reshape(-1, len(self.stages))
        self.columns = [
            self.columns[at] for at in np.argsort(-best[:, [0, 3]].max(axis=1), kind="stable")
        ]
        strength = {
            key: bench.smoothed(key, target).var()
            for key in bench.groups
            if key.op == "level" or key in self.scores
        }
        self.keys = sorted(strength, key=lambda key: -strength[key])[:MOST_KEYS]
        self._grow()

    def _score(self, terms: Any) -> None:
        fresh = [term for term in dict.fromkeys(terms) if term not in self.scores and term.columns]
        found = self.bench.scores(fresh, np.hstack(self.stages), SCREENED_ROWS)
        by_stage = found.reshape(len(fresh), len(self.stages), self.stages[0].shape[1]).max(axis=2)
        self.scores |= dict(zip(fresh, by_stage, strict=True))

    def _grow(self) -> None:
        families, columns = self.families, self.columns
        self.whole = [*families.across_rows(columns), *families.root_gaps(columns[:5])]
        self.whole += families.projections(columns) if len(columns) > 1 else []
        self.grouped = list(families.by_groups(self.keys, columns[:3]))
        pairs = [
            t for pair in combinations(columns[:PAIRED_COLUMNS], 2) for t in families.of_two(*pair)
        ]
        self._score([*pairs, *self.whole, *self.grouped])
        leaders = self.leaders(BEAM, pairs)
        for leader in leaders:
            self.bench.keep(leader)
        self._score(term for leader in leaders for term in families.variations(leader, self.rng))
        self._score(
            term
            for place, leader in enumerate(leaders)
            for other in [*columns[:COMPOUNDED_COLUMNS], *leaders[:place]]
            for term in families.compounds(leader, other)
        )

    def leaders(self, each: int, among: Sequence[Term] = ()) -> list[Term]:
        """For each stage, the formulas that explain most, and more than simpler ones do."""
        uses = {term: frozenset(term.columns) for term in self.scores}
        best: dict[frozenset[Term], Any] = {}
        for term, used in uses.items():
            best[used] = np.maximum(best.get(used, 0), self.scores[term])
        simpler = {
            used: np.max(
                [
                    best.get(frozenset(part), 0 * best[used])
                    for size in range(min(len(used), MOST_PARTS))
                    for part in combinations(used, size)
                ],
                axis=0,
            )
            for used in best
        }
        terms = [term for term in among or self.scores if term not in self.columns]
        if not terms:
            return []
        own = np.array([self.scores[term] * _plainness(term) for term in terms])
        needed = np.array([BEYOND_PARTS * simpler[uses[term]] + BEYOND_CHANCE for term in terms])
        found: dict[Term, None] = {}
        for stage in np.where(own > needed, own, 0).T:
            ranked = [terms[at] for at in np.argsort(-stage) if stage[at]]
            firsts = {uses[term]: term for term in ranked[::-1]}
            ranked = [term for term in ranked if firsts[uses[term]] is term][: 4 * each]
            found |= dict.fromkeys(distinct(self.bench, ranked)[:each])
        return list(found)

    def for_trees(self, most: int) -> list[Term]:
        """A shortlist, ranked by how much a small boosted model that has it all leans on each."""
        from sklearn.tree import DecisionTreeRegressor

        bench = self.bench
        # A tree finds a few levels' means by itself, and overfits to being told them.
        terms = [
            t
            for t in self.scores
            if t not in self.columns and (t.op != "by_group" or len(t.args[1]) > FEW_LEVELS)
        ]
        pairs = [term for term in terms if len(term.columns) == 2 and term.op != "by_group"]
        pairs.sort(key=lambda term: -self.scores[term][2])
        needed = [term for term in pairs[:LEADERS] if self.scores[term][2] > BEYOND_CHANCE]
        shortlist = distinct(
            bench, list(dict.fromkeys(self.leaders(LEADERS, terms) + needed)), self.columns
        )
        if not shortlist:
            return []
        values = bench.matrix(
            [*shortlist, *self.columns[:PAIRED_COLUMNS], *bench.flags[:PAIRED_COLUMNS]]
        ).T
        left, used = self.stages[0].copy(), np.zeros(values.shape[1])
        for seed in range(TREES):
            rows, others = np.split(
                self.rng.permutation(bench.rows), [min(bench.rows * 2 // 3, ROWS_PER_TREE)]
            )
            tree = DecisionTreeRegressor(
                max_leaf_nodes=16, min_samples_leaf=10, max_features=0.3, random_state=seed
            )
            step = LEARNING_RATE * tree.fit(values[rows], left[rows]).predict(values).reshape(
                left.shape
            )
            before, left = (left[others] ** 2).sum(), left - step
            gained = max(0, 1 - (left[others] ** 2).sum() / before)
            used += tree.feature_importances_ * gained**0.5  # early trees must not drown the rest
        used = used[: len(shortlist)]
        return [
            shortlist[at] for at in np.argsort(-used)[:most] if used[at] > LEAST_USE * used.max()
        ]


def _plainness(term: Term) -> float:
    size = sum(1 for _ in term.walk())
    return 1 - PER_PART * (min(size, 8) + min(size, 50) / 50)


def _tamed(values: Any) -> Any:
    """So that a few wild rows do not decide every score."""
    return np.clip(values, *np.quantile(values, [0.002, 0.998], axis=0))


def _ranks(values: Any) -> Any:
    from scipy.stats import rankdata

    return rankdata(values, axis=1).astype("f")


def distinct(bench: Bench, terms: list[Term], beside: Sequence[Term] = ()) -> list[Term]:
    """Without those that order the rows almost as an earlier one does."""
    if not terms:
        return []
    alike = np.nan_to_num(
        np.abs(np.atleast_2d(np.corrcoef(_ranks(bench.matrix([*beside, *terms], rows=1_000))))),
        nan=1,
    )
    kept: list[int] = []
    for at in range(len(beside), len(alike)):
        if (
            alike[at, kept].max(initial=0) < NEAR_COPY
            and alike[at, : len(beside)].max(initial=0) < 0.999
        ):
            kept.append(at)
    return [terms[at - len(beside)] for at in kept]
