"""Choosing for a linear model, by forward selection: each formula explains most of what is left."""

import math
import warnings
from collections.abc import Iterable
from itertools import permutations
from typing import Any

import numpy as np

from .exploring import MOST_PARTS, PAIRED_COLUMNS, Exploration
from .formulas.terms import Term, product

SCREENED_ROWS = 4_000
FINALISTS = 24
MOST_FLAGS, MULTIPLIED = 100, 12
LEAST_NEW = 1e-4  # the share of a formula's variance that the design must lack
LEAST_GAIN = 0.003
STILL_SURE = 20  # a chosen formula stays if it would be sure among so many
PER_PART = 0.06  # what each further column in a formula must add to its gain
LARGEST_SLOPE = 1  # in spreads of the target


class _Design:
    """The columns so far, and what a linear fit on them leaves over."""

    def __init__(self, values: Any, targets: Any, codes: Any, shown: Any) -> None:
        self.X = np.column_stack([np.ones(values.shape[1]), _standard(values).T])
        self.root = np.ones(len(self.X))
        if codes is not None:
            from sklearn.linear_model import LogisticRegression

            with warnings.catch_warnings(action="ignore"):
                fitted = LogisticRegression(max_iter=60, tol=1e-3).fit(self.X, codes)
            chances = fitted.predict_proba(self.X)[:, shown]
            # Linearised about the fit, with one weight a row for all classes.
            self.root = np.sqrt((chances * (1 - chances)).mean(axis=1) + 0.01)
            targets = (targets - chances) / self.root[:, None]
        weighted = self.X * self.root[:, None]
        sizes, axes = np.linalg.eigh(weighted.T @ weighted)
        self.inverse = axes[:, sizes > 1e-9 * sizes[-1]] / np.sqrt(sizes[sizes > 1e-9 * sizes[-1]])
        self.basis = weighted @ self.inverse
        self.slopes = self.inverse @ (self.basis.T @ targets)
        self.residuals = targets - weighted @ self.slopes

    def rough_gains(self, pool: Any) -> Any:
        """Of many standardised formulas at once, on the first rows."""
        root = self.root[: pool.shape[1], None]
        basis, _ = np.linalg.qr(self.basis[: len(root)])
        left = self.residuals[: len(root)] - basis @ (basis.T @ self.residuals[: len(root)])
        dots = pool @ (np.hstack([left, basis]) * root).astype("f")
        whole = (
            np.einsum("ij,ij,j->i", pool, pool, (root[:, 0] ** 2).astype("f"))
            if np.ptp(root)
            else np.full(len(pool), len(root))
        )
        new = whole - (dots[:, left.shape[1] :] ** 2).sum(axis=1)
        return np.where(
            new > LEAST_NEW * whole, (dots[:, : left.shape[1]] ** 2).sum(axis=1) / new, 0
        )

    def exact_gains(self, values: Any, tried: int, raw: int, steepest: Any) -> Any:
        """The share of the left-out error that each removes, or 0 if it is unsure or unsafe."""
        values = _standard(values) * self.root
        inside = values @ self.basis
        new = values - inside @ self.basis.T
        sizes, pulls = (new**2).sum(axis=1) + 1e-300, new @ self.residuals
        slopes, leverage = pulls / sizes[:, None], (self.basis**2).sum(axis=1)
        before = ((self.residuals / np.maximum(1 - leverage, 0.05)[:, None]) ** 2).sum()
        left = self.residuals - new[:, :, None] * slopes[:, None, :]
        after = (
            (left**2).sum(axis=2) / np.maximum(1 - leverage - new**2 / sizes[:, None], 0.05) ** 2
        ).sum(axis=1)
        sure = (pulls**2 / (new**2 @ self.residuals**2 + 1e-300)).max(axis=1) > 2 * math.log(tried)
        # The formulas are bounded and the table's columns are not, so their slopes must stay small.
        moved = (
            self.slopes[None, 1 : raw + 1]
            - (inside @ self.inverse.T)[:, 1 : raw + 1, None] * slopes[:, None]
        )
        safe = (np.abs(moved) <= steepest).all(axis=(1, 2))
        return np.where(sure & safe, 1 - after / before, 0)


