"""A formula as people type it, such as "water / cement". It is parsed, and never executed."""

import ast
import re
from typing import Any

from ...core import frames
from ...core.errors import BadInput, require_known
from .operations import FUNCTIONS
from .terms import ONE, Term, call, product, weighted

LONGEST = 2_000
TYPED = str.maketrans({"×": "*", "÷": "/", "−": "-", "^": "**"})
KINDS = {"O": "level", "M": "date"}


def column(X: Any, name: str) -> Term:
    labels = frames.labels(X)
    require_known("column", [name], labels)
    return call(KINDS.get(frames.plain(X[labels[name]]).dtype.kind, "number"), name)


def parse(text: str, X: Any) -> Term:
    """Backticks go around a name that holds spaces or signs."""
    if len(text) > LONGEST:
        raise BadInput(f"a formula may have at most {LONGEST:,} characters")
    pieces = re.split(r"`([^`]*)`", text.strip())
    names = {f"_quoted_{place}": name for place, name in enumerate(pieces) if place % 2}
    source = "".join(
        f"_quoted_{at}" if at % 2 else piece.translate(TYPED) for at, piece in enumerate(pieces)
    )
    advice = "use columns, numbers, + - * / ** and functions, with `backticks` around odd names"

    def constant(node: ast.expr) -> Any:
        value = ast.literal_eval(node)
        return value if isinstance(value, str) else float(value)

    def term(node: ast.expr) -> Term:
        match node:
            case ast.Name() | ast.Attribute():  # a dotted name reads as an attribute
                return column(X, names.get(ast.unparse(node), ast.unparse(node)))
            case ast.Constant(int() | float() as value):
                return weighted((ONE, float(value)))
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return weighted((term(operand), -1 if isinstance(sign, ast.USub) else 1))
            case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right):
                return weighted(
                    (term(left), 1), (term(right), -1 if isinstance(sign, ast.Sub) else 1)
                )
            case ast.BinOp(left, ast.Mult() | ast.Div() as sign, right):
                return product(
                    (term(left), 1), (term(right), -1 if isinstance(sign, ast.Div) else 1)
                )
            case ast.BinOp(left, ast.Pow(), right):
                return product((term(left), float(constant(right))))
            case ast.Compare(left, [ast.Eq()], [right]):
                return call("equals", term(left), constant(right))
            case ast.Call(ast.Name(name), arguments, []):
                require_known("function", [name], FUNCTIONS)
                if name in ("abs", "sqrt", "log", "exp", "sin", "cos") and len(arguments) != 1:
                    raise BadInput(f"{name} takes one argument")
                return call(name, *map(term, arguments))
        raise ValueError

    try:
        return term(ast.parse(source, mode="eval").body)
    except BadInput as error:
        raise BadInput(f"in the formula {text!r}: {error}") from None
    except (SyntaxError, ValueError, TypeError, RecursionError, OverflowError):
        raise BadInput(f"cannot read the formula {text!r}: {advice}") from None
