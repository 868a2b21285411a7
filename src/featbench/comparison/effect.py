"""From the scores of two models to the change between them, with its interval.

A measured change varies with two things: which rows were tested, and how the fits happened to turn
out. Each is estimated as a variance, and the interval comes from their sum.
"""

import math
from typing import NamedTuple

import numpy as np

from ..core.result import Scores
from ..core.types import Floats

CONFIDENCE = 0.95
FIELLER_STEPS = 4  # each takes an end most of the way to where it settles
LARGEST_LOG = 700  # its exponential is still a float


class Effect(NamedTuple):
    """A relative change in loss, with its 95% interval.

    Attributes
    ----------
    change : float
        The harm: 0.05 is 5% worse and -0.1 is 10% better, whichever way the metric runs.
    low, high : float
        The ends of the interval.
    p_value : float
        The chance that luck alone would give a change this far in this direction.
    """

    change: float
    low: float
    high: float
    p_value: float


class Variance(NamedTuple):
    """How much one source of luck adds to the variance of a change, and how well that is known."""

    value: float
    degrees_of_freedom: float


NO_CHANGE = Effect(0.0, 0.0, 0.0, 0.5)
NO_VARIANCE = Variance(0.0, math.inf)


def effect_between(before: Scores, after: Scores, scale: float = 0, null: float = 0) -> Effect:
    """Return the harm from one model to another, as a share of `scale` or else of the old score.

    The p-value is for a harm that differs from `null`.
    """
    old, new = paired_values(before, after)
    scale = scale or abs(old) or abs(new) or 1
    harm = (old - new if after.maximise else new - old) / scale
    effect = _with_interval(harm, _variances(before, after, scale), null)
    if scale == abs(old) and math.isfinite(effect.high):
        # The old score is uncertain too. So, as in Fieller's interval for a ratio, each end gets
        # the margin that the new score has against the old one moved by that much.
        rises_with_harm = -1 if after.maximise == (old > 0) else 1
        for _ in range(FIELLER_STEPS):
            low, high = (
                _with_interval(harm, _variances(before, after, scale, 1 + rises_with_harm * end))
                for end in (effect.low, effect.high)
            )
            effect = effect._replace(low=low.low, high=high.high)
    if harm > 0 and not null:
        effect = _held_to_old_noise(effect, _variances(before, before, scale, factor=0))
    if not after.maximise and min(old, new) >= 0:  # such a loss can fall no further than to zero
        return effect._replace(low=max(effect.low, -old / scale))
    return effect


def _held_to_old_noise(effect: Effect, of_old_score: list[Variance]) -> Effect:
    """Keep a model from hiding its harm behind its own wildness.

    Huge errors on a few rows make the harm's variance huge too. But two models that were equally
    good could differ by no more than twice the error of the old score, so beyond that it is sure.
    """
    bound = [source._replace(value=4 * source.value) for source in of_old_score]
    capped = _with_interval(effect.change, bound)
    if any(source.value for source in bound) and capped.p_value < effect.p_value:
        return effect._replace(low=max(effect.low, min(capped.low, 0)), p_value=capped.p_value)
    return effect


def paired_values(before: Scores, after: Scores) -> tuple[float, float]:
    """Return both scores, on the units that both sides have: blocks of rows, or else fits."""
    if _have_blocks(before, after) or not _have_fits(before, after):
        return before.value, after.value
    return float(np.mean(before.by_fit)), float(np.mean(after.by_fit))


def shown_values(before: Scores, after: Scores) -> tuple[float, float]:
    """Return both scores as `paired_values` does, but without any further fits."""
    was, now = paired_values(before, after)
    return was, after.first_stream if len(after.by_fit) > 1 else now


def effect_over_seeds(harms: Floats, logarithmic: bool = True) -> Effect:
    """Return the mean harm over independent data sets, such as a log ratio of errors on each.

    `harms` is by seed or, if the new model was fitted several times, by random stream and seed.
    """
    harms = np.atleast_2d(harms)
    fits, in_all = _variance_from_refits(harms), _variance_of_mean(harms.mean(axis=0))
    # Seeds also differ because their fits do, and that luck has been counted already.
    data = in_all._replace(value=max(0, in_all.value - fits.value))
    effect = _with_interval(float(harms.mean()), [fits, data])
    return _from_logarithms(effect) if logarithmic else effect


