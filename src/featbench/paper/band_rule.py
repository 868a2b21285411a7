"""From scores on several seeds to bands. docs/grid.md states the rule in words."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from statistics import fmean, median, variance

from ..core.result import NEGLIGIBLE
from ..generators import FEATURES
from ..models.paper import PAPER_MODELS
from ..store.bands import Band, Cell

GRID_FALSE_FAILURE = 0.05
POOL_WEIGHT = 4  # similar cells count as this many more seeds
UPWARD_SKEW = 1.5  # one unlucky extreme row can raise a score far more than luck can lower it
WIDE = 4


def derive(
    scores: Mapping[Cell, Sequence[float]], papers: Mapping[Cell, float | None]
) -> dict[Cell, Band]:
    from scipy.special import stdtrit

    logs = {cell: [math.log(max(s, NEGLIGIBLE)) for s in scores[cell]] for cell in scores}
    variances = {cell: _variance(cell, logs[cell]) for cell in logs}
    pools = defaultdict(list)
    for cell in logs:
        pools[_pool(cell)].append(variances[cell])
    tail = GRID_FALSE_FAILURE / (len(FEATURES) * len(PAPER_MODELS)) / 2

    bands = {}
    for cell, values in logs.items():
        own, freedom = variances[cell], len(values) - 1 + POOL_WEIGHT
        pooled = ((len(values) - 1) * own + POOL_WEIGHT * fmean(pools[_pool(cell)])) / freedom
        spread = math.sqrt(max(own, pooled, NEGLIGIBLE) * (1 + 1 / len(values)))
        bands[cell] = _band(cell, values, -stdtrit(freedom, tail) * spread, papers.get(cell))
    return bands


def _one_sided(cell: Cell) -> bool:
    return FEATURES[cell[0]].tail == "unbounded"


def _pool(cell: Cell) -> tuple[str, ...]:
    return () if _one_sided(cell) else (cell[1], FEATURES[cell[0]].tail)


def _variance(cell: Cell, logs: list[float]) -> float:
    """For a band with only a floor, only the scores under the median count."""
    if not _one_sided(cell):
        return variance(logs)
    return 2 * fmean(min(value - median(logs), 0) ** 2 for value in logs)


def _band(cell: Cell, logs: list[float], margin: float, paper: float | None) -> Band:
    centre = median(logs) if _one_sided(cell) else fmean(logs)
    expected = math.exp(centre - margin), math.exp(centre + UPWARD_SKEW * margin)
    ends = [*expected, *filter(None, [paper])]
    low, high = _rounded(min(ends), ROUND_FLOOR), _rounded(max(ends), ROUND_CEILING)
    if _one_sided(cell):
        reason = "the target's variance is infinite, so one extreme row can make the score huge"
        return Band(low, math.inf, paper, reason)
    if high / low <= WIDE:
        return Band(low, high, paper)
    reason = f"the score varies {math.exp(max(logs) - min(logs)):.1f}-fold over {len(logs)} seeds"
    if paper and not expected[0] <= paper <= expected[1]:
        reason += f", and the band must hold the paper's, {paper / math.exp(centre):.2g} times ours"
    return Band(low, high, paper, reason)


def _rounded(value: float, direction: str) -> float:
    return float(Context(prec=3, rounding=direction).plus(Decimal(repr(value))))
