"""How a column groups a table's rows, and the slices that those groups make."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Annotated, NamedTuple

import msgspec

FEWEST_ROWS = 30  # no slice is smaller, and nothing that fewer rows share is ever named


class BinRange(NamedTuple):
    """A slice of a table: the rows in the bins from `start` to before `stop`."""

    start: int
    stop: int

    def key(self, bins_digest: str) -> str:
        """Return what identifies these very rows in a results file."""
        return f"{bins_digest}:{self.start}-{self.stop}"


class Bins(msgspec.Struct, frozen=True, omit_defaults=True):
    """One column's bins. The last holds the rows that the others cannot: gaps and rare levels."""

    column: str
    counts: tuple[Annotated[int, msgspec.Meta(ge=0, lt=2**53)], ...]
    cuts: tuple[str, ...] = ()  # between neighbouring bins of numbers or dates
    levels: tuple[str, ...] = ()
    is_time: bool = False  # whether the table is split in this column's order

    def __post_init__(self) -> None:
        if len(self.counts) != (len(self.levels) or len(self.cuts) + 1) + 1 or not any(self.counts):
            raise ValueError(f"the bins of {self.column} do not go with their counts")

    def without_values(self) -> "Bins":
        """Name the cuts by percentile and the levels by number, so that no value is stored."""
        below = list(accumulate(self.counts))[: len(self.cuts)]
        cuts = tuple(f"p{100 * rows / sum(self.counts):.0f}" for rows in below)
        levels = tuple(f"#{number + 1}" for number in range(len(self.levels)))
        return msgspec.structs.replace(self, cuts=cuts, levels=levels)

    def slices(self) -> list[BinRange]:
        """List the slices worth trying. Those to keep if there is room for only a few are first."""
        return [
            rows
            for rows in dict.fromkeys(self._ranges())
            if FEWEST_ROWS <= sum(self.counts[rows.start : rows.stop]) < sum(self.counts)
        ]

    def _ranges(self) -> Iterator[BinRange]:
        count = len(self.counts) - 1
        yield BinRange(count, count + 1)
        if self.levels:
            commonest = sorted(range(count), key=lambda level: -self.counts[level])
            yield from (BinRange(level, level + 1) for level in commonest)
            return
        # Faults gather at the ends of a range, so the tails are tried in more sizes than the rest.
        for parts in (8, 2, 16, 4, 32, 11):
            width = -(-count // parts)
            yield from (BinRange(count - width, count), BinRange(0, width))
        for parts in (4, 8):
            width = -(-count // parts)
            yield from (BinRange(at, min(at + width, count)) for at in range(0, count, width))

    def describe(self, rows: BinRange) -> str:
        """Put a slice in words, such as "latitude ≥ 39"."""
        last = len(self.counts) - 1
        if rows.start == last:
            return f"{self.column} is {'rare' if self.levels else 'missing'}"
        if self.levels:
            return f"{self.column} = {self.levels[rows.start]}"
        if rows.start == 0 and rows.stop == last:
            return f"{self.column} is not missing"
        if rows.start == 0:
            return f"{self.column} < {self.cuts[rows.stop - 1]}"
        if rows.stop < last:
            return f"{self.cuts[rows.start - 1]} ≤ {self.column} < {self.cuts[rows.stop - 1]}"
        tail = f"{self.column} ≥ {self.cuts[rows.start - 1]}"
        return f"the latest rows, {tail}" if self.is_time else tail