def effect_of_one_seed(harm: float, luck: Variance, logarithmic: bool = True) -> Effect:
    """Return one seed's harm, whose luck must be known from elsewhere."""
    effect = _with_interval(harm, [luck])
    return _from_logarithms(effect) if logarithmic else effect


def effect_beyond(usual: Floats, value: float, logarithmic: bool = False) -> Effect:
    """Return how far one more value lies from the usual ones, with a prediction interval."""
    known = usual[np.isfinite(usual)]
    if len(known) < 2 or not math.isfinite(value):
        return NO_CHANGE
    luck = Variance(float(known.var(ddof=1)) * (1 + 1 / len(known)), len(known) - 1)
    return effect_of_one_seed(float(value - known.mean()), luck, logarithmic)


def _have_blocks(before: Scores, after: Scores) -> bool:
    return len(before.packed_shifts) == len(after.packed_shifts) > 0


def _have_fits(before: Scores, after: Scores) -> bool:
    return bool(before.by_fit and after.by_fit) and len(before.by_fit[0]) == len(after.by_fit[0])


def _variances(before: Scores, after: Scores, scale: float, factor: float = 1) -> list[Variance]:
    """Return the variance from rows and from fits of the new score less `factor` times the old."""
    # By random stream, and then by fit.
    changes = np.empty((0, 0))
    if _have_fits(before, after):
        changes = (np.array(after.by_fit) - factor * np.mean(before.by_fit, axis=0)) / scale
    if _have_blocks(before, after):
        rows = _jackknife((after.shifts - factor * before.shifts) / scale)
    elif not changes.size:  # the new side's own luck must then stand for that of the pair
        rows = _jackknife(after.shifts / scale)
    elif after.folds >= 2:  # the folds of one pass are blocks too, and further passes add no rows
        rows = Variance(float(changes.mean(axis=0).var(ddof=1)) / after.folds, after.folds - 1)
    else:
        rows = NO_VARIANCE
    return [rows, _variance_from_fits(changes, after.folds, rows)]


def _jackknife(shifts: Floats) -> Variance:
    """Estimate how far other test rows would move the change, from leaving out each block."""
    shifts = shifts[np.isfinite(shifts)]
    if len(shifts) < 2:
        return Variance(math.inf, 1)
    return Variance(float((len(shifts) - 1) * shifts.var()), len(shifts) - 1)


def _variance_from_fits(changes: Floats, folds: float, rows: Variance) -> Variance:
    """Estimate how far other fits would move the change, from how far these fits differ."""
    if (fits := changes.shape[1]) <= 1:
        return _variance_from_refits(changes)
    spread = _variance_of_mean(changes.mean(axis=0))
    # Folds also differ because their test rows do, and that luck has been counted already.
    counted = rows.value * folds / fits if folds > 1 else 0
    return spread._replace(value=max(0, spread.value - counted))


def _variance_from_refits(changes: Floats) -> Variance:
    """Estimate how far fits vary, from refits of the new model with other random draws.

    The old model was fitted only once. Its fits are assumed to vary as much as the new model's.
    """
    streams, fits = changes.shape
    if streams < 2:
        return NO_VARIANCE
    of_one_fit = float(changes.var(axis=0, ddof=1).mean())
    return Variance(of_one_fit * (1 + 1 / streams) / fits, fits * (streams - 1))


def _variance_of_mean(values: Floats) -> Variance:
    if len(values) < 2:
        return Variance(math.inf, 1)
    return Variance(float(np.var(values, ddof=1)) / len(values), len(values) - 1)


def _with_interval(harm: float, sources: list[Variance], null: float = 0) -> Effect:
    """Add the variances, and use Student's t with Satterthwaite's degrees of freedom."""
    from scipy.special import stdtr, stdtrit

    variance = sum(source.value for source in sources)
    if not math.isfinite(variance):
        return Effect(harm, -math.inf, math.inf, 0.5)
    if not variance:
        return Effect(harm, harm, harm, 0.5 if harm == null else 0.0)
    freedom = 1 / sum((part / variance) ** 2 / degrees for part, degrees in sources)
    error = math.sqrt(variance)
    margin = float(stdtrit(freedom, (1 + CONFIDENCE) / 2)) * error
    p_value = float(stdtr(freedom, -abs(harm - null) / error))
    return Effect(harm, harm - margin, harm + margin, p_value)


def _from_logarithms(effect: Effect) -> Effect:
    change, low, high = (math.expm1(min(value, LARGEST_LOG)) for value in effect[:3])
    return Effect(change, low, high, effect.p_value)
