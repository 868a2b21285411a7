"""Measuring what added rows cost a model, in all and through each column that drifted.

The model as it would be today is scored on the added rows. A model of the earlier rows is scored on
the latest old stretches, which shows what is usual. If the loss has risen, that model is fitted
again with the added rows, which shows what training on them does.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...comparison.decide import ERROR_RATE
from ...comparison.effect import Effect, effect_between, effect_beyond, effect_over_seeds
from ...comparison.scores import scores_of_rows
from ...core.losses import default_loss, loss_of_a_constant
from ...core.predictions import Predictions
from ...core.table_record import DataEffect
from ...core.types import Floats, Integers
from .drift import FALSE_SCRAMBLES, SCRAMBLED, Drift
from .stretches import REPLAYED
from .trials import EARLIER, TODAY, WITH_ADDED, Trial

LEAST_LOSS = 1e-4  # added before a logarithm, since a stretch may be predicted perfectly


class Contrast(NamedTuple):
    """Where one trial has the predictions for the same rows without a fault, and with it."""

    trial: str
    without: Integers
    with_it: Integers

    def effect(self, predictions: Mapping[str, Predictions]) -> Effect | None:
        if self.trial not in predictions:
            return None
        before, after = map(predictions[self.trial].take, (self.without, self.with_it))
        loss = default_loss(after)
        return effect_between(scores_of_rows(loss, before), scores_of_rows(loss, after))

    def rises(self, predictions: Mapping[str, Predictions], stretches: int) -> Floats:
        """Return the rise in the logarithm of the loss, for each of so many stretches of rows."""
        take = predictions[self.trial].take
        before, after = (map(take, np.array_split(at, stretches)) for at in self[1:])
        return _log_losses(after) - _log_losses(before)


class Suspect(NamedTuple):
    """A column that drifted, and how its harm is measured."""

    drift: Drift
    harm: Contrast | None = None
    worth: Contrast | None = None  # of a column that looks scrambled, in the added rows

    def is_borne_out(self, predictions: Mapping[str, Predictions], among: int) -> bool:
        """Correlations also change with the seasons, but a scrambled column is of no more use.

        One that its correlations made only a suspect must be surely of less use than usual. One
        that they made sure is cleared only if it is surely of use.
        """
        if not (self.harm and self.worth and {TODAY, EARLIER} <= predictions.keys()):
            return not self.drift.p_value
        usual, (now,) = self.harm.rises(predictions, REPLAYED), self.worth.rises(predictions, 1)
        is_useless = bool(now < SCRAMBLED * np.nanmean(usual))
        if self.drift.p_value:
            return is_useless and effect_beyond(usual, now).p_value * among < FALSE_SCRAMBLES
        worth = self.worth.effect(predictions)
        return is_useless or not worth or worth.low <= 0


@dataclass
class Experiment:
    """The fits that judge one table's added rows, and where to find each answer in them."""

    trials: dict[str, Trial]
    new: list[Integers]  # the positions of each stretch in the trial for today
    old: list[Integers]  # likewise in the other trials
    old_rows_are_unseen: bool
    has_enough_rows: bool  # old ones, to tell what is usual
    suspects: list[Suspect] = field(default_factory=list)

    def _stretches(self, predictions: Mapping[str, Predictions], trial: str) -> list[Predictions]:
        positions = self.new if trial == TODAY else self.old
        return [predictions[trial].take(at) for at in positions] if trial in predictions else []

    def has_risen(self, predictions: Mapping[str, Predictions]) -> bool:
        """Tell whether the loss on any new stretch is surely above the usual, for any reason."""
        usual, new = (_log_losses(self._stretches(predictions, name)) for name in (EARLIER, TODAY))
        rises = (effect_beyond(usual, loss) for loss in new)
        return any(rise.change > 0 and rise.p_value < ERROR_RATE for rise in rises)

    def effects(self, predictions: Mapping[str, Predictions]) -> Iterator[DataEffect]:
        """Yield every effect that these trials' predictions can tell."""
        if old := self._stretches(predictions, EARLIER):
            for new in self._stretches(predictions, TODAY):
                effect = _beyond_the_usual(old, new, self.old_rows_are_unseen)
                yield DataEffect(None, "new rows", _if_bounded(effect))
        if old and (retrained := self._stretches(predictions, WITH_ADDED)):
            rises = _log_losses(retrained) - _log_losses(old)
            effect = effect_over_seeds(rises[np.isfinite(rises)])
            yield DataEffect(None, "training", _if_bounded(effect))
        among = sum(bool(suspect.drift.p_value) for suspect in self.suspects)
        borne_out = [s for s in self.suspects if s.is_borne_out(predictions, among)]
        harms = [(s.drift, s.harm and s.harm.effect(predictions)) for s in borne_out]
        worst = max((harm.change for _, harm in harms if harm), default=0)
        for drift, harm in harms:
            # A worse fault in another column makes a sound one less useful too.
            if not drift.p_value or (harm and harm.change == worst):
                yield DataEffect(drift.column, drift.fault, harm and _if_bounded(harm))


def _if_bounded(effect: Effect) -> tuple[float, float, float, float] | None:
    """An endless interval measures nothing, and JSON could not hold it."""
    return effect[:] if np.isfinite(effect).all() else None


def _log_losses(stretches: Iterable[Predictions], of_a_constant: bool = False) -> Floats:
    """Return the logarithm of each stretch's loss, or NaN if none of its rows has any weight."""

    def loss(part: Predictions) -> float:
        if part.weights is not None and not part.weights.any():
            return np.nan
        return (
            loss_of_a_constant(default_loss(part), part)
            if of_a_constant
            else default_loss(part)(part)
        )

    return np.asarray(np.log([loss(part) + LEAST_LOSS for part in stretches]))


def _beyond_the_usual(old: list[Predictions], new: Predictions, old_are_unseen: bool) -> Effect:
    """Return how much higher the loss on a new stretch is than on the old ones.

    In a hard week any model does worse. So the rise is sure only if the model also does unusually
    badly beside the best constant for that stretch. If it may have been trained on the old
    stretches, then its loss there proves nothing, and it has to do worse than that constant.
    """
    losses, constants = (_log_losses([*old, new], of_a_constant) for of_a_constant in (False, True))
    floor = np.nanmean(constants[:-1]) + np.log(0.1)  # a stretch may have only one value
    relative = np.logaddexp(losses, floor) - np.logaddexp(constants, floor)
    if not old_are_unseen:
        relative[:-1] -= min(np.nanmean(relative[:-1]), 0)
    rise, beside = (effect_beyond(logs[:-1], logs[-1], True) for logs in (losses, relative))
    return rise._replace(p_value=max(rise.p_value, beside.p_value if beside.change > 0 else 0.5))
