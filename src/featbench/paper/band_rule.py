"""The rule that turns a cell's scores on several seeds into its band. See docs/grid.md."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from statistics import fmean, median, variance

from ..core.result import NEGLIGIBLE
from ..generators import FEATURES
from ..models.paper import PAPER_MODELS
from ..store.bands import Band, Cell

GRID_FALSE_FAILURE = 0.05  # the chance that a healthy run has any cell outside its band
POOL_WEIGHT = 4  # similar cells count as this many more seeds
UPWARD_SKEW = 1.5  # one unlucky extreme row can raise a score far more than luck can lower it
WIDE_RATIO = 4  # a band whose ends differ by more than this factor must give a reason


def derive(
    scores: Mapping[Cell, Sequence[float]], paper_scores: Mapping[Cell, float | None]
) -> dict[Cell, Band]:
    """Return each cell's band: a prediction interval for the logarithm of its next score.

    A few seeds say little about a variance, so a cell's own is raised towards that of similar
    cells. The band is then widened, if need be, to hold the paper's score.
    """
    from scipy.special import stdtrit

    logs = {cell: [math.log(max(score, NEGLIGIBLE)) for score in scores[cell]] for cell in scores}
    variances = {cell: _variance(cell, logs[cell]) for cell in logs}
    variances_by_pool = defaultdict(list)
    for cell in logs:
        variances_by_pool[_pool(cell)].append(variances[cell])
    # Bonferroni's correction, over both ends of every band in the grid.
    tail_chance = GRID_FALSE_FAILURE / (len(FEATURES) * len(PAPER_MODELS)) / 2

    bands = {}
    for cell, values in logs.items():
        seeds = len(values)
        own, similar = variances[cell], fmean(variances_by_pool[_pool(cell)])
        degrees_of_freedom = seeds - 1 + POOL_WEIGHT
        pooled = ((seeds - 1) * own + POOL_WEIGHT * similar) / degrees_of_freedom
        prediction_error = math.sqrt(max(own, pooled, NEGLIGIBLE) * (1 + 1 / seeds))
        margin = -stdtrit(degrees_of_freedom, tail_chance) * prediction_error
        bands[cell] = _band(cell, values, margin, paper_scores.get(cell))
    return bands


def _has_no_ceiling(cell: Cell) -> bool:
    """Whether the target's variance is infinite, so that the band can have only a floor."""
    feature, _ = cell
    return FEATURES[feature].tail == "unbounded"


def _pool(cell: Cell) -> tuple[str, ...]:
    """Return a key that similar cells share: those of one model whose targets have like tails.

    The cells that have no ceiling form one pool, whatever their model.
    """
    feature, model = cell
    return () if _has_no_ceiling(cell) else (model, FEATURES[feature].tail)


def _variance(cell: Cell, logs: list[float]) -> float:
    """Return the variance of the log scores. With no ceiling, only those under the median count."""
    if not _has_no_ceiling(cell):
        return variance(logs)
    return 2 * fmean(min(value - median(logs), 0) ** 2 for value in logs)


def _band(cell: Cell, logs: list[float], margin: float, paper: float | None) -> Band:
    """Put a margin around the typical log score, and give a reason if the band comes out wide."""
    centre = median(logs) if _has_no_ceiling(cell) else fmean(logs)
    expected_low = math.exp(centre - margin)
    expected_high = math.exp(centre + UPWARD_SKEW * margin)
    must_hold = [expected_low, expected_high]
    if paper:
        must_hold.append(paper)
    low, high = _rounded(min(must_hold), ROUND_FLOOR), _rounded(max(must_hold), ROUND_CEILING)
    # Scores below this were raised to it, so a floor near it would fail a model for being exact.
    exact = math.log(NEGLIGIBLE)
    if centre <= exact or (min(logs) <= exact and not _has_no_ceiling(cell)):
        return Band(0, high, paper, "the model can be exact, but for rounding")
    if _has_no_ceiling(cell):
        reason = "the target's variance is infinite, so one extreme row can make the score huge"
        return Band(low, math.inf, paper, reason)
    if high / low <= WIDE_RATIO:
        return Band(low, high, paper)
    reason = f"the score varies {math.exp(max(logs) - min(logs)):.1f}-fold over {len(logs)} seeds"
    if paper and not expected_low <= paper <= expected_high:
        reason += f", and the band must hold the paper's, {paper / math.exp(centre):.2g} times ours"
    return Band(low, high, paper, reason)


def _rounded(value: float, direction: str) -> float:
    """Round up or down to three significant digits."""
    return float(Context(prec=3, rounding=direction).plus(Decimal(repr(value))))
