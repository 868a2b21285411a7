"""What a formula is made of: named operations, some of which learn from the training rows."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias

from ...core.types import Array

Tables: TypeAlias = dict[str, Array]  # what an operation has learnt
Function: TypeAlias = Callable[..., object]


class Operation(NamedTuple):
    """One function of the notation, with all that is needed to learn, compute, name and export it.

    Attributes
    ----------
    name : str
        How a formula calls it.
    compute : callable
        From the arguments' values to a value for each row. The export copies its source, with the
        functions and constants that it names, so they may use only numpy and the standard library.
    words : str
        What it means, with `{0}`, `{1}` and so on for its arguments, `{all}` for a list of those,
        `{rest}` and `{after_two}` for those after the first and second, and `{by}` for any keys.
    learn : callable, optional
        From the training rows, as `identities.identify` gives them, and the arguments' values, to
        tables. `compute` then gets those tables and its own rows first.
    summarises : bool
        Whether only `learn` gets the first argument, which may therefore hold the target. A row's
        value must then come from the training rows outside its own fold.
    looks_back : bool
        Whether it reads earlier rows, from training or from the table that it is computed for.
        Its first arguments are the values, the time, and the least age of the rows that it reads.
    holds_rows : bool
        Whether its tables hold values of single training rows.
    stand_ins : tuple of pairs
        Each function that needs another library, with the one that the export uses instead.
    """

    name: str
    compute: Callable[..., Array]
    words: str = ""
    learn: Callable[..., Tables] | None = None
    summarises: bool = False
    looks_back: bool = False
    holds_rows: bool = False
    stand_ins: tuple[tuple[Function, Function], ...] = ()
