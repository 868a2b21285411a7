"""Letting the user's own model judge the candidates, on rows held out from the training rows.

Only a fit can tell. Trees may overfit a feature that predicts well, and a new column changes the
distances that a kernel or nearest neighbours rely on.
"""

from collections.abc import Sequence

from ...comparison.effect import Effect
from ...core.result import Result
from ..formulas.terms import Term
from ..trial import Trial

PRICE = 0.001  # the share of the loss that each feature must remove to earn its place
ERROR_RATE = 0.15  # lenient, since the chosen features must still be proved on other rows
TRIED_SINGLY = 3  # of each offer, since every try is a fit


class Judge:
    """Keeps the features that lower the model's loss by more than their price."""

    def __init__(self, trial: Trial, max_features: int) -> None:
        self.trial, self.max_features = trial, max_features
        self.kept: list[Term] = []
        self._worth: dict[Term, float] = {}  # a rough share of the gain, for when room is short
        self.best = trial.base

    def best_of(self, offers: Sequence[Sequence[Term]], one_by_one: bool) -> list[Term]:
        """Try each offer in turn, as a whole and then by halves. Each has its best terms first.

        With `one_by_one`, an offer that fails as a whole has its best terms tried singly.
        """
        accepted = 0
        for offer in offers:
            new = [term for term in offer if term not in self.kept]
            if self._add_enough_of(new):
                accepted += 1
            elif one_by_one and len(new) > 1:
                accepted += sum(self._add_enough_of([term]) for term in new[:TRIED_SINGLY])
        if accepted < 2:
            return self.kept
        # A later family may have made much of an earlier one needless.
        ranked = sorted(self.kept, key=lambda term: -self._worth[term])[: self.max_features]
        result = self.best if len(ranked) == len(self.kept) else self.trial.result(ranked)
        return ranked[: self._shortest([], self.trial.base, ranked, result)[0]]

    def _add_enough_of(self, offer: Sequence[Term]) -> bool:
        """Add the shortest start of the offer that does as well as all of it, if that gains."""
        if not (offer := offer[: self.max_features]):
            return False
        result = self.trial.result([*self.kept, *offer])
        count, result = self._shortest(self.kept, self.best, offer, result)
        if gains := self._earns(self.best, result, count):
            gain = -self.trial.effect([self.best], [result]).change
            self._worth |= {term: gain / rank**2 for rank, term in enumerate(offer[:count], 1)}
            self.kept, self.best = [*self.kept, *offer[:count]], result
        return gains

    def _shortest(
        self, given: Sequence[Term], without: Result, terms: Sequence[Term], result: Result
    ) -> tuple[int, Result]:
        """Cut off terms until those to be cut earn their place. Return how many are left."""
        count = len(terms)
        while count > 1 and self.trial.effect([without], [result]).low < 0:
            # If they do not gain as they are, only far fewer might.
            fewer = count // 2 if self._earns(without, result, count) else max(1, count // 5)
            shorter = self.trial.result([*given, *terms[:fewer]])
            if self._earns(shorter, result, count - fewer):
                break
            count, result = fewer, shorter
        return count, result

    def _earns(self, without: Result, added: Result, n_features: int) -> bool:
        return _earns_its_place(self.trial, self.trial.effect([without], [added]), n_features)


def _earns_its_place(trial: Trial, effect: Effect, n_features: int) -> bool:
    """Tell whether so many features gain more than their price, and more than luck often does."""
    return trial.is_worth(effect.change, PRICE * n_features) and effect.p_value < ERROR_RATE


def pruned(trials: Sequence[Trial], terms: Sequence[Term]) -> list[Term]:
    """Halve the ranked terms for as long as the later half, over these folds, earns nothing."""
    results = [trial.result(terms) for trial in trials]
    while (fewer := len(terms) // 2) > 0:
        shorter = [trial.result(terms[:fewer]) for trial in trials]
        effect = trials[0].effect(shorter, results, by_fit=False)
        if _earns_its_place(trials[0], effect, len(terms) - fewer):
            break
        terms, results = terms[:fewer], shorter
    return list(terms)
