"""Computing a formula's values on the rows of a table."""

from collections.abc import Callable, Sequence

import numpy as np

from ...core import frames
from ...core.types import Array, Columns
from .operations import OPERATIONS, READERS
from .terms import Term


def evaluator(X: Columns, names: Sequence[str] = ()) -> Callable[[Term], Array]:
    """Return a function that gives any term's values on X, reading each column only once.

    If the terms know X's columns by other names than X does, `names` lists those in order.
    """
    labels = frames.labels(X)
    if names:
        labels = dict(zip(names, labels.values(), strict=True))
    columns: dict[Term, Array] = {}

    def read_column(term: Term) -> Array:
        if term not in columns:
            columns[term] = READERS[term.op](X[labels[term.args[0]]])
        return columns[term]

    def evaluate(term: Term) -> Array:
        with np.errstate(all="ignore"):
            values = read_column(term) if term.op in READERS else apply_operation(term, evaluate)
        return np.broadcast_to(values, X.shape[0])

    return evaluate


def apply_operation(term: Term, evaluate: Callable[[Term], Array]) -> Array:
    """Compute a term's outermost operation, with `evaluate` giving its children's values.

    The arithmetic follows the order in which `format_term` writes it, so exported code agrees to
    the last bit. A term that reads no column gives a single number, as an array of no dimensions.
    """
    total: Array | float
    if term.op == "sum":
        total = 0.0
        for part, weight in term.args:
            total = total + (evaluate(part) if weight == 1 else weight * evaluate(part))
    elif term.op == "product":
        total = 1.0
        for part, power in term.args:
            factor = evaluate(part) if abs(power) == 1 else evaluate(part) ** abs(power)
            total = total * factor if power > 0 else total / factor
    else:
        args = (evaluate(arg) if isinstance(arg, Term) else arg for arg in term.args)
        total = OPERATIONS[term.op](*args)
    return np.asarray(total)
