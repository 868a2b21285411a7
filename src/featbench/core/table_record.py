"""What a result keeps of its table, and what a later run found to have changed in that table.

A record is enough to find the same rows again and to say how a column changed, and holds no row.
"""

from typing import Annotated, Literal, TypeAlias

import msgspec

Count: TypeAlias = Annotated[int, msgspec.Meta(ge=0, lt=2**53)]
Fault: TypeAlias = Literal["gaps", "levels", "constant", "scramble", "units", "shift"]

TARGET = ""  # stands for the target among the names of columns
KEY_BYTES = 6  # of each key's digest; two of a million keys share one in 1 table of 500


class ColumnProfile(msgspec.Struct, frozen=True, array_like=True):
    """A column in a few rounded figures. Text is taken as the positions of its sorted levels."""

    kind: Literal["numbers", "dates", "text"]
    gaps: float  # the share of missing values
    spread: float  # the mean distance from the mean
    spreads_from_zero: float  # the mean, which in this form is never a row's own value
    levels: str = ""  # a digest of the common levels of a text column

    @property
    def mean(self) -> float:
        return self.spread * self.spreads_from_zero


class Landmarks(msgspec.Struct, frozen=True, array_like=True):
    """Digests of some stretches of one column, at even steps from the first row to the last."""

    column: str
    width: Annotated[int, msgspec.Meta(ge=1, lt=2**31)]  # the rows in each stretch
    digests: bytes  # 4 for each stretch

    def __post_init__(self) -> None:
        if len(self.digests) % 4:
            raise ValueError("the landmarks are cut short")


class Part(msgspec.Struct, frozen=True, array_like=True):
    """The rows of one file: a table has one part, or two if it has a test file."""

    rows: Annotated[int, msgspec.Meta(ge=1, le=2**24)]
    landmarks: tuple[Landmarks, ...] = ()
    keys: bytes = b""  # a digest of each row's key, if the table has one

    def __post_init__(self) -> None:
        if len(self.keys) not in (0, KEY_BYTES * self.rows):
            raise ValueError("the digests of the keys are cut short")


class TableRecord(msgspec.Struct, frozen=True, omit_defaults=True):
    """The table that a case was measured on."""

    parts: tuple[Part, ...]
    rule: str = ""  # a digest of how it was split and weighted
    target: str = ""  # a digest of the target
    profiles: dict[str, ColumnProfile] = {}  # by column, the target included


class RowChange(msgspec.Struct, frozen=True, omit_defaults=True):
    """How today's rows differ from the recorded ones."""

    added: Count = 0
    dropped: Count = 0
    dropped_share: float = 0.0
    same: bool = False  # whether all the recorded rows are there, each with its target
    found: bool = True  # if not, some of today's rows merely stand in for recorded ones
    target_changed: bool = False


class DataEffect(msgspec.Struct, frozen=True, array_like=True):
    """The harm that added rows do, in all or through a fault in one column."""

    column: str | None  # None for the rows as a whole
    fault: Fault | Literal["new rows", "training"]
    effect: tuple[float, float, float, float] | None = None  # as an `Effect`, if it was measured


class NewRows(msgspec.Struct, frozen=True, omit_defaults=True):
    """What was learnt from the rows that were added."""

    effects: tuple[DataEffect, ...] = ()
    target: str = ""  # its name, if it is one of the table's columns
    judged: bool = True  # false if there were too few old rows to tell what is usual
    failure: str = ""  # the model's error, if it cannot take them
    is_broken: bool = False  # whether that is its own fault, and not that of its surroundings
