"""The one exception that means "the request is wrong", as opposed to "the model failed"."""

from collections.abc import Iterable
from numbers import Integral


class BadInput(ValueError):
    """Its message names the cause, so it is shown without a traceback."""


def require_known(kind: str, names: Iterable[str], choices: Iterable[str]) -> None:
    known = dict.fromkeys(choices)
    for name in names:
        if name not in known:
            raise BadInput(f"no {kind} named {name!r}; available: {', '.join(known)}")


def require_between(what: str, value: object, low: int, high: int) -> None:
    if not isinstance(value, Integral):
        raise BadInput(f"{what} is {value!r}, should be a whole number")
    if not low <= int(value) <= high:
        raise BadInput(f"{what} is {value:,}, should be from {low:,} to {high:,}")
