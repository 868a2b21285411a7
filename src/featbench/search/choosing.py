"""Choosing features on some training rows: propose, then select in the way that suits the model."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from ..comparison.splits import Fold
from ..core import frames
from ..core.estimators import is_classifier
from ..core.model import Model
from ..core.types import Array, Columns, Estimator, Floats
from .formulas.bounds import with_bounds
from .formulas.terms import Term
from .leaks import leaking_columns
from .model_kind import ModelKind, model_kind, model_outputs
from .pool import FormulaPool
from .proposals import proposals
from .sample import Sample
from .selection.forward import forward_selection
from .selection.judging import Judge
from .selection.trees import rank_for_trees
from .timeline import Timeline
from .training import Training
from .trial import Trial

SMOOTH_ROWS = 4_000  # to judge a model on that may take time with the square of its rows
JUDGED_SHARE = 1 / 4  # of the training rows, which are held out to judge on
MIN_JUDGED_ROWS = 1_000  # on fewer, luck would throw out more good features for trees than bad


@dataclass
class Chooser:
    """Chooses features for one model, on whichever rows it is given.

    The last three fields are settled on the first rows that it gets. `is_unjudged` means that trees
    get the best ranked candidates, as the rows are too few for the model to judge them.
    """

    model: Model
    max_features: int
    timeline: Timeline | None
    seed: int
    kind: ModelKind | None = None
    leaks: list[str] | None = None
    is_unjudged: bool = False

    def choose(self, training: Training, fitted: Estimator) -> list[Term]:
        """Return features, held to their bounds. `fitted` is the model without any."""
        rng = np.random.default_rng(self.seed)
        with np.errstate(all="ignore"):  # many formulas overflow or divide by zero somewhere
            offers = self._offers(self._pool(training, fitted, rng))
            bounded = cache(lambda term: with_bounds(term, training(term)))
            offers = [list(map(bounded, terms)) for terms in offers if terms]
        if not offers or self.kind == "linear" or self.is_unjudged:
            return offers[0] if offers else []
        judge = Judge(self._inner_trial(training, rng), self.max_features)
        return judge.best_of(offers, one_by_one=self.kind == "smooth")

    def _pool(self, training: Training, fitted: Estimator, rng: np.random.Generator) -> FormulaPool:
        sample = Sample(training, is_classifier(fitted), self.timeline, rng)
        X = frames.take(training.evaluate.X, sample.positions)
        if self.kind is None:
            self.kind, self.leaks = model_kind(fitted, X), leaking_columns(sample)
            n_judged = JUDGED_SHARE * len(training.fitted_rows)
            self.is_unjudged = self.kind == "trees" and n_judged < MIN_JUDGED_ROWS
        return FormulaPool(sample, _residuals(fitted, X, sample), rng)

    def _offers(self, pool: FormulaPool) -> list[list[Term]]:
        """Return lists of candidates, each with its best first, or one if no judge follows."""
        proposed = proposals(pool, only_for_trees=self.kind in ("trees", "unknown"))
        if self.is_unjudged:
            return [rank_for_trees(pool, proposed).clearly_best(self.max_features)]
        offers = []
        if self.kind in ("linear", "smooth"):
            every = (term for terms in proposed.values() for term in terms)
            offers.append(forward_selection(pool, every, self.max_features))
        if self.kind != "linear":
            offers += rank_for_trees(pool, proposed).by_family
        return offers

    def _inner_trial(self, training: Training, rng: np.random.Generator) -> Trial:
        """Hold out the last of the training rows by unit, which keeps groups and times together."""
        rows = training.fitted_rows
        positions = rng.permutation(len(rows))[: SMOOTH_ROWS if self.kind == "smooth" else None]
        units = training.units[rows[positions]]
        is_held_out = units >= np.sort(units)[round(len(units) * (1 - JUDGED_SHARE))]
        if is_held_out.all():  # most rows are of one unit
            is_held_out = units > units.min()
        inner = Fold(np.sort(positions[~is_held_out]), np.sort(positions[is_held_out]))
        fold = Fold(rows[inner.train], rows[inner.test])
        return Trial(self.model, training, fold, partial(_values, training, inner), self.seed)


def _values(training: Training, positions: Fold, term: Term) -> tuple[Array, Array]:
    return training(term)[positions.train], training(term)[positions.test]


def _residuals(fitted: Estimator, X: Columns, sample: Sample) -> Floats:
    """Return the model's errors on the sample."""
    outputs = model_outputs(fitted, X)
    if sample.class_codes is None:
        return sample.targets - outputs
    if outputs.shape[1] == sample.class_codes.max() + 1:
        return sample.targets - outputs[:, sample.target_classes]
    return sample.targets  # the model gives no probabilities that match the sample's classes
