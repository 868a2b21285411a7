"""What can go wrong apart from the model itself, and the exit codes."""

import difflib
from collections.abc import Iterable
from enum import IntEnum
from numbers import Integral

MOST_CHOICES = 40


class Exit(IntEnum):
    """The codes that `git bisect run` reads."""

    OK = 0
    REGRESSION = 1
    BAD_USAGE = 2
    NOT_MEASURED = 125


class BadInput(ValueError):
    """Its message names the cause, so it is shown without a traceback."""

    exit = Exit.BAD_USAGE


class Unavailable(BadInput):
    """Trouble in the surroundings, such as a missing file. It says nothing about the model."""

    exit = Exit.NOT_MEASURED


class Unsupported(Exception):
    """This model cannot take this data."""


def require_known(kind: str, names: Iterable[str], choices: Iterable[str]) -> None:
    known = dict.fromkeys(choices)
    for name in names:
        if name not in known:
            folded = {choice.casefold(): choice for choice in known}
            near = [folded[match] for match in difflib.get_close_matches(name.casefold(), folded)]
            shown = ", ".join(list(known)[:MOST_CHOICES]) + ", ..." * (len(known) > MOST_CHOICES)
            hint = f". Did you mean {' or '.join(map(repr, near))}?" if near else ""
            raise BadInput(f"no {kind} named {name!r}; available: {shown}{hint}")


def require_between(what: str, value: object, low: int, high: int) -> None:
    if not isinstance(value, Integral):
        raise BadInput(f"{what} is {value!r}, should be a whole number")
    if not low <= int(value) <= high:
        raise BadInput(f"{what} is {value:,}, should be from {low:,} to {high:,}")
