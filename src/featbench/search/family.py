"""What a family of features offers to the search. Each is one file in `families/`."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from .formulas.operation import Operation
from .formulas.terms import Term
from .pool import FormulaPool


class Family(NamedTuple):
    """A kind of feature. Its file binds one to the name `FAMILY`, and nothing else need know of it.

    Attributes
    ----------
    propose : callable
        From the pool, with its sample of rows and its ranked columns, to candidate terms.
    extend : callable, optional
        From the pool and its most promising formulas to terms that build on those.
    operations : tuple of Operation
        Its own functions, each of which says how it is learnt, computed, named and exported.
    for_trees : str
        "screened" if it proposes many, of which the binned screen picks a few. "whole" if it works
        as a whole, which the user's model must judge. "never" if trees need none of it.
    """

    propose: Callable[[FormulaPool], Iterable[Term]]
    extend: Callable[[FormulaPool, Sequence[Term]], Iterable[Term]] | None = None
    operations: tuple[Operation, ...] = ()
    for_trees: Literal["screened", "whole", "never"] = "screened"
