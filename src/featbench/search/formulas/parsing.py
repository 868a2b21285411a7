"""Reading a formula, such as "water / cement" or one that a search wrote. It is never executed."""

import ast
import inspect
import re
from collections.abc import Iterable

import numpy as np

from ...core.errors import BadInput, require_known
from ...core.types import Columns
from .columns import clock_term, column_terms
from .durations import in_days
from .functions import DATE_PARTS, EQUALS, EXCEEDS, FLOOR_DIVIDE, FUNCTIONS, REMAINDER
from .identities import BY
from .operation import Operation
from .readers import DATE, LEVEL, READERS, TARGET, level_name
from .terms import ONE, SUM, Term, call, product, weighted_sum

MAX_LENGTH = 2_000  # characters; far longer text can exhaust Python's parser
PYTHON_SIGNS = str.maketrans({"×": "*", "÷": "/", "−": "-", "^": "**", ";": ","})
QUOTED = re.compile(r"""(`(?:[^`]|``)*`|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
SYNTAX_HINT = "use columns, numbers, + - * / ** and functions, with `backticks` around odd names"


def parse(text: str, X: Columns, operations: Iterable[Operation] = ()) -> Term:
    """Turn a formula over X's columns into a term, or raise `BadInput`.

    It may call the common functions and these operations. An odd name goes between backticks.
    """
    if len(text) > MAX_LENGTH:
        raise BadInput(f"a formula may have at most {MAX_LENGTH:,} characters")
    source, quoted_names = _as_python_expression(text)
    try:
        return _Converter(X, quoted_names, operations).term(ast.parse(source, mode="eval").body)
    except BadInput as error:
        raise BadInput(f"in the formula {text!r}: {error}") from None
    except (SyntaxError, ValueError, TypeError, RecursionError, OverflowError):
        raise BadInput(f"cannot read the formula {text!r}: {SYNTAX_HINT}") from None


def _as_python_expression(text: str) -> tuple[str, dict[str, str]]:
    """Return the formula in Python's syntax, and the quoted name behind each placeholder in it."""
    source, quoted_names = "", {}
    for position, piece in enumerate(QUOTED.split(text.strip())):
        if piece.startswith("`") and position % 2:
            quoted_names[f"_quoted_{position}"] = piece[1:-1].replace("``", "`")
            source += f"_quoted_{position}"
        elif position % 2:
            source += piece
        else:
            # Keys become a keyword argument: mean(a by b and c) is mean(a, by=b and c).
            piece = re.sub(r"(?<=\()by (?=\s*(\w|$))", "by=", piece.translate(PYTHON_SIGNS))
            source += re.sub(r"(^|(?<=[\w)])) by ", ", by=", piece)
    return source, quoted_names


class _Converter:
    """Converts a syntax tree, raising ValueError for any syntax that formulas do not have."""

    def __init__(
        self, X: Columns, quoted_names: dict[str, str], operations: Iterable[Operation]
    ) -> None:
        self.X, self.quoted_names, self.columns = X, quoted_names, column_terms(X)
        self.operations = {op.name: op for op in (*FUNCTIONS, *operations)}

    def term(self, node: ast.expr, with_target: bool = False) -> Term:
        """With `with_target`, the name `target` means the target, as in mean(target by shop)."""

        def convert(node: ast.expr) -> Term:
            return self.term(node, with_target)

        match node:
            case ast.Name("target") if with_target:
                return call(TARGET)
            case ast.Name() | ast.Attribute():  # a name with a dot parses as an attribute
                name = self.quoted_names.get(ast.unparse(node), ast.unparse(node))
                require_known("column", [name], self.columns)
                return self.columns[name]
            case ast.Constant(int() | float() as value):
                return weighted_sum((ONE, float(value)))
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return weighted_sum((convert(operand), -1 if isinstance(sign, ast.USub) else 1))
            case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right):
                weight = -1 if isinstance(sign, ast.Sub) else 1
                return weighted_sum((convert(left), 1), (convert(right), weight))
            case ast.BinOp(left, ast.Mult() | ast.Div() as sign, right):
                power = -1 if isinstance(sign, ast.Div) else 1
                return _product(convert(left), convert(right), power)
            case ast.BinOp(left, ast.Mod() | ast.FloorDiv() as sign, right):
                op = REMAINDER if isinstance(sign, ast.Mod) else FLOOR_DIVIDE
                return call(op, convert(left), convert(right))
            case ast.BinOp(left, ast.Pow(), right):
                return product((convert(left), float(ast.literal_eval(right))))
            case ast.Compare(left, [relation], [right]):
                return _comparison(convert(left), relation, self._argument(right))
            case ast.Call(ast.Name(name), arguments, keywords):
                require_known("function", [name], self.operations)
                return self._call(self.operations[name], arguments, keywords, with_target)
        raise ValueError

    def _call(
        self, op: Operation, nodes: list[ast.expr], keywords: list[ast.keyword], with_target: bool
    ) -> Term:
        takes_target = op.summarises or op.looks_back
        args = [
            self._argument(node, takes_target and not at if op.learn else with_target)
            for at, node in enumerate(nodes)
        ]
        match keywords:
            case [ast.keyword("by", ast.BoolOp(ast.And(), keys))] if op.learn:
                args.append(call(BY, *map(self.term, keys)))
            case [ast.keyword("by", key)] if op.learn:
                args.append(call(BY, self.term(key)))
            case [_, *_]:
                raise ValueError
        if op in DATE_PARTS:
            args = [self._by_its_own_clock(arg) for arg in args]
        _require_arguments(op, len(args))
        if op.looks_back and not (isinstance(age := args[2], str | float) and in_days(age) > 0):
            raise BadInput(f"{op.name} needs an age above 0, or a row would see itself")
        return call(op, *args)

    def _argument(self, node: ast.expr, with_target: bool = False) -> Term | str | float:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            return node.value
        term = self.term(node, with_target)
        return term if (constant := _constant(term)) is None else constant

    def _by_its_own_clock(self, arg: Term | str | float) -> Term | str | float:
        """Read every date in a date part's argument by the clock of its own zone."""
        if not isinstance(arg, Term):
            return arg
        if arg.op in READERS:
            return clock_term(self.X, arg.args[0]) if arg.op == DATE else arg
        args = (
            (self._by_its_own_clock(inner[0]), inner[1])
            if type(inner) is tuple
            else self._by_its_own_clock(inner)
            for inner in arg.args
        )
        return Term(arg.op, tuple(args))


