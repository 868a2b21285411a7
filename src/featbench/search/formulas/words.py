"""Saying in plain words what a formula means."""

from ...report.wording import listed
from .functions import BOUNDED
from .identities import BY
from .readers import READERS, TARGET
from .terms import ONE, PRODUCT, SUM, Term

POWERS = {1: "{}", 2: "{} squared", 3: "{} cubed"}
MOST_LISTED = 12


def in_words(term: Term) -> str:
    """Describe a term, such as "the mean of price in other rows with the same town"."""
    if term.op in READERS:
        return str(term.args[0])
    if term.op == BOUNDED:
        return in_words(term.args[0])
    if term.op == TARGET:
        return f"the share of class {term.args[0]}" if term.args else "the target"
    if term.op == SUM:
        return _sum_in_words(term)
    if term.op == PRODUCT:
        return _product_in_words(term)
    keys = [arg for arg in term.args if isinstance(arg, Term) and arg.op == BY]
    args = [_argument(arg) for arg in term.args if arg not in keys]
    return term.op.words.format(
        *args,
        all=listed(args, MOST_LISTED),
        rest=listed(args[1:], MOST_LISTED),
        after_two=listed(args[2:], MOST_LISTED),
        by=f" with the same {' and '.join(map(_argument, keys[0].args))}" if keys else "",
    )


def _argument(arg: object) -> str:
    """Put in brackets whatever would otherwise run into the words around it."""
    if not isinstance(arg, Term):
        return f"{arg:g}" if isinstance(arg, float) else str(arg)
    is_simple = not any(arg.children)
    return in_words(arg) if is_simple else f"({in_words(arg)})"


def _sum_in_words(term: Term) -> str:
    text = ""
    for part, weight in term.args:
        size, name = f"{abs(weight):g}", in_words(part) if part.op == PRODUCT else _argument(part)
        addend = size if part == ONE else name if size == "1" else f"{size} times {name}"
        text += f" {'minus' if weight < 0 else 'plus'} {addend}"
    return text.removeprefix(" plus ").strip() or "0"


def _product_in_words(term: Term) -> str:
    text = "1"
    for part, power in term.args:
        factor = POWERS.get(abs(power), f"{{}} to the power {abs(power):g}").format(_argument(part))
        text += f" divided by {factor}" if power < 0 else f" times {factor}"
    return text.removeprefix("1 times ")
