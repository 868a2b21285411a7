"""The user's model with and without some features, on one division of the rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import cast

import msgspec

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
from ..core.types import Array, Estimator
from .formulas.notation import named
from .formulas.terms import Term
from .pipelines import new_labels, taking_columns
from .training import Training

# Gives a term's values on a fold's training rows, and on its test rows.
FoldValues = Callable[[Term], tuple[Array, Array]]


@dataclass(frozen=True)
class _OneSplit(Source):
    data: Split

    def split(self, case: Case) -> Split:
        return self.data


class Trial:
    """One division of the rows, on which the model can be tried with any set of features.

    `base` is the result without features, and `fitted` is the model that gave it.
    """

    def __init__(
        self, model: Model, training: Training, fold: Fold, values: FoldValues, seed: int
    ) -> None:
        self.model, self.training, self.seed, self._values = model, training, seed, values
        self._data = training.rows.select(*fold, split="held out", folds=1)
        self.n_held_out_rows = len(fold.test)
        self.base, self.fitted = self._fit([])

    def result(self, terms: Sequence[Term], stream: int = 0) -> Result:
        """Fit and score the model with these columns added. Each stream has other random draws."""
        return self._fit(terms, stream)[0] if terms or stream else self.base

    def effect(
        self,
        before: Sequence[Result],
        after: Sequence[Result],
        passes: int = 1,
        by_fit: bool = True,
    ) -> Effect:
        """Return the change in loss between fits on this table's folds, in the same order.

        Without `by_fit`, its interval covers only the choice of test rows.
        """
        old, new = self._scores(before, passes), self._scores(after, passes)
        if not by_fit:
            old, new = (msgspec.structs.replace(scores, by_fit=()) for scores in (old, new))
        return effect_between(old, new)

    def is_worth(self, change: float, least: float) -> bool:
        """Tell whether a change is a gain of at least this share of what there is to gain."""
        score = self.base.score  # one such as R² can gain no more than it still lacks of 1
        room = min(1, (1 - score) / score) if self.base.maximise and 0 < score <= 1 else 1
        return change < -least * room

    def _scores(self, fits: Sequence[Result], passes: int) -> Scores:
        alike = [fit.but(stream=0, folds=len(fits), passes=passes) for fit in fits]
        held_out = HeldOut(alike, self.model.metrics, self.training.rows.X, self.training.units)
        if not held_out.can_resample(metric := held_out.metrics[0]):
            raise BadInput(
                f"a search needs a metric of the predictions alone, unlike {metric.name}"
            )
        return held_out.whole(metric)

    def _fit(self, terms: Sequence[Term], stream: int = 0) -> tuple[Result, Estimator]:
        tables = frames.as_columns(self._data.X), frames.as_columns(self._data.X_test)
        features = named(terms, frames.labels(tables[0]))
        X, X_test = (
            frames.with_columns(table, {n: self._values(t)[side] for n, t in features.items()})
            for side, table in enumerate(tables)
        )
        new = new_labels(tables[0], list(features))
        model = replace(self.model, build=lambda seed: taking_columns(self.model.build(seed), new))
        source = _OneSplit(replace(self._data, X=X, X_test=X_test))
        case = Case("search", "table", source, model, seed=self.seed, stream=stream)
        try:
            result = measure(case, notes := Notes())
        except (Unsupported, BadMetric) as error:
            raise BadInput(f"{self.model.name}: {error}") from None
        return result, cast(Estimator, notes.fitted)