def _standard(values: Any) -> Any:
    centred = values - values.mean(axis=1, keepdims=True)
    return np.nan_to_num(
        centred / np.sqrt(np.mean(centred**2, axis=1, keepdims=True)),
        copy=False,
        posinf=0,
        neginf=0,
    )


def for_lines(found: Exploration, most: int) -> list[Term]:
    bench, families = found.bench, found.families
    columns, flags = found.columns, bench.flags[:MOST_FLAGS]
    own = [term for term in columns if term.op in ("number", "date")]
    base = [*own, *(flag for flag in flags if flag.op == "equals")]
    pulls = bench.scores(flags, found.stages[0]).max(axis=1)
    factors = [*columns[:MULTIPLIED], *(flags[at] for at in np.argsort(-pulls)[:MULTIPLIED])]
    places: dict[Term, None] = dict.fromkeys(base)
    terms: list[Term] = []
    blocks: list[Any] = []

    def offer(offered: Iterable[Term]) -> None:
        fresh = [term for term in dict.fromkeys(offered) if term not in places and term.columns]
        places.update(dict.fromkeys(fresh))
        terms.extend(fresh)
        for start in range(0, len(fresh), 256):
            blocks.append(_standard(bench.matrix(fresh[start : start + 256], rows=SCREENED_ROWS)))

    def times(term: Term, others: Iterable[Term]) -> Iterable[Term]:
        fitting = (o for o in others if len(term.columns) + len(o.columns) <= MOST_PARTS)
        return (product((term, 1), (other, 1)) for other in fitting)

    leaders = [term for term in found.leaders(4) if len(set(term.columns)) > 1]
    offer([*columns, *flags, *found.whole, *found.grouped, *leaders])
    offer(
        curve
        for term in [*columns[:PAIRED_COLUMNS], *leaders]
        if "by_group" not in {t.op for t in term.walk()}
        for curve in families.curves(term)
    )
    offer(cycle for term in columns[:PAIRED_COLUMNS] for cycle in families.cycles(term))
    offer(term for place, first in enumerate(factors) for term in times(first, factors[:place]))
    offer(
        term
        for pair in permutations(columns[:MULTIPLIED], 2)
        for term in families.quotients(*pair)[:1]
    )

    chosen: list[Term] = []
    values = bench.matrix(base, np.float64)
    steepest: Any = math.inf
    while len(chosen) < most and terms:
        design = _Design(values, bench.targets, bench.codes, bench.classes and bench.shown)
        if not (chosen or bench.classes):
            steepest = np.maximum(
                LARGEST_SLOPE * bench.targets.std(), 2 * np.abs(design.slopes[1 : len(own) + 1])
            )
        rough = np.nan_to_num(design.rough_gains(np.concatenate(blocks)))
        finalists = [terms[at] for at in np.argsort(-rough)[:FINALISTS] if rough[at] > 0]
        exact = bench.matrix(finalists, np.float64)
        gains = design.exact_gains(exact, len(terms), len(own), steepest)
        gains = np.nan_to_num(gains) * [
            1 - PER_PART * min(len(term.columns), 5) for term in finalists
        ]
        if gains.max(initial=0) < LEAST_GAIN:
            break
        chosen.append(best := finalists[gains.argmax()])
        values = np.vstack([values, exact[gains.argmax()]])
        bench.keep(best)
        offer(times(best, [*factors, *chosen]))
    for term in chosen[:-1]:  # a later formula may have made an earlier one needless
        others = np.delete(values, place := len(base) + chosen.index(term), axis=0)
        design = _Design(others, bench.targets, bench.codes, bench.classes and bench.shown)
        if design.exact_gains(values[[place]], STILL_SURE, 0, math.inf)[0] < LEAST_GAIN:
            chosen.remove(term)
            values = others
    return chosen
