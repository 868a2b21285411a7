"""The families of formulas that a search draws from."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations, permutations
from typing import Any

import numpy as np

from .formulas.terms import ONE, Term, call, product, shifted, weighted
from .screen import Bench, group_means

ALIKE = 3  # spreads within this factor may share a unit
PERIODS = (round(2 * math.pi, 4), 7, 12, 24, 52, 60, 360, 365)
HINGES = (0.1, 0.25, 0.5, 0.75, 0.9)
CENTRES = 16
OFTEN = 0.05
ROWS_PER_GROUP, GROUP_PRIOR = 20, 5


def rounded(value: float, scale: float, digits: int = 2) -> float:
    """To as many digits as matter beside `scale`."""
    return round(float(value), digits - 1 - math.floor(math.log10(abs(scale) or 1))) + 0.0


class Families:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self._facts: dict[Term, tuple[float, float, float]] = {}

    def facts(self, term: Term) -> tuple[float, float, float]:
        """Its least value, its greatest, and its spread."""
        if term not in self._facts:
            values = self.bench.filled(term)
            self._facts[term] = float(values.min()), float(values.max()), float(values.std())
        return self._facts[term]

    def _balance(self, first: Term, second: Term) -> float:
        """The weight that puts the second on the first's scale."""
        ratio = self.facts(first)[2] / (self.facts(second)[2] or 1)
        return 1 if 1 / ALIKE < ratio < ALIKE else rounded(ratio, ratio, 1)

    def of_two(self, first: Term, second: Term) -> Iterator[Term]:
        weight = self._balance(first, second)
        yield _tidy(weighted((first, 1), (second, -weight)))
        yield _tidy(weighted((first, 1), (second, weight)))
        if "date" not in (first.op, second.op):  # its zero is arbitrary
            yield product((first, 1), (second, 1))
            yield from self.quotients(first, second)[:1] or self.quotients(second, first)[:1]

    def quotients(self, top: Term, bottom: Term) -> list[Term]:
        often_zero = np.mean(self.bench.values(bottom) == 0) > OFTEN
        return [] if often_zero else [product((top, 1), (bottom, -power)) for power in (1, 2)]

    def compounds(self, leader: Term, other: Term) -> Iterator[Term]:
        yield from self.of_two(leader, other)
        yield from self.quotients(leader, other)
        if leader.op == other.op == "sum":
            yield call("distance", leader, other)
            yield from self.quotients(other, leader)[:1]

    def variations(self, leader: Term, rng: Any) -> Iterator[Term]:
        """For a sum of two: other weights, and distances from points in their plane."""
        if leader.op != "sum":
            return
        (first, _), (second, weight) = leader.args
        for factor in (0.5, 0.7, 0.9, 1.1, 1.4, 2):
            yield weighted((first, 1), (second, rounded(weight * factor, weight * factor)))
        if abs(weight) == 1 and first.op == second.op == "number":
            yield from (call(op, first, second) for op in ("max", "min"))
            for row in rng.choice(self.bench.rows, CENTRES):
                centre = [(t, self.bench.known[t][row]) for t in (first, second)]
                if not np.isnan([at for _, at in centre]).any():
                    yield call(
                        "distance",
                        *(shifted(t, -rounded(at, self.facts(t)[2])) for t, at in centre),
                    )

    def root_gaps(self, columns: Sequence[Term]) -> Iterator[Term]:
        for a, b, c in permutations(columns, 3):
            square = weighted((product((b, 2)), 1), (product((a, 1), (c, 1)), -4))
            yield product((call("sqrt", call("max", square, 0.0)), 1), (call("abs", a), -1))

    def curves(self, term: Term) -> Iterator[Term]:
        """Functions of one term, which no tree needs."""
        low, _, spread = self.facts(term)
        values = self.bench.filled(term)
        if not spread or len(np.unique(values[:500])) < 3:
            return
        if term.op != "date":
            yield product((term, 2))
            if low < 0:
                yield call("abs", term)
            else:
                yield from (call("sqrt", term), call("log", term if low else shifted(term, 1)))
            if low > 0:
                yield from (product((term, -1)), product((term, -2)))
        for cut in dict.fromkeys(rounded(q, spread) for q in np.quantile(values, HINGES)):
            yield call("max", shifted(term, -cut), 0.0)
            yield call("max", weighted((ONE, cut), (term, -1)), 0.0)

    def cycles(self, term: Term) -> Iterator[Term]:
        low, high, _ = self.facts(term)
        periods = [
            p for p in PERIODS if 0.85 * p <= high - low + 1 <= 1.01 * p + 1 and low in (0, 1)
        ]
        periods = periods or [
            p for p in PERIODS if 0.95 * p <= high - low <= p and abs(low) < p / 50
        ]
        for period in dict.fromkeys(p / harmonic for p in periods for harmonic in (1, 2)):
            yield from (call(op, term, float(period)) for op in ("sine", "cosine"))

    def across_rows(self, columns: Sequence[Term]) -> Iterator[Term]:
        """Over columns that look alike or are named alike; `columns` has the most telling first."""
        kin: dict[Any, list[Term]] = defaultdict(list)
        for term in (term for term in columns if term.op == "number"):
            low, high, spread = self.facts(term)
            like = (
                k
                for k in kin
                if isinstance(k, Term)
                and 0.5 < spread / self.facts(k)[2] < 2
                and self.facts(k)[0] < high
                and low < self.facts(k)[1]
            )
            kin[next(like, term)].append(term)
            kin[re.split(r"[\W\d_]", term.args[0])[0]].append(term)
        sets = (members[:size] for members in kin.values() for size in range(3, len(members) + 1))
        for members in dict.fromkeys(tuple(sorted(s, key=self.bench.numbers.index)) for s in sets):
            if all(len(np.unique(self.bench.known[term][:200])) <= 2 for term in members):
                yield call("count_positive", *members)
                continue
            yield weighted(*((term, 1) for term in members))
            yield from (call(op, *members) for op in ("max", "min", "std"))
            if any(self.facts(term)[0] <= 0 for term in members):
                yield call("count_positive", *members)

    def projections(self, terms: Sequence[Term], most: int = 8) -> Iterator[Term]:
        """The weighted sums that best predict the target, by least squares."""
        values, targets = self.bench.matrix(terms, np.float64).T, self.bench.targets
        spreads = values.std(axis=0) + 1e-300
        standard = (values - values.mean(axis=0)) / spreads
        gram = standard.T @ standard + 1e-4 * len(values) * np.eye(len(terms))
        for pull in (standard.T @ targets).T:
            sizes = np.abs(np.linalg.solve(gram, pull))
            kept = [at for at in np.argsort(-sizes)[:most] if sizes[at] > 0.03 * sizes.max()]
            if len(kept) > 1:
                weights = np.linalg.solve(gram[np.ix_(kept, kept)], pull[kept]) / spreads[kept]
                pairs = zip(kept, weights / weights[0], strict=True)
                yield weighted(*((terms[at], rounded(w, w, 3)) for at, w in pairs))

    def by_groups(self, keys: Sequence[Term], columns: Sequence[Term]) -> Iterator[Term]:
        """Counts, the columns' means, and the target's."""
        bench = self.bench
        for group in [
            *combinations(keys, 1),
            *(p for p in combinations(keys, 2) if p[0] in keys[:2]),
        ]:
            _, firsts, codes = np.unique(
                sum(bench.groups[key] * (bench.rows + 1) ** n for n, key in enumerate(group)),
                True,
                True,
            )
            if len(firsts) < 2:
                continue
            names = list(zip(*(bench.known[key][firsts].tolist() for key in group), strict=True))
            learn = _Learner(bench, group, names, codes)
            if len(group) == 1 and len(firsts) > 12:
                yield learn.term("count()", np.bincount(codes), 0.0)
                for term in (term for term in columns if term not in group):
                    mean = learn.mean(str(term), bench.filled(term))
                    yield from (
                        mean,
                        weighted((term, 1), (mean, -1)),
                        product((term, 1), (mean, -1)),
                    )
            if len(firsts) <= bench.rows / ROWS_PER_GROUP:
                for name, target in zip(bench.target_names, bench.targets.T, strict=True):
                    yield learn.mean(name, target, of_target=True)


