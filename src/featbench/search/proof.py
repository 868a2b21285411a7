"""The user's model with and without some features, on rows that did not choose them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

from ..comparison.decide import Limit, Verdict, decide
from ..comparison.effect import Effect, effect_between
from ..comparison.scores import HeldOut
from ..comparison.splits import Fold
from ..core import frames
from ..core.case import Case, Source
from ..core.errors import BadInput, Unsupported
from ..core.measure import Notes, measure
from ..core.model import Model
from ..core.result import Result, Scores
from ..core.scorers import BadMetric
from ..core.split import Split
from ..core.types import Estimator, Integers
from ..data.rows import Rows
from .formulas.evaluation import evaluator
from .formulas.terms import Term

FALSE_CLAIMS = 0.05  # the accepted chance of keeping features that gain nothing
LEAST_GAIN = 0.005  # a smaller one does not repay a new column
SEEDS = 3  # pairs of fits, for a model whose luck is large

Features = Mapping[str, Term]


@dataclass(frozen=True)
class _OneSplit(Source):
    data: Split

    def split(self, case: Case) -> Split:
        return self.data


class HoldoutTest:
    """One division of the rows, on which the model can be tried with any set of features.

    `base` is the result without features, and `fitted` is the model that gave it.
    """

    def __init__(self, model: Model, rows: Rows, fold: Fold, units: Integers, seed: int) -> None:
        self.model, self.seed, self._X, self._units = model, seed, rows.X, units
        self._data = rows.select(*fold, split="held out", folds=1)
        self._tables = frames.as_columns(self._data.X), frames.as_columns(self._data.X_test)
        self._evaluators = [evaluator(table) for table in self._tables]
        self.base, self.fitted = self._fit({})

    def result(self, features: Features) -> Result:
        """Fit and score the model with these columns added."""
        return self._fit(features)[0]

    def effect(self, result: Result, before: Result | None = None) -> Effect:
        """Return the change in loss from `before`, or else from the model without features."""
        return effect_between(self._scores([before or self.base]), self._scores([result]))

    def effect_over_seeds(self, features: Features, first: Result) -> Effect:
        """Measure on several pairs of fits, of which `first` and `base` are one.

        That suits a model such as a network, which one lucky seed can improve as much as a feature.
        """
        settings = getattr(self.fitted, "get_params", lambda: ["random_state"])()
        if not any(name.endswith("random_state") for name in settings):
            return self.effect(first)
        without = [self.base, *(self._fit({}, stream)[0] for stream in range(1, SEEDS))]
        added = [first, *(self._fit(features, stream)[0] for stream in range(1, SEEDS))]
        return effect_between(self._scores(without), self._scores(added))

    def is_gain(self, effect: Effect, error_rate: float = FALSE_CLAIMS) -> bool:
        """Tell whether the effect is a sure gain, and large enough to be worth having."""
        # A score such as R² can gain no more than it still lacks of 1.
        score = self.base.score
        room = min(1, (1 - score) / score) if self.base.maximise and 0 < score <= 1 else 1
        is_better = decide(effect, Limit(), error_rate=error_rate) is Verdict.BETTER
        return is_better and effect.change < -LEAST_GAIN * room

    def _scores(self, fits: Sequence[Result]) -> Scores:
        """Score fits that each made a pass over the same held-out rows."""
        passes = [fit.but(stream=0, folds=len(fits), passes=len(fits)) for fit in fits]
        held_out = HeldOut(passes, self.model.metrics, self._X, self._units)
        if not held_out.can_resample(metric := held_out.metrics[0]):
            raise BadInput(
                f"a search needs a metric of the predictions alone, unlike {metric.name}"
            )
        return held_out.whole(metric)

    def _fit(self, features: Features, stream: int = 0) -> tuple[Result, Estimator]:
        X, X_test = (
            frames.with_columns(X, {name: evaluate(term) for name, term in features.items()})
            for X, evaluate in zip(self._tables, self._evaluators, strict=True)
        )
        source = _OneSplit(replace(self._data, X=X, X_test=X_test))
        case = Case("search", "table", source, self.model, seed=self.seed, stream=stream)
        try:
            result = measure(case, notes := Notes())
        except (Unsupported, BadMetric) as error:
            raise BadInput(f"{self.model.name}: {error}") from None
        return result, cast(Estimator, notes.fitted)


def named(terms: Sequence[Term], taken: Sequence[str]) -> dict[str, Term]:
    """Name each new column after its formula, unless the table has that name already."""
    names: dict[str, Term] = {}
    for term in terms:
        name = frames.safe_name(str(term))
        while name in names or name in taken:
            name += "_"
        names[name] = term
    return names
