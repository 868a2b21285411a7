"""Grouping a table's rows by each column, using only levels and cut points that many rows share."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from ..core import frames
from ..core.result import Bins, Result
from ..data.tables import Folded

MOST_BINS, MOST_LEVELS, MOST_COLUMNS = 32, 60, 200
MOST_CELLS = 400_000_000
FEWEST_ROWS = 30
SAMPLED_ROWS = 50_000
DAY = 86_400_000_000
LOWEST_LOG, STEPS_PER_LOG = -30, 1_000  # a stored sum is 16 bits, exact to 0.05%


@dataclass(frozen=True)
class Binned:
    """By a digest of its codes, so that two runs share a key only if they group the rows alike."""

    bins: dict[str, Bins]
    codes: dict[str, Any]

    def summed(self, result: Result) -> Result:
        """With its rows' losses added up by bin, and then let go."""
        if result.errors is None or result.tested is None:
            return result
        losses = result.errors**2 if result.nrmsd is not None else result.errors
        slices = {
            key: _encoded(np.bincount(codes[result.tested], losses, len(self.bins[key].counts)))
            for key, codes in self.codes.items()
        }
        return result.but(slices=slices, bins=self.bins, errors=None, tested=None)


def _encoded(sums: Any) -> bytes:
    steps = (np.log(np.maximum(sums, 1e-300)) - LOWEST_LOG) * STEPS_PER_LOG
    return bytes(np.clip(np.round(steps), 0, 2**16 - 1).astype("<u2").tobytes())


def decoded(stored: bytes) -> Any:
    steps = np.frombuffer(stored, "<u2")
    return np.where(steps > 0, np.exp(steps / STEPS_PER_LOG + LOWEST_LOG), 0)


def binned(source: Folded, by_class: bool) -> Binned:
    """Runs in a worker, which already holds the table."""
    rows, found = source.rows(), Binned({}, {})
    most = min(MOST_COLUMNS, MOST_CELLS // len(rows.y))
    for name, values in _columns(rows, most, by_class):
        scored = values[rows.first_test_row :]
        codes, names = (
            _levels(values, scored) if values.dtype.kind == "O" else _ranges(values, scored)
        )
        size = (len(names.get("levels", ())) or len(names.get("cuts", ())) + 1) + 1
        counts = np.bincount(codes[rows.first_test_row :], minlength=size)
        if np.count_nonzero(counts) > 1 and any(names.values()):
            key = frames.digest(codes.tobytes())[:8]
            found.bins.setdefault(key, Bins(name, tuple(counts.tolist()), **names))
            found.codes.setdefault(key, codes)
    return found


def _columns(rows: Any, most: int, by_class: bool) -> Iterator[tuple[str, Any]]:
    if by_class and rows.classes is not None:
        names = np.array(
            [f"{c:g}" if isinstance(c, float) else str(c) for c in rows.classes], object
        )
        yield "class", names[frames.coded(rows.y)[1]]
    for name, label in sorted(frames.labels(rows.X).items(), key=lambda item: item[0])[:most]:
        yield name, frames.plain(rows.X[label])


def _levels(values: Any, scored: Any) -> tuple[Any, dict[str, Any]]:
    levels, codes = frames.coded(values)
    counts = np.bincount(codes[len(values) - len(scored) :] + 1, minlength=len(levels) + 1)
    common = np.sort(np.argsort(-counts, kind="stable")[:MOST_LEVELS])
    common = common[counts[common] >= max(FEWEST_ROWS, len(scored) // 200)]
    places = np.full(len(counts), len(common), np.uint8)
    places[common] = np.arange(len(common))
    return places[codes + 1], {"levels": tuple(["(missing)", *levels][at] for at in common)}


def _ranges(values: Any, scored: Any) -> tuple[Any, dict[str, Any]]:
    dated = values.dtype.kind == "M"
    if dated:
        values, scored = map(frames.as_floats, (values, scored))
    sample = scored[:: max(1, len(scored) // SAMPLED_ROWS)]
    sample = np.sort(sample[np.isfinite(sample)])
    count = min(MOST_BINS, len(sample) // FEWEST_ROWS)
    # Each cut is the roundest number within half a bin of its quantile.
    edges = sample[((np.arange(count) + 0.5) * len(sample) / max(count, 1)).astype(int)]
    cuts = [_roundest(low, high) for low, high in pairwise(edges.tolist()) if low < high]
    codes = np.searchsorted(cuts, values, side="right").astype(np.uint8)
    codes[np.isnan(values)] = len(cuts) + 1
    shown = (_date(cut) if dated else f"{cut:.12g}" for cut in cuts)
    return codes, {"cuts": tuple(shown)}


def _roundest(low: float, high: float) -> float:
    """The number with the fewest digits that is above `low` and at most `high`."""
    first = -math.ceil(math.log10(max(abs(low), abs(high)))) - 1
    for digits in range(first, first + 17):
        for near in (round(high, digits), round(high - 10.0**-digits / 2, digits)):
            if low < near <= high:
                return near + 0.0
    return high


def _date(days: float) -> str:
    return str(np.datetime64(round(days * DAY), "us").astype("M8[m]")).removesuffix("T00:00")
