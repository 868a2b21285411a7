"""Finding a booster's columns in a table, and turning them into the numbers that it knows.

Neither library can be left to do this. LightGBM takes columns by position, and both take a level's
code from the table in hand, or need the very types that they were trained on.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from ...core import frames
from ...core.errors import BadInput
from ...core.types import Array, Floats, Frame, Inputs

MOST_NAMES_SHOWN = 5
DEFAULT_NAMES = "Column_{}", "f{}", "{}"  # what the libraries call columns that had no names


class Column(NamedTuple):
    """One of the table's columns."""

    name: str
    values: Array  # plain, but a category of numbers holds those numbers
    categories: list[object] | None  # in their order, if it has pandas' category type
    in_array: bool

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype.kind == "f"

    def distinct(self) -> list[object]:
        """Return the values that are present, sorted."""
        return frames.coded(self.values)[0]


def are_default(names: Sequence[str]) -> bool:
    """Tell whether these names are only the columns' positions."""
    return any(list(names) == list(map(form.format, range(len(names)))) for form in DEFAULT_NAMES)


def matches(X: Frame, names: Sequence[str], rewrites_spaces: bool) -> dict[str, list[str]]:
    """Map each of the model's names to the table's columns that it may stand for."""
    found: dict[str, list[str]] = {name: [] for name in names}
    for own in frames.labels(X):
        found.get(own.replace(" ", "_") if rewrites_spaces else own, []).append(own)
    return found


def in_order(X: Inputs, names: Sequence[str], rewrites_spaces: bool) -> list[str]:
    """Name the table's columns that the model takes, in its order.

    They go by position only if the model or the table has no names.
    """
    own = list(frames.labels(X))
    if frames.is_frame(X):
        found = matches(X, names, rewrites_spaces)
        if several := next((fits for fits in found.values() if len(fits) > 1), None):
            raise BadInput(f"LightGBM cannot tell {_listed(several)} apart; drop all but one")
        missing = [name for name, fits in found.items() if not fits]
        if not missing:
            return [fits[0] for fits in found.values()]
        if not (are_default(names) or are_default(own)):
            raise BadInput(
                f"the model was trained on {_listed(missing)}, which the table lacks; give the "
                "table the model's columns under the same names"
            )
    if len(own) != len(names):
        raise BadInput(
            f"the model takes {len(names)} columns and the table has {len(own)}, with no names to "
            "match them by; give it only the model's columns, in the order of its training"
        )
    return own


def _listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - MOST_NAMES_SHOWN} more" if len(names) > MOST_NAMES_SHOWN else ""
    return ", ".join(map(repr, names[:MOST_NAMES_SHOWN])) + more


def columns_of(X: Inputs, names: Iterable[str]) -> list[Column]:
    """Return the table's columns of these names."""
    table, labels = frames.as_columns(X), frames.labels(X)
    columns = []
    for name in names:
        vector, categories = table[labels[name]], None
        if frames.is_pandas(vector) and str(vector.dtype) == "category":
            categories, vector = list(vector.cat.categories), vector.astype(object)
        columns.append(Column(name, frames.plain(vector), categories, not frames.is_frame(X)))
    return columns


def as_numbers(column: Column) -> Floats:
    """Return a column that the model took as numbers."""
    if column.values.dtype.kind != "M":
        with suppress(ValueError):
            return column.values.astype(float, copy=False)
    raise BadInput(
        f"column {column.name!r} holds text or dates, and the model took it as numbers; convert it "
        "as its training did, or save the model in a pipeline that does"
    )


class Levels:
    """The levels that a column had in training. Each one's position is its code."""

    def __init__(self, levels: Sequence[object]) -> None:
        self.count = len(levels)
        plain = frames.plain(np.array(levels, object))
        self._are_numbers = plain.dtype.kind == "f"
        self._by_text = {frames.as_text(level): code for code, level in enumerate(levels)}
        # A file's reader may have made 7 or 7.0 of the level "007", or the other way about.
        numbers = [
            (n, code) for code, level in enumerate(plain) if (n := _number(level)) is not None
        ]
        self._by_number = dict(numbers)
        self._has_equal_numbers = len(self._by_number) < len(numbers)

    def code(self, value: object) -> int | None:
        """Return the code of a plain column's value, or None if it is not one of the levels."""
        if isinstance(value, str) and not self._are_numbers:
            return self._by_text.get(value)
        number = _number(value)
        return self._by_text.get(str(value)) if number is None else self._by_number.get(number)

    def codes(self, column: Column) -> Floats:
        """Return each row's code. A level that the training never met counts as missing."""
        distinct, positions = frames.coded(column.values)
        codes = [self.code(value) for value in distinct]
        unknown = codes.count(None)
        is_other_type = column.is_numeric != self._are_numbers
        if column.is_numeric and column.in_array and unknown:
            # Both libraries take the numbers in an array for codes, which only text rules out.
            if self._are_numbers or not set(distinct) <= set(range(self.count)):
                raise BadInput(
                    f"column {column.name!r} of the array may hold levels or their codes; give a "
                    "DataFrame with the levels that the model was trained on"
                )
            return column.values
        is_ambiguous = column.is_numeric and self._has_equal_numbers
        if is_ambiguous or (is_other_type and 0 < unknown == len(codes)):
            raise BadInput(
                f"column {column.name!r} spells its levels otherwise than the model's training; "
                f"write them as they were, and keep text as it is with text = [{column.name!r}]"
            )
        # A missing value has the position -1, which selects the final None.
        return np.asarray(np.array([*codes, None], float)[positions])


def _number(value: object) -> float | None:
    if isinstance(value, str | float):
        with suppress(ValueError):
            return float(value)
    return None
