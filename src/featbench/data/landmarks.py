"""Finding a table's old rows in a new version of it, from digests of some stretches of a column.

A stretch is long enough to have far more possible contents than its digest has values, so the
digest cannot be turned back into rows.
"""

import zlib

import numpy as np
from numpy.typing import NDArray

from ..core import frames
from ..core.bins import FEWEST_ROWS
from ..core.table_record import Landmarks
from ..core.types import Array, Integers

MOST_LANDMARKS = 64
BITS_IN_STRETCH = 96  # three times those of its digest
SAMPLED_ROWS = 5_000
MULTIPLIER = 0x9E3779B97F4A7C15  # odd, so that it has an inverse modulo 2**64


def entropy(values: Array) -> float:
    """Return roughly how many bits one of these values holds."""
    sample = values[:: max(1, len(values) // SAMPLED_ROWS)]
    counts = np.bincount(frames.coded(sample)[1] + 1)
    shares = counts[counts > 0] / len(sample)
    return float(-shares @ np.log2(shares))


def landmarks_of(column: str, values: Array) -> Landmarks:
    """Mark stretches of a plain column, from its first rows to its last."""
    wanted = BITS_IN_STRETCH / max(entropy(values), 1e-9)
    width = int(min(max(wanted, FEWEST_ROWS), len(values)))
    count = min(MOST_LANDMARKS, -(-len(values) // width))
    stretches = (values[start : start + width] for start in _starts(len(values), width, count))
    digests = np.concatenate([_digests(stretch, width) for stretch in stretches])
    return Landmarks(column, width, digests.astype("<u4").tobytes())


def find(landmarks: Landmarks, old_rows: int, values: Array) -> tuple[Integers, Integers]:
    """Return the old and the new row at which each stretch starts, for those that are still there.

    A stretch counts only if it stands in one place alone, and in order with most of the others.
    """
    wanted = np.frombuffer(landmarks.digests, "<u4")
    today = _digests(values, landmarks.width)
    places = np.flatnonzero(np.isin(today, wanted))
    digests, firsts, counts = np.unique(today[places], return_index=True, return_counts=True)
    place_of = dict(zip(digests[counts == 1], places[firsts[counts == 1]], strict=True))
    found = np.array([digest in place_of and (wanted == digest).sum() == 1 for digest in wanted])
    old = _starts(old_rows, landmarks.width, len(wanted))[found.astype(bool)]
    new = np.array([place_of[digest] for digest in wanted[found.astype(bool)]], int)
    in_order = _longest_rising(new)
    # One alone may be chance, and few in order mean that the table has been sorted in another way.
    if len(in_order) < min(2, len(wanted)) or 2 * len(in_order) <= len(new):
        return old[:0], new[:0]
    return old[in_order], new[in_order]


def _starts(rows: int, width: int, count: int) -> Integers:
    return np.linspace(0, rows - width, count).round().astype(int)


def _longest_rising(values: Integers) -> list[int]:
    """Return the positions of the longest subsequence that rises throughout."""
    best: list[list[int]] = []
    for position, value in enumerate(values):
        earlier = (chain for chain in best if values[chain[-1]] < value)
        best.append([*max(earlier, key=len, default=[]), position])
    return max(best, key=len, default=[])


def _digests(values: Array, width: int) -> NDArray[np.uint32]:
    """Return a digest of the stretch that starts at each row, as a rolling polynomial hash."""

    def powers(base: int) -> NDArray[np.uint64]:
        return np.asarray(np.cumprod(np.full(len(values), base, np.uint64)), np.uint64)

    if len(values) < width:
        return np.empty(0, np.uint32)
    sums = np.cumsum(np.r_[np.uint64(0), _row_digests(values) * powers(MULTIPLIER)])
    stretches = sums[width:] - sums[:-width]
    shifted_back = stretches * powers(pow(MULTIPLIER, -1, 2**64))[: len(stretches)]
    return np.asarray(shifted_back >> np.uint64(32), np.uint32)


def _row_digests(values: Array) -> NDArray[np.uint64]:
    if values.dtype.kind == "O":
        levels, codes = frames.coded(values)
        of_level = [zlib.crc32(str(level).encode(errors="replace")) for level in levels]
        bits = np.array([*of_level, 0], np.uint64)[codes]
    elif values.dtype.kind == "M":
        bits = values.astype("M8[us]").view(np.uint64)
    else:  # in single precision, as other digests are; adding zero makes -0 and 0 alike
        with np.errstate(over="ignore"):
            numbers = np.where(values == values, values, np.pi).astype(np.float32) + np.float32(0)
        bits = numbers.view(np.uint32).astype(np.uint64)
    mixed = (bits + np.uint64(1)) * np.uint64(MULTIPLIER)
    return np.asarray(mixed ^ (mixed >> np.uint64(29)))
