"""A slice as people type it, such as "balance > 1500". It is parsed, and never executed."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from functools import reduce

import numpy as np

from ..core import frames
from ..core.errors import BadInput, require_known
from ..core.types import Array, Mask, Vector

LONGEST = 2_000
ADVICE = (
    "write it like \"age >= 65 and plan in ['basic', 'plus']\", with == to compare, quotes around "
    "text, and `backticks` around odd column names"
)
COMPARISONS: dict[type[ast.cmpop], Callable[[Array, Array], Mask]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
ARITHMETIC: dict[type[ast.operator], Callable[[Array, Array], Array]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Mod: operator.mod,
}
# Text in quotes, a name in backticks, or a sign that means and, or, or not, as in pandas.
TOKEN = re.compile(r"""('[^']*'|"[^"]*")|`([^`]*)`|([&|~])""")
WORDS = {"&": " and ", "|": " or ", "~": " not "}


def rows_where(condition: str, columns: Mapping[str, Vector]) -> Mask:
    """Return which rows meet the condition. A missing value equals nothing, as in pandas."""
    if len(condition) > LONGEST:
        raise BadInput(f"a condition may have at most {LONGEST:,} characters")
    quoted: dict[str, str] = {}

    def as_python(token: re.Match[str]) -> str:
        if token[2] is None:
            return token[1] or WORDS[token[3]]
        quoted[name := f"_quoted_{len(quoted)}"] = token[2]
        return name

    try:
        tree = ast.parse(TOKEN.sub(as_python, condition).strip(), mode="eval")
        with np.errstate(all="ignore"):
            return _Evaluator(columns, quoted).rows(tree.body)
    except BadInput:
        raise
    except (SyntaxError, ValueError, TypeError, KeyError, RecursionError, OverflowError):
        raise BadInput(f"cannot read the condition {condition!r}; {ADVICE}") from None


class _Evaluator:
    """Walks a parsed condition. Whatever it does not know raises ValueError or KeyError."""

    def __init__(self, columns: Mapping[str, Vector], quoted: Mapping[str, str]) -> None:
        self.columns, self.quoted = columns, quoted

    def rows(self, node: ast.expr) -> Mask:
        match node:
            case ast.BoolOp(joint, parts):
                join = operator.and_ if isinstance(joint, ast.And) else operator.or_
                return np.asarray(reduce(join, map(self.rows, parts)))
            case ast.UnaryOp(ast.Not(), operand):
                return ~self.rows(operand)
            case ast.Compare(left, [ast.In() | ast.NotIn() as sign], [options]):
                values = self.values(left)
                equal = [_compare(values, ast.Eq(), np.array(o)) for o in _listed(options)]
                return np.asarray(reduce(operator.or_, equal) == isinstance(sign, ast.In))
            case ast.Compare(left, signs, others):
                sides = [self.values(side) for side in (left, *others)]
                return np.asarray(reduce(operator.and_, map(_compare, sides, signs, sides[1:])))
            case ast.Call(ast.Attribute(column, "isna" | "notna" as method), [], []):
                return np.asarray(frames.is_missing(self.values(column)) == (method == "isna"))
        values = self.values(node)  # a column of true and false
        if not np.isin(values[~frames.is_missing(values)], (0, 1)).all():
            raise ValueError
        return np.asarray(values == 1)

    def values(self, node: ast.expr) -> Array:
        match node:
            case ast.Name() | ast.Attribute():  # a dotted name reads as an attribute
                name = self.quoted.get(ast.unparse(node), ast.unparse(node))
                require_known("column", [name], self.columns)
                return frames.plain(self.columns[name])
            case ast.BinOp(left, sign, right):
                return ARITHMETIC[type(sign)](self.values(left) * 1.0, self.values(right) * 1.0)
        if not isinstance(constant := ast.literal_eval(node), str | int | float):
            raise ValueError
        return np.array(constant)


def _listed(node: ast.expr) -> list[object]:
    if not isinstance(node, ast.List | ast.Tuple | ast.Set):
        raise ValueError
    return [ast.literal_eval(option) for option in node.elts]


def _compare(left: Array, sign: ast.cmpop, right: Array) -> Mask:
    """Compare numbers, texts or dates with their own kind. Text beside a date is read as one."""
    kinds = {"text" if side.dtype.kind in "OU" else side.dtype.kind for side in (left, right)}
    if kinds == {"M", "text"}:
        left, right = left.astype("M8[us]"), right.astype("M8[us]")
    elif len(kinds) > 1 and kinds & {"M", "text"}:
        raise BadInput("it compares a number with text or a date; add or remove the quotes")
    left, right = np.broadcast_arrays(np.atleast_1d(left), right)
    known = ~(frames.is_missing(left) | frames.is_missing(right))
    met = np.full(len(left), isinstance(sign, ast.NotEq))
    met[known] = COMPARISONS[type(sign)](left[known], right[known])
    return met
