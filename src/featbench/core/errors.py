"""The errors that are not a model's own failure, and the exit codes that they lead to."""

import difflib
from collections.abc import Iterable
from enum import IntEnum
from numbers import Integral

MOST_CHOICES_SHOWN = 40


class Exit(IntEnum):
    """The command's exit codes. `git bisect run` takes 125 to mean that it should skip a commit."""

    OK = 0
    REGRESSION = 1
    BAD_USAGE = 2
    NOT_MEASURED = 125


class BadInput(ValueError):
    """An argument, a setting or a table that featbench cannot use.

    The message names the cause, so the command line prints it without a traceback. This is a
    subclass of `ValueError`.

    Parameters
    ----------
    *args : str
        The message, as for any exception.

    Attributes
    ----------
    exit : int
        The code that the command line exits with.

    Examples
    --------
    >>> import featbench
    >>> from sklearn.linear_model import Ridge
    >>> try:
    ...     featbench.evaluate(Ridge(), "ratio", rows=5)
    ... except featbench.BadInput as error:
    ...     print(error)
    the number of rows for Ridge is 5, should be from 20 to 10,000,000
    """

    exit = Exit.BAD_USAGE


class Unavailable(BadInput):
    """Something that the job needs, such as a file, is missing. The model is not at fault."""

    exit = Exit.NOT_MEASURED


class Unsupported(Exception):
    """The model cannot take this data, so the case is reported as unsupported, not as broken."""


def require_known(kind: str, names: Iterable[str], choices: Iterable[str]) -> None:
    """Raise `BadInput` for a name that is not among the choices, and suggest similar ones."""
    known = dict.fromkeys(choices)
    for name in names:
        if name not in known:
            raise BadInput(_unknown_name_message(kind, name, list(known)))


def _unknown_name_message(kind: str, name: str, choices: list[str]) -> str:
    message = f"no {kind} named {name!r}; available: {', '.join(choices[:MOST_CHOICES_SHOWN])}"
    if len(choices) > MOST_CHOICES_SHOWN:
        message += ", ..."
    by_lower_case = {choice.casefold(): choice for choice in choices}
    if similar := difflib.get_close_matches(name.casefold(), by_lower_case):
        suggestions = " or ".join(repr(by_lower_case[match]) for match in similar)
        message += f". Did you mean {suggestions}?"
    return message


def require_between(what: str, value: object, low: int, high: int) -> None:
    """Raise `BadInput` unless the value is a whole number from `low` to `high`, inclusive."""
    if not isinstance(value, Integral):
        raise BadInput(f"{what} is {value!r}, should be a whole number")
    if not low <= int(value) <= high:
        raise BadInput(f"{what} is {value:,}, should be from {low:,} to {high:,}")
