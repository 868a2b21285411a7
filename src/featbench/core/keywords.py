"""The expressions that `-k` takes, as in pytest: words joined by and, or, not and brackets."""

import re
from collections import deque
from collections.abc import Iterator

from .errors import BadInput


def matches(expression: str, name: str) -> bool:
    """Tell whether a name satisfies the expression. A word is true if the name contains it.

    >>> matches("forest and not (noise or ties)", "test_gate[ratio-forest-clean]")
    True
    """
    return _Evaluator(expression, name).evaluate()


def wanted_words(expression: str) -> Iterator[str]:
    """Yield the expression's words, operators included, except those that a `not` rules out.

    >>> list(wanted_words("forest and not (noise or ties)"))
    ['forest', 'and', 'not']
    """
    negated_brackets = [False]  # for the whole expression, and then for each open bracket
    negated = False  # for the next token
    for token in _tokens(expression):
        if token == "(":
            negated_brackets.append(negated)
        elif token == ")":
            negated_brackets = negated_brackets[:-1] or [False]
        elif not negated:
            yield from re.findall(r"\w+", token)
        negated = not negated if token == "not" else negated_brackets[-1]


def _tokens(expression: str) -> list[str]:
    return re.findall(r"[()]|[^\s()]+", expression)


class _Evaluator:
    """Evaluates an expression by recursive descent: `not` binds tightest, then `and`, then `or`."""

    def __init__(self, expression: str, name: str) -> None:
        self.expression = expression
        self.name = name.casefold()
        self.tokens = deque(_tokens(expression))

    def evaluate(self) -> bool:
        value = self._disjunction()
        if self.tokens:
            raise self._malformed()
        return value

    def _disjunction(self) -> bool:
        values = [self._conjunction()]
        while self._accept("or"):
            values.append(self._conjunction())
        return any(values)

    def _conjunction(self) -> bool:
        values = [self._operand()]
        while self._accept("and"):
            values.append(self._operand())
        return all(values)

    def _operand(self) -> bool:
        if self._accept("not"):
            return not self._operand()
        if self._accept("("):
            value = self._disjunction()
            if not self._accept(")"):
                raise self._malformed()
            return value
        if not self.tokens or self.tokens[0] in ("and", "or", ")"):
            raise self._malformed()
        return self.tokens.popleft().casefold() in self.name

    def _accept(self, token: str) -> bool:
        """Consume the next token if it is this one, and tell whether it was."""
        if self.tokens and self.tokens[0] == token:
            self.tokens.popleft()
            return True
        return False

    def _malformed(self) -> BadInput:
        return BadInput(f"-k {self.expression!r} should be like 'forest and not (noise or ties)'")