def _tidy(total: Term) -> Term:
    """The same sum but for its scale, with a first weight of 1."""
    if total.op != "sum" or not total.args:
        return total
    shares = ((part, weight / total.args[0][1]) for part, weight in total.args)
    return weighted(*((part, rounded(share, share, 3)) for part, share in shares))


class _Learner:
    def __init__(self, bench: Bench, keys: Sequence[Term], names: list[Any], codes: Any) -> None:
        self.bench, self.keys, self.names, self.codes = bench, keys, names, codes

    def term(self, about: str, values: Any, unseen: float) -> Term:
        pairs = zip(self.names, values.tolist(), strict=True)
        learnt = _Learnt(
            (name, value) for name, value in pairs if all(part == part for part in name)
        )
        term = call("by_group", about, learnt, unseen, *self.keys)
        self.bench.known[term] = values[self.codes] * 1.0
        return term

    def mean(self, name: str, values: Any, of_target: bool = False) -> Term:
        def means(rows: Any) -> Any:
            prior = GROUP_PRIOR if of_target else 1e-9
            return group_means(self.codes[rows], values[rows, None], len(self.names), prior)[:, 0]

        term = self.term(f"mean({name})", means(slice(None)), float(values.mean()))
        if of_target:  # while choosing, no row's value may hold its own target
            folds = np.arange(len(values)) % 4
            others = np.array([means(folds != fold) for fold in range(4)])
            self.bench.known[term] = others[folds, self.codes]
        return term


class _Learnt(tuple[Any, ...]):
    """Its term is hashed often, and what else the term holds tells it apart."""

    def __hash__(self) -> int:
        return len(self)
