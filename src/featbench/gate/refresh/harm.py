"""Measuring what added rows cost a model, in all and through each column that drifted.

The model as it would be today is scored on the added rows. A model of the earlier rows is scored on
the latest old stretches, which shows what is usual. If the loss has risen, that model is fitted
again with the added rows, which shows what training on them does.

A column's harm is measured on the same rows with and without its fault, so that a hard week does
not count against it. Wrong units are undone in the added rows. Gaps or a scramble cannot be undone,
so they are done to the old stretches instead.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ...comparison.decide import ERROR_RATE
from ...comparison.effect import Effect, effect_between, effect_beyond, effect_over_seeds
from ...comparison.scores import scores_of_rows
from ...core import frames
from ...core.case import Case, Source
from ...core.losses import default_loss, loss_of_a_constant
from ...core.predictions import Predictions
from ...core.split import Split
from ...core.swapping import with_swapped_cells
from ...core.table_record import TARGET, DataEffect
from ...core.types import Array, Floats, Inputs, Integers
from ...data import recording
from ...data.rows import Rows
from ...data.tables import Table
from .drift import SCRAMBLED, Drift, drifts
from .stretches import MOST_ROWS, REPLAYED, Stretches, stretches_of

MOST_MEASURED = 40  # drifts; any more are only listed
LEAST_LOSS = 1e-4  # added before a logarithm, since a stretch may be predicted perfectly
TODAY, EARLIER, WITH_ADDED = "old rows", "earlier rows", "earlier and added rows"  # to train on


class Batch(NamedTuple):
    """Rows to predict, in which one column may take its cells from other rows."""

    rows: Integers
    column: str = ""
    donors: Integers | None = None


@dataclass(eq=False)
class Trial(Source):
    """One fit on chosen rows of a table, which is scored on several batches at once."""

    table: Table
    train: Integers
    batches: list[Batch] = field(default_factory=list)

    @property
    def own(self) -> bool:
        return True

    def private(self) -> tuple[Inputs, Array] | tuple[()]:
        return self.table.private()

    def add(self, batch: Batch) -> Integers:
        """Add a batch, and return the positions that its predictions will have."""
        start = sum(len(earlier.rows) for earlier in self.batches)
        self.batches.append(batch)
        return np.arange(start, start + len(batch.rows))

    def split(self, case: Case) -> Split:
        rows, test = self.table.rows(), np.concatenate([batch.rows for batch in self.batches])
        donors: dict[str, Integers] = defaultdict(test.copy)
        start = 0
        for batch in self.batches:
            if batch.donors is not None:
                donors[batch.column][start : start + len(batch.rows)] = batch.donors
            start += len(batch.rows)
        data = rows.select(self.train, test, data="trial")
        return replace(data, X_test=with_swapped_cells(rows.X, test, donors))


class _Contrast(NamedTuple):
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


class _Suspect(NamedTuple):
    """A column that drifted, and how its harm is measured."""

    drift: Drift
    harm: _Contrast | None = None
    worth: _Contrast | None = None  # of a column that looks scrambled, in the added rows

    def is_borne_out(self, predictions: Mapping[str, Predictions], among: int) -> bool:
        """Correlations also change with the seasons, but a scrambled column is of no more use.

        One that was only suspected must be surely of less use than in the old stretches, by its
        correlations and its worth together (Fisher's method).
        """
        if not (self.harm and self.worth and {TODAY, EARLIER} <= predictions.keys()):
            return not self.drift.p_value
        usual, (now,) = self.harm.rises(predictions, REPLAYED), self.worth.rises(predictions, 1)
        product = self.drift.p_value * effect_beyond(usual, now).p_value
        is_sure = not product or product * (1 - np.log(product)) * among < ERROR_RATE
        return bool(is_sure and now < SCRAMBLED * np.nanmean(usual))


@dataclass
class Experiment:
    """The fits that judge one table's added rows, and where to find each answer in them."""

    trials: dict[str, Trial]
    new: list[Integers]  # the positions of each stretch in the trial for today
    old: list[Integers]  # likewise in the other trials
    old_rows_are_unseen: bool
    columns: int
    suspects: list[_Suspect] = field(default_factory=list)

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
                yield DataEffect(None, "new rows", effect[:])
        if old and (retrained := self._stretches(predictions, WITH_ADDED)):
            rises = _log_losses(retrained) - _log_losses(old)
            yield DataEffect(None, "training", effect_over_seeds(rises[np.isfinite(rises)])[:])
        borne_out = [s for s in self.suspects if s.is_borne_out(predictions, self.columns)]
        harms = [(s.drift, s.harm and s.harm.effect(predictions)) for s in borne_out]
        worst = max((harm.change for _, harm in harms if harm), default=0)
        for drift, harm in harms:
            # A worse fault in another column makes a sound one less useful too.
            if not drift.p_value or (harm and harm.change == worst):
                yield DataEffect(drift.column, drift.fault, harm and harm[:])


def design(case: Case) -> Experiment | None:
    """Plan the fits, in a worker that holds the table. None means too few rows to judge."""
    table = case.source
    assert isinstance(table, Table)
    rows = table.rows()
    stretches = _stretches(rows, table.match_for(case).added, case.model.fitted)
    if stretches is None:
        return None
    old, new = stretches.old[-REPLAYED:], stretches.new
    trials = {
        TODAY: Trial(table, stretches.old_rows),
        EARLIER: Trial(table, stretches.before_replayed),
    }
    if not case.model.fitted:
        both = np.concatenate([stretches.before_replayed, stretches.new_rows])
        trials[WITH_ADDED] = Trial(table, both, [Batch(stretch) for stretch in old])
    columns = dict(recording.columns_with_target(rows, np.arange(len(rows.y))))
    experiment = Experiment(
        trials,
        [trials[TODAY].add(Batch(stretch)) for stretch in new],
        [trials[EARLIER].add(Batch(stretch)) for stretch in old],
        old_rows_are_unseen=not case.model.fitted or rows.rule.names_unseen_rows,
        columns=len(columns),
    )
    for count, drift in enumerate(drifts(columns, stretches)):
        if drift.column == TARGET or count >= MOST_MEASURED:
            experiment.suspects.append(_Suspect(drift))
        else:
            experiment.suspects.append(_suspect(experiment, drift, columns[drift.column], old, new))
    return experiment


def _suspect(
    experiment: Experiment, drift: Drift, values: Array, old: list[Integers], new: list[Integers]
) -> _Suspect:
    """Add the batches that measure one drift to the experiment's trials."""
    today, earlier = experiment.trials[TODAY], experiment.trials[EARLIER]
    rows, as_it_is = new[drift.stretch], experiment.new[drift.stretch]
    if drift.spoilt_rows is None:
        donors = _of_like_rank(values, rows, [old[-1], *new][drift.stretch])
        mended = today.add(Batch(rows, drift.column, donors))
        return _Suspect(drift, _Contrast(TODAY, mended, as_it_is))
    rng = np.random.RandomState(0)
    sample = np.sort(rng.permutation(sum(map(len, old)))[:MOST_ROWS])
    batch = Batch(np.concatenate(old)[sample], drift.column, _spoilt(drift, old, rng)[sample])
    harm = _Contrast(EARLIER, sample, earlier.add(batch))
    if drift.fault != "scramble":
        return _Suspect(drift, harm)
    shuffled = today.add(Batch(rows, drift.column, rng.permutation(rows)))
    return _Suspect(drift, harm, _Contrast(TODAY, as_it_is, shuffled))


def _stretches(rows: Rows, added: Integers, fitted: bool) -> Stretches | None:
    """A model that arrives fitted is judged only on the rows that it is scored on."""
    order = np.concatenate(rows.parts)
    if fitted:
        order = order[np.isin(order, rows.splitter().scored_when_fitted)]
    is_added = np.isin(order, added)
    leading = int(is_added.argmin())  # the added rows that come before all the old ones
    if leading == is_added.sum():  # so their like are the first old rows, and not the last
        order, is_added = order[::-1], is_added[::-1]
    elif rows.rule.times is not None:  # a shorter lag gives back the oldest rows, which are no news
        order, is_added = order[leading:], is_added[leading:]
    return stretches_of(order[~is_added], order[is_added])


def _of_like_rank(values: Array, rows: Integers, others: Integers) -> Integers:
    """For each of the rows, return the one of the others that has the same rank among them."""
    codes = frames.coded(values[np.concatenate([rows, others])])[1]
    own, theirs = np.split(codes, [len(rows)])
    ordered, is_known = others[np.argsort(theirs, kind="stable")][(theirs < 0).sum() :], own >= 0
    known = np.sort(own[is_known])
    ranks = (known.searchsorted(own, "left") + known.searchsorted(own, "right")) / 2
    if not len(ordered) or not len(known):
        return rows
    places = np.minimum(ranks / len(known) * len(ordered), len(ordered) - 1).astype(int)
    return np.where(is_known, ordered[places], rows)


def _spoilt(drift: Drift, old: Sequence[Integers], rng: np.random.RandomState) -> Integers:
    """Return the donors that give the old stretches this fault."""
    if drift.fault == "scramble":
        return np.concatenate([rng.permutation(stretch) for stretch in old])
    rows = np.concatenate(old)
    donors = rng.choice(np.asarray(drift.spoilt_rows), len(rows))
    return np.where(rng.rand(len(rows)) < drift.spoilt_share, donors, rows)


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
