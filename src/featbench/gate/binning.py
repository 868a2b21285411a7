"""Grouping a table's rows by each column, using only levels and cut points that many rows share."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from ..core import frames
from ..core.bins import FEWEST_ROWS, Bins
from ..core.dates import timeline
from ..core.types import Array, Floats, Integers
from ..data.rows import Rows

MOST_BINS, MOST_LEVELS, MOST_COLUMNS = 32, 60, 200
RAREST_LEVEL = 1 / 200  # of the rows
MOST_CELLS = 400_000_000  # each takes a byte
SAMPLED_ROWS = 50_000  # enough to place the cut points
MICROSECONDS_A_DAY = 86_400_000_000


@dataclass(frozen=True)
class BinnedTable:
    """Each column's bins, and each row's bin.

    Both are kept by a digest of the rows' bins, so that two runs share a key only if they group
    the rows alike.
    """

    bins: dict[str, Bins] = field(default_factory=dict)
    codes: dict[str, Integers] = field(default_factory=dict)


def binned(rows: Rows, in_time_order: bool) -> BinnedTable:
    """Bin every column, and time itself if the table is split in time order."""
    table, first = BinnedTable(), rows.rule.first_test_row
    for position, (name, values) in enumerate(_columns(rows, in_time_order)):
        levels: tuple[str, ...] = ()
        cuts: tuple[str, ...] = ()
        if values.dtype.kind == "O":
            codes, levels = _by_level(values, first)
        else:
            codes, cuts = _by_range(values, first)
        counts = np.bincount(codes[first:], minlength=(len(levels) or len(cuts) + 1) + 1)
        digest = frames.digest(codes.tobytes())[:8]
        if np.count_nonzero(counts) > 1 and (levels or cuts) and digest not in table.bins:
            is_time = in_time_order and position == 0
            table.bins[digest] = Bins(name, tuple(counts.tolist()), cuts, levels, is_time)
            table.codes[digest] = codes
    return table


def _columns(rows: Rows, in_time_order: bool) -> Iterator[tuple[str, Array]]:
    """Yield each column's name and values. Time comes first, if the rows are in its order."""
    if in_time_order and rows.rule.times is not None:
        yield rows.rule.column, timeline(rows.rule.times, rows.rule.column)
    elif in_time_order:
        yield "row", np.arange(len(rows.y), dtype=float)
    for name in sorted(frames.labels(rows.X))[: min(MOST_COLUMNS, MOST_CELLS // len(rows.y))]:
        yield name, frames.column(rows.X, name)


def _by_level(values: Array, first: int) -> tuple[Integers, tuple[str, ...]]:
    """Give each common level a bin. Only the rows from `first` on are scored, and so counted."""
    levels, codes = frames.coded(values)
    names, codes = ["(missing)", *map(str, levels)], codes + 1
    counts = np.bincount(codes[first:], minlength=len(names))
    common = np.sort(np.argsort(-counts, kind="stable")[:MOST_LEVELS])
    common = common[counts[common] >= max(FEWEST_ROWS, int(counts.sum() * RAREST_LEVEL))]
    bin_of_level = np.full(len(names), len(common), np.uint8)
    bin_of_level[common] = np.arange(len(common))
    return bin_of_level[codes], tuple(names[level] for level in common)


def _by_range(values: Array, first: int) -> tuple[Integers, tuple[str, ...]]:
    """Cut numbers or dates into bins of about equal size, at round values."""
    numbers: Floats = frames.as_floats(values)
    sample = numbers[first :: max(1, (len(numbers) - first) // SAMPLED_ROWS)]
    sample = np.sort(sample[np.isfinite(sample)])
    count = min(MOST_BINS, len(sample) // FEWEST_ROWS)
    # Each cut is the roundest number between the middles of two neighbouring bins.
    middles = sample[((np.arange(count) + 0.5) * len(sample) / max(count, 1)).astype(int)]
    cuts = [_roundest(low, high) for low, high in pairwise(middles.tolist()) if low < high]
    codes = np.searchsorted(cuts, numbers, side="right").astype(np.uint8)
    codes[np.isnan(numbers)] = len(cuts) + 1
    return codes, tuple(_date(cut) if values.dtype.kind == "M" else f"{cut:.12g}" for cut in cuts)


def _roundest(low: float, high: float) -> float:
    """Return the number with the fewest digits that is above `low` and at most `high`."""
    first = -math.ceil(math.log10(max(abs(low), abs(high)))) - 1
    for digits in range(first, first + 17):
        for near in (round(high, digits), round(high - 10.0**-digits / 2, digits)):
            if low < near <= high:
                return near + 0.0  # never -0
    return high


def _date(days: float) -> str:
    moment = np.datetime64(round(days * MICROSECONDS_A_DAY), "us")
    return str(moment.astype("M8[m]")).removesuffix("T00:00")
