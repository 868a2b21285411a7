"""Finding the columns that are unlike in the added rows to anything in the table's past.

No model takes part. Whether such a drift does harm is for `harm.py` to measure.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...comparison.decide import ERROR_RATE
from ...comparison.effect import effect_beyond
from ...core import frames
from ...core.table_record import TARGET, Fault
from ...core.types import Array, Floats, Integers, Mask
from .stretches import Stretches

UNUSUAL = 2  # a measure drifts if it is this many times the largest of the old stretches
LEAST_DRIFT = 0.05  # and more by this share of the rows, or of the column's spread
SCRAMBLED = 1 / 3  # such a column keeps less than this of its correlations with the others
FALSE_SCRAMBLES = 0.005  # the error rate of each of the two tests for one, here and in `harm.py`
QUANTILES = np.linspace(0.01, 0.99, 50)


class Drift(NamedTuple):
    """One column's fault in one of the new stretches."""

    column: str
    fault: Fault
    stretch: int
    # Where the cells have lost their information: their rows, and how many more than usual they are
    # as a share of the stretch.
    spoilt_rows: Integers | None = None
    spoilt_share: float = 0.0
    p_value: float = 0.0  # of a scramble, which is often only suspected


def drifts(columns: Mapping[str, Array], stretches: Stretches) -> list[Drift]:
    """List each fault of each plain column, the surest first. Dates may move on as they like."""
    old, new = stretches.old, stretches.new
    found: list[Drift] = []
    numbers = {}
    for name, values in columns.items():
        found += _spoilt_cells(name, values, stretches)
        if values.dtype.kind != "M":
            found += _shifts(name, values, old, new)
            numbers[name] = _as_numbers(values, columns[TARGET], stretches.before_replayed)
    found += _lost_order(numbers, old, new, found)
    if TARGET in numbers:
        found += _scrambles(numbers, old, new, found)
    return sorted(found, key=lambda drift: drift.p_value)


def _spoilt_cells(name: str, values: Array, stretches: Stretches) -> Iterator[Drift]:
    """Look for more gaps, more levels that were never seen before, or more of one value."""
    old, every = stretches.old, stretches.old + stretches.new
    codes = frames.coded(values)[1]
    order = np.concatenate([stretches.old_rows, stretches.new_rows])
    place = np.zeros(len(values), int)
    place[order] = np.arange(len(order))
    first_seen = np.full(codes.max() + 2, len(order))
    np.minimum.at(first_seen, codes[order], place[order])

    def is_unseen(rows: Integers) -> Mask:
        start = min(place[rows].min(), len(stretches.old_rows))
        return np.asarray((first_seen[codes[rows]] >= start) & (codes[rows] >= 0))

    def is_commonest(rows: Integers) -> Mask:
        counts = np.bincount(codes[rows] + 1, minlength=2)[1:]
        return np.asarray(codes[rows] == counts.argmax())

    marks: dict[Fault, list[Mask]] = {"gaps": [codes[rows] < 0 for rows in every]}
    if values.dtype.kind == "O":
        marks["levels"] = [is_unseen(rows) for rows in every]
    if values.dtype.kind != "M":
        marks["constant"] = [is_commonest(rows) for rows in every]
    for stretch, rows in enumerate(stretches.new):
        for fault, masks in marks.items():
            usual, mask = [mask.mean() for mask in masks[: len(old)]], masks[len(old) + stretch]
            # A share cannot double past 1, so there it is enough to go half of the way.
            if mask.mean() > min(UNUSUAL * max(usual) + LEAST_DRIFT, (1 + max(usual)) / 2):
                if name == TARGET and not mask.all():  # a rare class may well be rarer for a week
                    continue
                excess = (mask.mean() - np.mean(usual)) / (1 - np.mean(usual))
                yield Drift(name, fault, stretch, rows[mask], float(excess))
                break


def _shifts(name: str, values: Array, old: list[Integers], new: list[Integers]) -> Iterator[Drift]:
    """Look for a stretch whose values lie unusually far from those of the stretch before it."""
    samples = [values[rows] for rows in old + new]
    if values.dtype.kind == "O":
        codes = np.split(frames.coded(np.concatenate(samples))[1], np.cumsum([*map(len, samples)]))
        size = max(part.max(initial=0) for part in codes) + 2
        shapes = np.array(
            [np.bincount(part + 1, minlength=size) / len(part) for part in codes[:-1]]
        )
        moves, spread = np.abs(np.diff(shapes, axis=0)).sum(axis=1) / 2, 1.0
    else:
        shapes = np.array([_quantiles(sample) for sample in samples])
        moves, spread = np.abs(np.diff(shapes, axis=0)).mean(axis=1), _spread(shapes[: len(old)])
    usual = np.nanmax(moves[: len(old) - 1], initial=0)
    for stretch in np.flatnonzero(moves[len(old) - 1 :] > UNUSUAL * usual + LEAST_DRIFT * spread):
        was, now = (_spread(shapes[len(old) + stretch + step]) for step in (-1, 0))
        is_rescaled = values.dtype.kind != "O" and not was / 1.5 <= now <= was * 1.5 and was * now
        yield Drift(name, "units" if is_rescaled else "shift", int(stretch))


def _quantiles(values: Floats) -> Floats:
    finite = values[np.isfinite(values)]
    return np.quantile(finite, QUANTILES) if len(finite) else np.full(len(QUANTILES), np.nan)


def _spread(quantiles: Floats) -> float:
    known = quantiles[np.isfinite(quantiles)]
    return float(known.std()) if len(known) else 0.0


