"""Learning formulas from training rows, and computing their values on the rows of a table."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...core import frames
from ...core.types import Array, Columns, Integers, Vector
from .columns import column_terms
from .identities import BY, assign_folds, digest, identify
from .operation import Operation, Tables
from .readers import READERS, TARGET
from .terms import PRODUCT, SUM, Term, call

_DIGEST = Operation("digest", digest)


@dataclass
class Learnt:
    """All that some formulas know of the training rows. It is empty if none of them learns."""

    columns: Sequence[Term] = ()  # those by which a row is known again
    training_rows: Tables = field(default_factory=dict)
    tables: dict[Term, Tables] = field(default_factory=dict)

    def tables_of(self, term: Term) -> Tables:
        return self.tables[term]


class Evaluator:
    """Gives any term's values on one table, computing each term only once.

    `y` serves only the terms that look back. If the terms know X's columns by other names than X
    does, `names` lists those in order.
    """

    def __init__(
        self,
        X: Columns,
        y: Vector | None = None,
        learnt: Learnt | None = None,
        names: Sequence[str] = (),
    ) -> None:
        self.X, self.y, self.learnt = X, y, learnt or Learnt()
        self._labels = frames.labels(X)
        if names:
            self._labels = dict(zip(names, self._labels.values(), strict=True))
        self._values: dict[Term, Array] = {}

    def __call__(self, term: Term) -> Array:
        if term not in self._values:
            with np.errstate(all="ignore"):
                self._values[term] = np.broadcast_to(self._compute(term), self.X.shape[0])
        return self._values[term]

    @cached_property
    def rows(self) -> Array:
        """Each row's digest, and its fold if it was a training row."""
        with np.errstate(all="ignore"):
            return identify(self.learnt.training_rows, *map(self, self.learnt.columns))

    def arguments(self, args: Iterable[object]) -> list[object]:
        return [self(arg) if isinstance(arg, Term) else arg for arg in args]

    def _compute(self, term: Term) -> Array:
        op = term.op
        if op in READERS:
            return op.compute(self.X[self._labels[term.args[0]]])
        if op == TARGET:
            return op.compute(self.y, self.X.shape[0], *term.args)
        if op == BY:  # many combinations share a key, and text is slow to hash
            return op.compute(*(self(call(_DIGEST, key)) for key in term.args))
        if op.learn:
            args = self.arguments(term.args[op.summarises :])
            return op.compute(self.learnt.tables_of(term), self.rows, *args)
        return apply_operation(term, self)


class Learner(Learnt):
    """Learns each term from these training rows when it is first needed.

    `units` has one number for all the rows that are held out together, in time order if any.
    """

    def __init__(self, X: Columns, y: Array, units: Integers) -> None:
        super().__init__(list(column_terms(X).values()))
        self.evaluate = Evaluator(X, y, self)
        with np.errstate(all="ignore"):
            self.training_rows = assign_folds(units, *map(self.evaluate, self.columns))

    @property
    def distinct_share(self) -> float:
        """The share of the training rows that are no copy of an earlier one."""
        return len(self.training_rows["digests"]) / len(self.evaluate.rows)

    def tables_of(self, term: Term) -> Tables:
        if term not in self.tables and term.op.learn:
            args = self.evaluate.arguments(term.args)
            with np.errstate(all="ignore"):
                self.tables[term] = term.op.learn(self.evaluate.rows, *args)
        return self.tables[term]

    def learnt_for(self, terms: Iterable[Term]) -> Learnt:
        """Return what these terms need, and nothing else of the training rows."""
        parts = (part for term in terms for part in term.walk() if part.op.learn)
        tables = {part: self.tables_of(part) for part in parts}
        return Learnt(self.columns, self.training_rows, tables) if tables else Learnt()


def apply_operation(term: Term, evaluate: Callable[[Term], Array]) -> Array:
    """Compute a term's outermost operation, with `evaluate` giving its children's values.

    The arithmetic follows the order in which `format_term` writes it, so exported code agrees to
    the last bit. A term that reads no column gives a single number, as an array of no dimensions.
    """
    total: Array | float
    if term.op == SUM:
        total = 0.0
        for part, weight in term.args:
            total = total + (evaluate(part) if weight == 1 else weight * evaluate(part))
    elif term.op == PRODUCT:
        total = 1.0
        for part, power in term.args:
            factor = evaluate(part) if abs(power) == 1 else evaluate(part) ** abs(power)
            total = total * factor if power > 0 else total / factor
    else:
        args = (evaluate(arg) if isinstance(arg, Term) else arg for arg in term.args)
        total = term.op.compute(*args)
    return np.asarray(total)
