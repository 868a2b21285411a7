"""Reading a formula that a user typed, such as "water / cement". It is parsed, never executed."""

import ast
import re

from ...core import frames
from ...core.errors import BadInput, require_known
from ...core.types import Columns
from .operations import DATE_PARTS, FUNCTIONS, NUMPY_FUNCTIONS
from .terms import ONE, Term, call, product, weighted_sum

MAX_LENGTH = 2_000  # characters; far longer text can exhaust Python's parser
PYTHON_OPERATORS = str.maketrans({"×": "*", "÷": "/", "−": "-", "^": "**"})
READER_BY_DTYPE_KIND = {"O": "level", "M": "date"}  # any other column is read as a number
SYNTAX_HINT = "use columns, numbers, + - * / ** and functions, with `backticks` around odd names"


def column_term(X: Columns, name: str) -> Term:
    """Return the term that reads this column as a number, a date or a category, as suits it."""
    labels = frames.labels(X)
    require_known("column", [name], labels)
    kind = frames.plain(X[labels[name]]).dtype.kind
    return call(READER_BY_DTYPE_KIND.get(kind, "number"), name)


def clock_term(X: Columns, name: str) -> Term:
    """Return the term that reads a column of dates by its own clock, for an hour or a weekday.

    A column in UTC stays on UTC's clock, even if it is later given as text with other offsets.
    """
    dtype = getattr(X[frames.labels(X)[name]], "dtype", None)
    zone = getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None)
    return call("date" if str(zone) == "UTC" else "local_date", name)


def parse(text: str, X: Columns) -> Term:
    """Turn a formula over X's columns into a term, or raise `BadInput`.

    A name that holds spaces or signs goes between backticks.
    """
    if len(text) > MAX_LENGTH:
        raise BadInput(f"a formula may have at most {MAX_LENGTH:,} characters")
    source, quoted_names = _as_python_expression(text)
    try:
        return _to_term(ast.parse(source, mode="eval").body, X, quoted_names)
    except BadInput as error:
        raise BadInput(f"in the formula {text!r}: {error}") from None
    except (SyntaxError, ValueError, TypeError, RecursionError, OverflowError):
        raise BadInput(f"cannot read the formula {text!r}: {SYNTAX_HINT}") from None


def _as_python_expression(text: str) -> tuple[str, dict[str, str]]:
    """Return the formula in Python's syntax, and the quoted name behind each placeholder in it."""
    source, quoted_names = "", {}
    for position, piece in enumerate(re.split(r"`([^`]*)`", text.strip())):
        if position % 2:  # every second piece stood between backticks
            placeholder = f"_quoted_{position}"
            quoted_names[placeholder] = piece
            source += placeholder
        else:
            source += piece.translate(PYTHON_OPERATORS)
    return source, quoted_names


def _to_term(root: ast.expr, X: Columns, quoted_names: dict[str, str], local: bool = False) -> Term:
    """Convert a syntax tree, raising ValueError for any syntax that formulas do not have.

    With `local`, dates are read by their own clock.
    """

    def convert(node: ast.expr) -> Term:
        match node:
            case ast.Name() | ast.Attribute():  # a name with a dot parses as an attribute
                name = ast.unparse(node)
                term = column_term(X, quoted_names.get(name, name))
                return clock_term(X, term.args[0]) if local and term.op != "number" else term
            case ast.Constant(int() | float() as value):
                return weighted_sum((ONE, float(value)))
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                return weighted_sum((convert(operand), -1 if isinstance(sign, ast.USub) else 1))
            case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right):
                weight = -1 if isinstance(sign, ast.Sub) else 1
                return weighted_sum((convert(left), 1), (convert(right), weight))
            case ast.BinOp(left, ast.Mult() | ast.Div() as sign, right):
                power = -1 if isinstance(sign, ast.Div) else 1
                return product((convert(left), 1), (convert(right), power))
            case ast.BinOp(left, ast.Pow(), right):
                return product((convert(left), float(_constant(right))))
            case ast.Compare(left, [ast.Eq()], [right]):
                return call("equals", convert(left), _constant(right))
            case ast.Call(ast.Name(name), [argument], []) if name in DATE_PARTS:
                return call(name, _to_term(argument, X, quoted_names, local=True))
            case ast.Call(ast.Name(name), arguments, []):
                require_known("function", [name], FUNCTIONS)
                # numpy would take a second argument as the array to write into.
                if name in NUMPY_FUNCTIONS and len(arguments) != 1:
                    raise BadInput(f"{name} takes one argument")
                return call(name, *map(convert, arguments))
        raise ValueError

    return convert(root)


def _constant(node: ast.expr) -> str | float:
    value = ast.literal_eval(node)
    return value if isinstance(value, str) else float(value)
