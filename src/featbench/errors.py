"""The one exception that means "the request is wrong", as opposed to "the model failed"."""

from collections.abc import Iterable


class BadInput(ValueError):
    """Its message names the cause, so it is shown without a traceback."""


def require_known(kind: str, names: Iterable[str], choices: Iterable[str]) -> None:
    known = dict.fromkeys(choices)
    for name in names:
        if name not in known:
            raise BadInput(f"no {kind} named {name!r}; available: {', '.join(known)}")


def require_between(what: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise BadInput(f"{what} is {value:,}, should be from {low:,} to {high:,}")
