"""Cutting a table into stretches, so that added rows can be held to what earlier ones were like.

Rows differ from week to week by themselves. How much they usually do is read from the table's own
past, in stretches as long as the one that was added.
"""

from dataclasses import dataclass

import numpy as np

from ...core.types import Integers

FEWEST_ROWS = 5  # in a stretch, to tell anything of its columns
FEWEST_OLD_ROWS = 80  # for twice as many such stretches as are replayed
MOST_ROWS = 2_000  # of a stretch that are looked at
REPLAYED = 8  # the latest old stretches, which the model is scored on
MOST_OLD, MOST_NEW = 30, 8


@dataclass(frozen=True)
class Stretches:
    """Row numbers in today's table. The old and the new stretches are each oldest first."""

    old_rows: Integers  # all of them, oldest first
    new_rows: Integers
    length: int

    @property
    def old(self) -> list[Integers]:
        """The latest stretches, all within the later half of the old rows."""
        count = min(MOST_OLD, max(REPLAYED, len(self.old_rows) // 2 // self.length))
        return [_sampled(rows) for rows in np.split(self.old_rows[-count * self.length :], count)]

    @property
    def new(self) -> list[Integers]:
        """Weeks of rows pile up under a baseline, and a bad one must not hide among good ones."""
        count = int(np.clip(round(len(self.new_rows) / self.length), 1, MOST_NEW))
        return [_sampled(rows) for rows in np.array_split(self.new_rows, count)]

    @property
    def before_replayed(self) -> Integers:
        return self.old_rows[: -REPLAYED * self.length]


def stretches_of(old_rows: Integers, new_rows: Integers) -> Stretches:
    """Make the stretches as long as the new rows, as far as the old ones allow."""
    length = min(len(new_rows), len(old_rows) // (2 * REPLAYED))
    return Stretches(old_rows, new_rows, max(1, length))


def _sampled(rows: Integers) -> Integers:
    return rows[np.sort(np.random.RandomState(0).permutation(len(rows))[:MOST_ROWS])]
