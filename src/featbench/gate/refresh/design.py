"""Planning the trials that judge a table's added rows.

A column's harm is measured on the same rows with and without its fault, so that a hard week does
not count against it. Wrong units are undone in the added rows. Gaps or a scramble cannot be undone,
so they are done to the old stretches instead.
"""

from collections.abc import Sequence

import numpy as np

from ...core import frames
from ...core.case import Case
from ...core.table_record import TARGET
from ...core.types import Array, Integers
from ...data import recording
from ...data.rows import Rows
from ...data.tables import Table
from .drift import Drift, drifts
from .harm import Contrast, Experiment, Suspect
from .stretches import FEWEST_OLD_ROWS, FEWEST_ROWS, MOST_ROWS, REPLAYED, Stretches, stretches_of
from .trials import EARLIER, TODAY, WITH_ADDED, Batch, Trial

MOST_MEASURED = 40  # drifts; any more are only listed


def design(case: Case) -> Experiment | None:
    """Plan the fits, in a worker that holds the table. None means no row to judge."""
    table = case.source
    assert isinstance(table, Table)
    rows = table.rows()
    stretches, are_unseen = _stretches(rows, table.match_for(case).added, case.model.fitted)
    if not len(stretches.new_rows):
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
        old_rows_are_unseen=are_unseen,
        has_enough_rows=stretches.length >= min(FEWEST_ROWS, len(stretches.new_rows)),
    )
    found = drifts(columns, stretches) if stretches.length >= FEWEST_ROWS else []
    for count, drift in enumerate(found):
        if drift.column == TARGET or count >= MOST_MEASURED:
            experiment.suspects.append(Suspect(drift))
        else:
            experiment.suspects.append(_suspect(experiment, drift, columns[drift.column], old, new))
    return experiment


def _suspect(
    experiment: Experiment, drift: Drift, values: Array, old: list[Integers], new: list[Integers]
) -> Suspect:
    """Add the batches that measure one drift to the experiment's trials."""
    today, earlier = experiment.trials[TODAY], experiment.trials[EARLIER]
    rows, as_it_is = new[drift.stretch], experiment.new[drift.stretch]
    if drift.spoilt_rows is None:
        donors = _of_like_rank(values, rows, [old[-1], *new][drift.stretch])
        mended = today.add(Batch(rows, drift.column, donors))
        return Suspect(drift, Contrast(TODAY, mended, as_it_is))
    rng = np.random.RandomState(0)
    sample = np.sort(rng.permutation(sum(map(len, old)))[:MOST_ROWS])
    batch = Batch(np.concatenate(old)[sample], drift.column, _spoilt(drift, old, rng)[sample])
    harm = Contrast(EARLIER, sample, earlier.add(batch))
    if drift.fault != "scramble":
        return Suspect(drift, harm)
    shuffled = today.add(Batch(rows, drift.column, rng.permutation(rows)))
    return Suspect(drift, harm, Contrast(TODAY, as_it_is, shuffled))


def _stretches(rows: Rows, added: Integers, fitted: bool) -> tuple[Stretches, bool]:
    """Also tell whether the model is sure not to have been trained on the old stretches.

    One that arrives fitted is judged on the rows that it is scored on. If too few of those are
    old, the rest of the table shows what is usual.
    """
    order, are_unseen = np.concatenate(rows.parts), not fitted
    if fitted:
        scored = rows.splitter().scored_when_fitted
        old = np.setdiff1d(scored, added)
        are_unseen = rows.rule.names_unseen_rows and len(old) >= FEWEST_OLD_ROWS
        left_out = order if are_unseen else added
        order = order[~np.isin(order, np.setdiff1d(left_out, scored))]
    is_added = np.isin(order, added)
    leading = int(is_added.argmin())  # the added rows that come before all the old ones
    if leading == is_added.sum():  # so their like are the first old rows, and not the last
        order, is_added = order[::-1], is_added[::-1]
    elif rows.rule.times is not None:  # a shorter lag gives back the oldest rows, which are no news
        order, is_added = order[leading:], is_added[leading:]
    return stretches_of(order[~is_added], order[is_added]), are_unseen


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
