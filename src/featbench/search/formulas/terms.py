"""Formulas as expression trees, and how they are written as text.

Sums and products are simplified as they are built, so `a * b / b` and `a` are the same term.
"""

import keyword
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from .operations import READERS


class Term(NamedTuple):
    """A formula, or a part of one. What `args` holds depends on `op`.

    - One of `READERS`, such as "number", reads a column, and `args` holds the column's name.
    - "sum" holds pairs of a term and its weight, and "product" pairs of a term and its power.
    - Any other `op` names one of `OPERATIONS`, and `args` holds its terms and constants.
    """

    op: str
    args: tuple[Any, ...]

    def __str__(self) -> str:
        return format_term(self)

    @property
    def children(self) -> Iterator["Term"]:
        """The terms that this one is directly made of."""
        inner = [part for part, _ in self.args] if self.op in ("sum", "product") else self.args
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


ONE = Term("product", ())  # the empty product; a sum holds a constant as a weight on it

# Writes a column or a function call, given the text of its arguments.
CallFormatter = Callable[[Term, list[str]], str]


def call(op: str, *args: object) -> Term:
    """Return the term that applies the reader or operation named `op` to `args`."""
    return Term(op, args)


def weighted_sum(*pairs: tuple[Term, float]) -> Term:
    """Return the simplified sum of these (term, weight) pairs."""
    return _simplify("sum", pairs)


def product(*pairs: tuple[Term, float]) -> Term:
    """Return the simplified product of these (term, power) pairs."""
    return _simplify("product", pairs)


def shifted(term: Term, by: float) -> Term:
    """Return `term + by`."""
    return weighted_sum((term, 1), (ONE, by))


def _simplify(op: str, pairs: Sequence[tuple[Term, float]]) -> Term:
    """Flatten nested sums or products, merge repeated terms, and drop those that cancel."""
    amounts: dict[Term, float] = {}
    for term, outer in pairs:
        # A fractional power stays outside: (a * b) ** 0.5 is defined where a ** 0.5 is not.
        flatten = term.op == op and (op == "sum" or outer == int(outer))
        for part, inner in term.args if flatten else [(term, 1)]:
            amounts[part] = amounts.get(part, 0) + outer * inner
    # Fifteen digits hide rounding errors, such as that in 0.1 + 0.2.
    kept = [(part, float(f"{amount:.15g}")) for part, amount in amounts.items() if amount]
    if len(kept) == 1 and kept[0][1] == 1:
        return kept[0][0]
    # Positive amounts come before negative ones, and within each the constant comes last.
    return Term(op, tuple(sorted(kept, key=lambda pair: (pair[1] < 0, pair[0] == ONE))))


def _format_call_for_people(term: Term, args: list[str]) -> str:
    """Write a column or a call as a user would type it, leaving out any learnt values."""
    if term.op in READERS:
        name: str = term.args[0]
        return name if name.isidentifier() and not keyword.iskeyword(name) else f"`{name}`"
    if term.op == "by_group":  # such as "mean(price by town)" or "count(by town)"
        opening, keys = term.args[0].removesuffix(")"), " and ".join(args[3:])
        return f"{opening} by {keys})".replace("( by", "(by")
    if term.op == "equals":
        return f"({args[0]} == {args[1]})"
    if term.op == "bounded":
        return args[0]
    return f"{term.op}({', '.join(args)})"


def format_term(term: Term, format_call: CallFormatter = _format_call_for_people) -> str:
    """Write a term with Python's operators, and with `format_call` for columns and functions."""
    if term.op == "sum":
        return _format_sum(term, format_call)
    if term.op == "product":
        return _format_product(term, format_call)
    args = [
        format_term(arg, format_call) if isinstance(arg, Term) else _format_constant(arg)
        for arg in term.args
    ]
    return format_call(term, args)


def _format_constant(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else repr(value)


def _format_sum(term: Term, format_call: CallFormatter) -> str:
    text = ""
    for part, weight in term.args:
        size = _format_constant(abs(weight))
        if part == ONE:
            addend = size
        elif size == "1":
            addend = format_term(part, format_call)
        else:
            addend = f"{size} * {format_term(part, format_call)}"
        if text:
            text += f" - {addend}" if weight < 0 else f" + {addend}"
        else:
            text = f"-{addend}" if weight < 0 else addend
    return text or "0"


def _format_product(term: Term, format_call: CallFormatter) -> str:
    text = "1"
    for part, power in term.args:
        factor = format_term(part, format_call)
        if part.op in ("sum", "product"):
            factor = f"({factor})"
        if abs(power) != 1:
            factor += f" ** {_format_constant(abs(power))}"
        text += f" / {factor}" if power < 0 else f" * {factor}"
    return text.removeprefix("1 * ")
