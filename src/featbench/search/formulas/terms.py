"""Formulas as expression trees.

Sums and products are simplified as they are built, so `a * b / b` and `a` are the same term.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .operation import Operation
from .readers import READERS, TARGET

SUM, PRODUCT = Operation("sum", np.add), Operation("product", np.multiply)


class Term(NamedTuple):
    """A formula, or a part of one. What `args` holds depends on `op`.

    - One of `READERS` reads a column, and `args` holds the column's name.
    - `SUM` holds pairs of a term and its weight, and `PRODUCT` pairs of a term and its power.
    - For any other operation, `args` holds its terms and constants.
    """

    op: Operation
    args: tuple[Any, ...]

    @property
    def children(self) -> Iterator["Term"]:
        """The terms that this one is directly made of."""
        inner = [part for part, _ in self.args] if self.op in (SUM, PRODUCT) else self.args
        return (part for part in inner if isinstance(part, Term))

    def walk(self) -> Iterator["Term"]:
        """Yield this term and every term inside it."""
        yield self
        for child in self.children:
            yield from child.walk()

    @property
    def columns(self) -> list["Term"]:
        """The columns that it reads, with repeats, so that their number measures its complexity."""
        return [term for term in self.walk() if term.op in READERS]

    @property
    def learns(self) -> bool:
        """Whether any part of it depends on other rows."""
        return any(term.op.learn for term in self.walk())

    @property
    def reads_target(self) -> bool:
        return any(term.op == TARGET for term in self.walk())


ONE = Term(PRODUCT, ())  # the empty product; a sum holds a constant as a weight on it


def call(op: Operation, *args: object) -> Term:
    """Return the term that applies the operation to `args`."""
    return Term(op, args)


def weighted_sum(*pairs: tuple[Term, float]) -> Term:
    """Return the simplified sum of these (term, weight) pairs."""
    return _simplify(SUM, pairs)


def product(*pairs: tuple[Term, float]) -> Term:
    """Return the simplified product of these (term, power) pairs."""
    return _simplify(PRODUCT, pairs)


def shifted(term: Term, by: float) -> Term:
    """Return `term + by`."""
    return weighted_sum((term, 1), (ONE, by))


def _simplify(op: Operation, pairs: Sequence[tuple[Term, float]]) -> Term:
    """Flatten nested sums or products, merge repeated terms, and drop those that cancel."""
    amounts: dict[Term, float] = {}
    for term, outer in pairs:
        # A fractional power stays outside: (a * b) ** 0.5 is defined where a ** 0.5 is not.
        flatten = term.op == op and (op == SUM or outer == int(outer))
        for part, inner in term.args if flatten else [(term, 1)]:
            amounts[part] = amounts.get(part, 0) + outer * inner
    # Fifteen digits hide rounding errors, such as that in 0.1 + 0.2.
    kept = [(part, float(f"{amount:.15g}")) for part, amount in amounts.items() if amount]
    if len(kept) == 1 and kept[0][1] == 1:
        return kept[0][0]
    # Positive amounts come before negative ones, and within each the constant comes last.
    return Term(op, tuple(sorted(kept, key=lambda pair: (pair[1] < 0, pair[0] == ONE))))
