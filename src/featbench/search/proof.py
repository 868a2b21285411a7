"""Whether the search gains, measured on rows that took no part in it.

The whole search is run again in each fold, so that every row can be held out. That stops early if
enough rows have been seen to settle the matter.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ..comparison.decide import Limit, Verdict, decide
from ..comparison.effect import Effect
from ..comparison.scores import BLOCKS
from ..core.result import Result
from .formulas.terms import Term
from .trial import Trial

FALSE_CLAIMS = 0.025  # the accepted chance of keeping features that gain nothing, after all folds
EARLY_FALSE_CLAIMS = 0.01  # the same for each chance to stop early
LEAST_GAIN = 0.005  # a smaller one does not repay a new column
HOPE = 0.03  # the proof goes on while a gain this large is still possible
FAINT = 0.3  # a gain with this p-value on half of the rows is hardly ever proven on all of them
ENOUGH_ROWS = 1_000  # held out, before a gain may end the proof
SEEDS = 3  # pairs of fits, for a model whose luck is large


class Attempt(NamedTuple):
    """What the search chose on one fold's training rows, and how that did on its test rows."""

    trial: Trial
    terms: Sequence[Term]
    result: Result


@dataclass
class Proof:
    """The folds that have been searched so far."""

    in_time_order: bool
    attempts: list[Attempt] = field(default_factory=list)

    @property
    def n_rows(self) -> int:
        return sum(attempt.trial.n_held_out_rows for attempt in self.attempts)

    def effect(self, seeds: int = 1) -> Effect:
        """Return the change in loss over all the folds, from so many pairs of fits on each.

        Its interval covers the choice of rows, and the luck of each fit where that may be large.
        """
        before, after = [], []
        for stream in range(seeds):
            for trial, terms, result in self.attempts:
                before.append(trial.result([], stream))
                after.append(trial.result(terms, stream) if stream else result)
        trial = self.attempts[0].trial
        if seeds > 1:
            return trial.effect(before, after, seeds)
        on_rows = trial.effect(before, after, by_fit=False)
        if self.in_time_order and not self._outlasts_luck(on_rows):
            return trial.effect(before, after)
        return on_rows

    def is_gain(self, effect: Effect, error_rate: float = FALSE_CLAIMS) -> bool:
        """Tell whether the effect is a sure gain, and large enough to be worth having."""
        if self.in_time_order and not self._outlasts_luck(effect):
            error_rate = EARLY_FALSE_CLAIMS  # the folds share rows, and so some luck
        is_better = decide(effect, Limit(), error_rate=error_rate) is Verdict.BETTER
        return is_better and self.attempts[0].trial.is_worth(effect.change, LEAST_GAIN)

    def is_settled(self) -> bool:
        """Tell whether further folds could hardly change the answer."""
        effect, has_enough_rows = self.effect(), self.n_rows >= ENOUGH_ROWS
        if has_enough_rows and self.is_gain(effect, EARLY_FALSE_CLAIMS):
            return not self.in_time_order or self._outlasts_luck(effect)
        is_faint = not self.in_time_order and effect.p_value > FAINT
        if len(self.attempts) > 1 and (effect.change >= 0 or is_faint):
            return True
        trial = self.attempts[0].trial
        is_hopeful = trial.is_worth(effect.change, LEAST_GAIN) or trial.is_worth(effect.low, HOPE)
        return has_enough_rows and not is_hopeful

    def _outlasts_luck(self, effect: Effect) -> bool:
        """Tell whether a gain is surely more than the error that lasts from stretch to stretch.

        A model that is off by the same amount for a whole fold was unlucky once, and not in every
        row. Any feature may move that, so a gain of that size must show in fold after fold.
        """
        return (1 + effect.high) ** 2 < 1 - self._lasting_share()

    def _lasting_share(self) -> float:
        """Return the share of the model's squared error that neighbouring stretches share."""
        shares = []
        for trial, _, _ in self.attempts:
            held_out = trial.base.held_out
            assert held_out
            assert held_out.rows is not None
            if held_out.probabilities is not None:
                errors = held_out.probabilities[:, 0] - (held_out.truth == 0)
            else:
                errors = held_out.predicted - held_out.truth
            ordered = errors[np.argsort(trial.training.units[held_out.rows], kind="stable")]
            means = np.array([part.mean() for part in np.array_split(ordered, BLOCKS)])
            shares.append(np.mean(means[1:] * means[:-1]) / (np.mean(errors**2) or 1))
        return max(0.0, float(np.mean(shares)))


def on_fresh_rows(effect: Effect) -> Effect:
    """Widen a proof's interval, so that it holds the gain of the features that the user gets.

    Those are learnt once more, for another fit, which is taken to add as much variance as the
    measurement has. They also learn from more rows, so the side of a larger gain gets more room.
    """
    low = effect.change + 2 * (effect.low - effect.change)
    high = effect.change + math.sqrt(2) * (effect.high - effect.change)
    return effect._replace(low=max(low, min(effect.low, -1)), high=high)