def _as_numbers(values: Array, target: Array, learn_on: Integers) -> Floats:
    """Give each level its mean target, so that text too has an order to be correlated."""
    if values.dtype.kind != "O":
        return values
    codes = frames.coded(values)[1] + 1
    if values is target:
        return codes.astype(float)
    ranks = frames.coded(target[learn_on])[1]
    sums = np.bincount(codes[learn_on], ranks - ranks.mean(), codes.max() + 1)
    return np.asarray(sums / (np.bincount(codes[learn_on], minlength=len(sums)) + 1))[codes]


def _lost_order(
    numbers: Mapping[str, Floats],
    old: list[Integers],
    new: list[Integers],
    known: Sequence[Drift],
) -> Iterator[Drift]:
    """Look for scrambles among the series: the columns whose neighbouring rows are surely alike."""
    series = {}
    for name, values in numbers.items():
        usual = np.array([_autocorrelation(values[rows]) for rows in old])
        none = effect_beyond(usual, 0)
        if none.change < 0 and none.p_value * len(numbers) * len(new) < FALSE_SCRAMBLES:
            series[name] = np.nanmean(usual)
    for stretch, rows in enumerate(new):
        kept = {name: _autocorrelation(numbers[name][rows]) / series[name] for name in series}
        # If no series has kept its order, the rows were merely sorted in another way.
        if any(share >= SCRAMBLED for share in kept.values()):
            spoilt = {TARGET} | {d.column for d in known if d.stretch == stretch and d.spoilt_share}
            for name, share in kept.items():
                if abs(share) < SCRAMBLED and name not in spoilt:
                    yield Drift(name, "scramble", stretch, rows, 1.0)


def _autocorrelation(values: Floats) -> float:
    """Return the rank correlation of each value with the one before, or NaN if all are the same."""
    ranks = _unit_ranks(values)
    return float(ranks[1:] @ ranks[:-1]) if ranks.any() else np.nan


def _scrambles(
    numbers: Mapping[str, Floats],
    old: list[Integers],
    new: list[Integers],
    known: Sequence[Drift],
) -> Iterator[Drift]:
    """Look for columns that have lost their correlations with the others and with the target.

    A scramble takes the correlation from both ends. So the blame goes to the column that explains
    most of the others' losses, or else that has lost most with columns above suspicion. The rest
    are judged again without it. Once none is sure, those that are only suspected follow.
    """
    names, places = list(numbers), np.arange(len(numbers))
    past = np.array([_correlations(numbers, rows) for rows in old])
    for stretch, rows in enumerate(new):
        spoilt = {d.column for d in known if d.stretch == stretch and d.spoilt_share > SCRAMBLED}
        is_sound = np.array([name not in spoilt for name in names])
        today = _correlations(numbers, rows)
        while True:
            p_values = _chance_of_the_loss(past, today, is_sound)
            if not (is_sure := p_values * len(names) * len(new) < FALSE_SCRAMBLES).any():
                break
            usual, now = _links(past, today, is_sound & ~is_sure)
            fall = (usual.mean(axis=0) - now) / np.maximum(usual.std(axis=0), 1e-9)
            unexplained = {
                at: (_chance_of_the_loss(past, today, is_sound & (places != at)) < ERROR_RATE).sum()
                for at in np.flatnonzero(is_sure)
            }
            blamed = min(unexplained, key=lambda at: (unexplained[at], -fall[at]))
            is_sound[blamed] = False
            yield Drift(names[blamed], "scramble", stretch, rows, 1.0)
        if is_sound[names.index(TARGET)]:  # no column is of use for a spoilt target
            for at in np.flatnonzero(p_values < 0.5):
                yield Drift(names[at], "scramble", stretch, rows, 1.0, float(p_values[at]))


def _correlations(numbers: Mapping[str, Floats], rows: Integers) -> Floats:
    """Return the rank correlation of each pair of different columns. A constant one has none."""
    ranks = _unit_ranks(np.column_stack([values[rows] for values in numbers.values()]))
    return np.asarray(ranks.T @ ranks * (1 - np.eye(len(numbers))))


def _unit_ranks(table: Floats) -> Floats:
    """Return each column's ranks, centred and of length 1, so that products are correlations."""
    from scipy.stats import rankdata

    ranks = rankdata(np.where(np.isnan(table), -np.inf, table), axis=0)
    ranks -= ranks.mean(axis=0)
    return np.asarray(ranks / np.maximum(np.linalg.norm(ranks, axis=0), 1e-9))


def _links(past: Floats, today: Floats, partners: Mask) -> tuple[Floats, Floats]:
    """Return how far each column's correlations agree with the usual ones: in the past, and today.

    An old stretch is held to the mean of the others, or it would agree with its own noise.
    """
    of_the_others = (past.sum(axis=0) - past) / (len(past) - 1)
    usual = (past * of_the_others)[:, :, partners].sum(axis=2)
    return usual, (today * past.mean(axis=0))[:, partners].sum(axis=1)


def _chance_of_the_loss(past: Floats, today: Floats, partners: Mask) -> Floats:
    """Return each column's p-value for having lost most of its correlations, or 1 if it has not."""
    usual, now = _links(past, today, partners)
    p_values = [effect_beyond(was, link).p_value for was, link in zip(usual.T, now, strict=True)]
    has_lost = (now < SCRAMBLED * usual.mean(axis=0)) & (usual.mean(axis=0) > 0)
    return np.where(has_lost & partners, p_values, 1.0)
