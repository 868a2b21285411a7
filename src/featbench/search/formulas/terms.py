"""Formulas as trees. Sums and products are kept simplified, so equal formulas compare equal."""

import keyword
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...core import frames
from .operations import FUNCTIONS, LEARNT, READERS

OPERATIONS = FUNCTIONS | LEARNT


class Term(NamedTuple):
    """A column, a function of terms and constants, or pairs of a term and its weight or power."""

    op: str
    args: tuple[Any, ...]

    def __str__(self) -> str:
        return written(self)

    @property
    def parts(self) -> Iterator["Term"]:
        inner = [part for part, _ in self.args] if self.op in ("sum", "product") else self.args
        return (part for part in inner if isinstance(part, Term))

    def walk(self) -> Iterator["Term"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    @property
    def columns(self) -> list["Term"]:
        """With repeats, so that their number measures how intricate it is."""
        return [term for term in self.walk() if term.op in READERS]


ONE = Term("product", ())


def call(op: str, *args: Any) -> Term:
    return Term(op, args)


def _merged(op: str, pairs: tuple[tuple[Term, float], ...]) -> Term:
    found: dict[Term, float] = {}
    for term, outer in pairs:
        opens = term.op == op and (op == "sum" or outer == int(outer))
        for part, inner in term.args if opens else [(term, 1)]:
            found[part] = found.get(part, 0) + outer * inner
    kept = [(part, float(f"{amount:.15g}")) for part, amount in found.items() if amount]
    if len(kept) == 1 and kept[0][1] == 1:
        return kept[0][0]
    return Term(op, tuple(sorted(kept, key=lambda pair: (pair[1] < 0, pair[0] == ONE))))


def weighted(*pairs: tuple[Term, float]) -> Term:
    return _merged("sum", pairs)


def product(*pairs: tuple[Term, float]) -> Term:
    return _merged("product", pairs)


def shifted(term: Term, by: float) -> Term:
    return weighted((term, 1), (ONE, by))


def reader(X: Any, names: Sequence[str] = ()) -> Callable[[Term], Any]:
    """Gives any term's values on these rows, reading each column once.

    `names` are what the terms call X's columns, if that may not be what X does.
    """
    own, read = frames.labels(X), {}
    labels = dict(zip(names, own.values(), strict=True)) if names else own

    def column(term: Term) -> Any:
        if term not in read:
            read[term] = READERS[term.op](X[labels[term.args[0]]])
        return read[term]

    def values(term: Term) -> Any:
        with np.errstate(all="ignore"):
            return np.broadcast_to(
                computed(term, values) if term.op not in READERS else column(term), X.shape[0]
            )

    return values


def computed(term: Term, values: Callable[[Term], Any]) -> Any:
    """One step, in the order that `written` spells out."""
    total: Any = float(term.op == "product")
    if term.op == "sum":
        for part, weight in term.args:
            total = total + (values(part) if weight == 1 else weight * values(part))
    elif term.op == "product":
        for part, power in term.args:
            factor = values(part) if abs(power) == 1 else values(part) ** abs(power)
            total = total * factor if power > 0 else total / factor
    else:
        total = OPERATIONS[term.op](*(values(a) if isinstance(a, Term) else a for a in term.args))
    return total


def quoted(name: str) -> str:
    return name if name.isidentifier() and not keyword.iskeyword(name) else f"`{name}`"


def _for_people(term: Term, args: list[str]) -> str:
    if term.op in READERS:
        return quoted(term.args[0])
    if term.op == "by_group":
        return f"{term.args[0][:-1]} by {' and '.join(args[3:])})".replace("( by", "(by")
    if term.op == "equals":
        return f"({args[0]} == {args[1]})"
    return args[0] if term.op == "bounded" else f"{term.op}({', '.join(args)})"


def written(term: Any, spell: Callable[[Term, list[str]], str] = _for_people) -> str:
    """`spell` writes a column or a function, given its arguments."""

    def inside(part: Term, loose: tuple[str, ...]) -> str:
        return f"({written(part, spell)})" if part.op in loose else written(part, spell)

    if not isinstance(term, Term):
        return repr(term).removesuffix(".0") if isinstance(term, float) else repr(term)
    text = ""
    if term.op == "sum":
        for part, weight in term.args:
            size = written(abs(weight))
            shown = size if part == ONE else f"{size} * " * (size != "1") + written(part, spell)
            text += (" - " if weight < 0 else " + ") + shown
        return f"-{text[3:]}" if text[:2] == " -" else text[3:] or "0"
    if term.op == "product":
        for part, power in term.args:
            raised = f" ** {written(abs(power))}" * (abs(power) != 1)
            text += (" / " if power < 0 else " * ") + inside(part, ("sum", "product")) + raised
        return text[3:] if text[:2] == " *" else f"1{text}"
    return spell(term, [written(argument, spell) for argument in term.args])
