"""Which rows got worse. docs/gate-method.md explains the test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.result import Bins, Result
from ..stats.paired import against_streams, estimate
from .bins import FEWEST_ROWS, decoded

FAILING_RISE, FAILING_SHARE = 0.10, 0.03
LEAST_EXCESS = 0.02  # over the whole table's rise
ERROR_RATE = 0.02
FOLDS_AGREE = 0.1
INNER_WIDTHS = (1, 2, 4, 8)
MOST_LISTED = 3


@dataclass(frozen=True)
class Slice:
    rows: str  # such as "latitude ≥ 39"
    share: float
    change: float
    fails: bool

    def __str__(self) -> str:
        return f"{self.rows} ({self.share:.1%} of rows): {self.change:+.0%}"


def _candidates(bins: Bins) -> Iterator[tuple[str, int, int]]:
    """Each slice's name, its first bin, and the bin after its last."""
    name, cuts, last = bins.column, bins.cuts, len(bins.counts) - 1
    for place, level in enumerate(bins.levels):
        yield f"{name} = {level}", place, place + 1
    yield f"{name} is {'rare' if bins.levels else 'missing'}", last, last + 1
    for place, cut in enumerate(cuts):
        yield f"{name} < {cut}", 0, place + 1
        yield f"{name} ≥ {cut}", place + 1, last
        for width in INNER_WIDTHS:
            if place + width < len(cuts) and place % max(1, width // 2) == 0:
                yield f"{cut} ≤ {name} < {cuts[place + width]}", place + 1, place + 1 + width


class Slices:
    """The loss of every slice of one case, by stream and fold."""

    def __init__(self, before: Sequence[Result], *after: Sequence[Result]) -> None:
        sides, bins = (before, *after), after[0][0].bins
        self.names: list[tuple[str, str]] = []
        shares, sums, total = [], [], None
        for key in bins:
            size, rows = 2 * len(bins[key].counts), np.cumsum([0, *bins[key].counts])
            if all(len(result.slices.get(key, "")) == size for side in sides for result in side):
                losses = np.array(
                    [[decoded(result.slices[key]) for result in side] for side in sides]
                )
                total = losses.sum(axis=2)
                for name, start, end in _candidates(bins[key]):
                    if FEWEST_ROWS <= rows[end] - rows[start] < rows[-1]:
                        self.names.append((key, name))
                        shares.append((rows[end] - rows[start]) / rows[-1])
                        sums.append(losses[:, :, start:end].sum(axis=2))
        if total is not None and self.names:
            self.shares, self._root = np.array(shares), 0.5 if before[0].nrmsd is not None else 1
            self._test(np.stack(sums, axis=2), total)

    def _rise(self, losses: Any) -> Any:
        """Of the RMSE or the log loss."""
        ratio = losses[1:].mean(axis=0).sum(axis=0) / np.maximum(losses[0].sum(axis=0), 1e-300)
        return ratio**self._root - 1

    def _test(self, losses: Any, total: Any) -> None:
        old, new, present = losses[0], losses[1:], losses.any(axis=0)
        self.rises, overall = self._rise(losses), max(0, self._rise(total))
        self.excess = self.rises - overall
        self.stands_out = self.excess >= max(LEAST_EXCESS, overall / 2)
        folds = estimate(new.mean(axis=0) - old, counted=present)
        # In time order, a slice may lie within a fold or two, which cannot then agree or differ.
        self.folds_agree = (folds.p() < FOLDS_AGREE) | (folds.freedom < 2)
        self.p = np.where(folds.freedom < 2, 1, folds.p())
        self._streams = None
        if len(new) > 1:
            streams = against_streams(old, new, present)
            self._streams = np.where(self.folds_agree & (streams.error > 0), streams.p(), 1)

    def _reliable(self, tried: int) -> Any:
        by_streams = False if self._streams is None else self._streams < 0.9 * ERROR_RATE / tried
        return self.stands_out & ((self.p < 0.1 * ERROR_RATE / tried) | by_streams)

    def is_open(self, tried: int) -> bool:
        """Whether more streams might show a slice to be worse."""
        if not self.names or self._reliable(tried).any():
            return False
        promising = self.folds_agree if self._streams is None else self._streams < 0.005
        return bool((self.stands_out & promising).any())

    def found(self, tried: int, tolerance: float) -> list[Slice]:
        """The clearest of each column, where `tried` counts the slices of all cases."""
        if not self.names:
            return []
        fails = (self.rises >= max(FAILING_RISE, tolerance)) & (self.shares >= FAILING_SHARE)
        clarity = self.excess * np.sqrt(self.shares)
        best: dict[str, Slice] = {}
        for at in sorted(
            np.flatnonzero(self._reliable(tried)), key=lambda i: (fails[i], clarity[i])
        )[::-1]:
            key, name = self.names[at]
            best.setdefault(
                key, Slice(name, float(self.shares[at]), float(self.rises[at]), bool(fails[at]))
            )
        return list(best.values())[:MOST_LISTED]
