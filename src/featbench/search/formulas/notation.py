"""Writing a formula as text. That text is also its column's name, and `parsing` reads it back.

Arguments are divided by semicolons, because LightGBM refuses a name with a comma.
"""

import keyword
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping

from .functions import BOUNDED, EQUALS
from .identities import BY
from .readers import READERS, TARGET
from .terms import ONE, PRODUCT, SUM, Term

REFUSED_IN_NAMES = re.compile(r"""[][{}<>":,`]""")  # by XGBoost or LightGBM, or a quote of ours
RESERVED = ("by", "target")

# Writes a column or a function call, given the text of its arguments.
CallFormatter = Callable[[Term, list[str]], str]


def formula(term: Term, renamed: Mapping[str, str] | None = None) -> str:
    """Write a term as a user would type it. `renamed` gives any other names for its columns."""

    def format_call(term: Term, args: list[str]) -> str:
        if term.op in READERS:
            return _column_name((renamed or {}).get(term.args[0], term.args[0]))
        if term.op == TARGET:
            return f"(target == {_escaped(args[0])})" if args else "target"
        if term.op == EQUALS:
            return f"({args[0]} == {_escaped(args[1])})"
        if term.op == BOUNDED:
            return args[0]
        if term.op == BY:
            return f"by {' and '.join(args)}"
        *others, last = args
        if others and getattr(term.args[-1], "op", None) == BY:
            return f"{term.op.name}({'; '.join(others)} {last})"
        return f"{term.op.name}({'; '.join(args)})"

    return format_term(term, format_call)


def named(
    terms: Iterable[Term], taken: Collection[str], renamed: Mapping[str, str] | None = None
) -> dict[str, Term]:
    """Name each term by its formula, in brackets if the table has a column of that name."""
    names: dict[str, Term] = {}
    for term in terms:
        name = formula(term, renamed)
        while name in names or name in taken:
            name = f"({name})"
        names[name] = term
    return names


def _column_name(name: str) -> str:
    is_plain = name.isidentifier() and not keyword.iskeyword(name) and name not in RESERVED
    is_plain = is_plain and unicodedata.is_normalized("NFKC", name)  # as Python reads names
    return name if is_plain else "`" + name.replace("`", "``") + "`"


def _escaped(literal: str) -> str:
    """Write a level's awkward characters as escapes, which Python reads back."""
    if not literal.endswith(("'", '"')):
        return literal
    inner = REFUSED_IN_NAMES.sub(lambda match: f"\\x{ord(match[0]):02x}", literal[1:-1])
    return "'" + (inner.replace("'", "\\'") if literal.endswith('"') else inner) + "'"


def format_term(term: Term, format_call: CallFormatter) -> str:
    """Write a term with Python's operators, and with `format_call` for columns and functions."""
    if term.op == SUM:
        return _format_sum(term, format_call)
    if term.op == PRODUCT:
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
        if part.op in (SUM, PRODUCT):
            factor = f"({factor})"
        if abs(power) != 1:
            factor += f" ** {_format_constant(abs(power))}"
        text += f" / {factor}" if power < 0 else f" * {factor}"
    return text.removeprefix("1 * ")