def _constant(term: Term) -> float | None:
    """Return the number that a term is, if it is nothing else."""
    if term == ONE:
        return 1.0
    is_constant = term.op == SUM and all(part == ONE for part, _ in term.args)
    return float(sum(weight for _, weight in term.args)) if is_constant else None


def _product(left: Term, right: Term, power: int) -> Term:
    """A number in front becomes a weight, which is how `notation` writes one."""
    if (weight := _constant(left)) is not None and power == 1:
        return weighted_sum((right, weight))
    return product((left, 1), (right, power))


def _comparison(left: Term, relation: ast.cmpop, right: Term | str | float) -> Term:
    if left == call(TARGET) and isinstance(relation, ast.Eq) and isinstance(right, str):
        return call(TARGET, right)
    if left.op == LEVEL and not isinstance(right, Term):
        right = level_name(right) or ""
    match relation:
        case ast.Eq() | ast.NotEq():
            holds = call(EQUALS, left, right)
        case ast.Gt() | ast.LtE():
            holds = call(EXCEEDS, left, right)
        case ast.Lt() | ast.GtE():
            holds = call(EXCEEDS, right, left)
        case _:
            raise ValueError
    is_negated = isinstance(relation, ast.NotEq | ast.LtE | ast.GtE)
    return weighted_sum((ONE, 1), (holds, -1)) if is_negated else holds


def _require_arguments(op: Operation, count: int) -> None:
    """Check the count first, as numpy would take a further argument as the array to write into."""
    if isinstance(op.compute, np.ufunc):
        if count != op.compute.nin:
            raise BadInput(
                f"{op.name} takes {('one argument', 'two arguments')[op.compute.nin - 1]}"
            )
        return
    try:
        inspect.signature(op.learn or op.compute).bind(*range(count + bool(op.learn)))
    except TypeError:
        raise BadInput(f"{op.name} cannot take {count} arguments") from None
