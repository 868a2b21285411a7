"""Asking every family for its candidates, by a beam search over those that are screened."""

from collections.abc import Sequence

from .families import families
from .family import Family
from .formulas.terms import Term
from .pool import BEAM_WIDTH, FormulaPool


def proposals(pool: FormulaPool, only_for_trees: bool) -> dict[str, list[Term]]:
    """Return each family's candidates by its name, and score the screened ones in the pool."""
    screened = {name: f for name, f in families().items() if f.for_trees == "screened"}
    proposed = {name: list(family.propose(pool)) for name, family in screened.items()}
    pool.add(term for terms in proposed.values() for term in terms)

    beam = pool.best(BEAM_WIDTH, among=[term for term in pool.scores if len(term.columns) == 2])
    for formula in beam:
        pool.sample.remember(formula)
    for name, family in screened.items():
        pool.add(extensions := _extensions(family, pool, beam))
        proposed[name] += extensions

    for name, family in families().items():
        if family.for_trees == "whole":
            proposed[name] = list(family.propose(pool))
    if not only_for_trees:
        best = [term for term in pool.best(BEAM_WIDTH) if len(set(term.columns)) > 1]
        for name, family in families().items():
            if family.for_trees == "never":
                proposed[name] = [*family.propose(pool), *_extensions(family, pool, best)]
    return {name: list(dict.fromkeys(terms)) for name, terms in proposed.items()}


def _extensions(family: Family, pool: FormulaPool, formulas: Sequence[Term]) -> list[Term]:
    return list(family.extend(pool, formulas)) if family.extend else []
