"""What came before in the same series: lags, seasons and windows. And the calendar.

A row sees only targets that are at least the horizon older than itself. Other columns are known as
soon as their rows are, so it sees those from one step back.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from ...core.types import Array, Floats, Integers
from ..family import Family
from ..formulas.durations import as_span, in_days
from ..formulas.identities import BY, by
from ..formulas.operation import Operation, Tables
from ..formulas.readers import DATE, NUMBER
from ..formulas.terms import Term, call, weighted_sum
from ..pool import SIGNIFICANT_SCORE, FormulaPool
from ..screen import left_by_a_line
from ..timeline import Timeline

SEASONS = (1, 7, 364)  # in days; this year ends on the same weekday
SEASONS_IN_STEPS = (7, 12, 24, 52)  # where the time is a mere number
WINDOWS = (4, 13, 52)  # in steps
MONTH, SHORTEST_MONTH = 365.25 / 12, 28
RECENT_LAGS = 3
MAX_UNKNOWN_SHARE = 0.1
SCANNED_LAGS = 31
SCANNED_COLUMNS, MOVING_COLUMNS, SERIES_KEYS = 12, 4, 6  # how many of the best columns are tried
MIN_MEMORY = 0.3  # the correlation of a column with its own past
MIN_UNIQUE_SHARE = 0.99  # of the rows, since a few may have been entered twice
BETTER_SERIES = 0.98  # a key joins the series if it leaves less than this share of the error

Keys = tuple[Term, ...]


def learn_history(rows: Array, values: Floats, times: Floats, *spans_and_series: object) -> Tables:
    """Keep the training rows. The features of one search share these arrays."""
    series = spans_and_series[-1]
    if not isinstance(series, np.ndarray):
        series = np.zeros(len(rows), "u8")
    return {"digests": rows["digest"], "values": values, "times": times, "series": series}


def past(
    learnt: Tables,
    rows: Array,
    values: Floats,
    times: Floats,
    ages: Sequence[str | float],
    series: Integers | None,
) -> tuple[Floats, list[Integers]]:
    """Put the training rows and the given ones in order, with one mean for each series and moment.

    Also return, for each given row, where its series starts among those means, and where it stops
    being at least each of these ages older. A training row that is given again counts once.
    """
    series = np.zeros(len(rows), "u8") if series is None else series
    is_given = np.isfinite(values) & np.isfinite(times)
    kept = np.flatnonzero(np.isin(learnt["series"], np.unique(series)))
    kept = kept[np.isfinite(learnt["values"][kept]) & np.isfinite(learnt["times"][kept])]
    if is_given.any():
        stored = by(learnt["digests"][kept], np.round(learnt["times"][kept] * 86_400))
        given = by(rows["digest"][is_given], np.round(times[is_given] * 86_400))
        kept = kept[~np.isin(stored, given)]
    codes = np.unique(np.r_[learnt["series"][kept], series], return_inverse=True)[1]
    moments, ranks = np.unique(np.r_[learnt["times"][kept], times[is_given]], return_inverse=True)
    offsets = codes[len(kept) :] * len(moments)
    cells = np.r_[codes[: len(kept)] * len(moments), offsets[is_given]] + ranks
    cells, members = np.unique(cells, return_inverse=True)
    sums = np.bincount(members, np.r_[learnt["values"][kept], values[is_given]], len(cells))
    means = sums / np.bincount(members, minlength=len(cells))

    # The slack keeps rounding from hiding a row that is exactly as old as is asked for.
    now = np.nan_to_num(times + 4 * np.spacing(np.abs(times)), nan=-np.inf)
    counts = [0, *(moments.searchsorted(now - in_days(age), "right") for age in ages)]
    return np.append(means, np.nan), [cells.searchsorted(offsets + count) for count in counts]


def lag(
    learnt: Tables,
    rows: Array,
    values: Floats,
    times: Floats,
    age: str | float,
    series: Integers | None = None,
) -> Floats:
    """Return the series' latest value that is at least `age` older than each row."""
    means, (first, end) = past(learnt, rows, values, times, [age], series)
    return np.where(end > first, means[end - 1], np.nan)


def past_mean(
    learnt: Tables,
    rows: Array,
    values: Floats,
    times: Floats,
    age: str | float,
    until: str | float,
    series: Integers | None = None,
) -> Floats:
    """Average the series from `age` back to `until`. Where that is empty, take the value before."""
    means, (first, end, start) = past(learnt, rows, values, times, [age, until], series)
    start = np.maximum(first, np.minimum(start, end - 1))
    # In this order, the stretches between windows, which reduceat also adds up, are short.
    order = np.argsort(start, kind="stable")
    sums = np.empty(len(rows))
    sums[order] = np.add.reduceat(means, np.column_stack([start, end])[order].ravel())[::2]
    return np.where(end > start, sums / (end - start), np.nan)


def or_else(values: Floats, others: Floats) -> Floats:
    return np.where(np.isnan(values), others, values)


OR_ELSE = Operation("or_else", or_else, "{0}, or where that is unknown {1}")
LAG = Operation("lag", lag, "{0} {2} earlier{by}", learn_history, looks_back=True, holds_rows=True)
PAST_MEAN = Operation(
    "past_mean",
    past_mean,
    "the mean of {0} from {2} to {3} earlier{by}",
    learn_history,
    looks_back=True,
    holds_rows=True,
)


class _Series:
    """Writes the terms that look back along the series that some keys name."""

    def __init__(self, pool: FormulaPool, timeline: Timeline, keys: Sequence[Term]) -> None:
        self.time, self.keys = timeline.time, tuple(keys)
        self._sample = pool.sample
        self._by = [call(BY, *keys)] if keys else []
        evaluate = pool.sample.all_training_rows
        times = evaluate(self.time)
        names = evaluate(self._by[0]) if keys else np.zeros(len(times))
        order = np.lexsort([times, names])
        gaps = np.diff(times[order])[np.diff(names[order]) == 0]
        self.step = float(np.median(gaps[gaps > 0])) if (gaps > 0).any() else math.nan
        self.span, self.youngest = float(np.ptp(times)), self.step
        if self.time.op == DATE and self.step >= SHORTEST_MONTH:
            # Months differ in length, and an age that is a day too long would skip one.
            n_months = round(self.step / MONTH)
            if abs(self.step - n_months * MONTH) < MONTH - SHORTEST_MONTH + 0.1:
                self.step = n_months * MONTH
                self.youngest = math.floor(self.step - (MONTH - SHORTEST_MONTH) + 1e-9)

    def older(self, age: float, steps: float) -> float:
        """Go so many steps further back. Months are rounded down to whole days."""
        further = steps * self.step
        return age + (math.floor(further) if self.youngest < self.step else further)

    def lag(self, values: Term, age: float) -> Term:
        return call(LAG, values, self.time, self._written(age), *self._by)

    def mean(self, values: Term, age: float, steps: float) -> Term:
        spans = self._written(age), self._written(self.older(age, steps))
        return call(PAST_MEAN, values, self.time, *spans, *self._by)

    def filled(self, term: Term, recent: Term) -> Term:
        """If many rows have no past so long, give them their series' level and not a median."""
        unknown = np.isnan(self._sample.values(term)).mean()
        return call(OR_ELSE, term, recent) if MAX_UNKNOWN_SHARE < unknown < 1 else term

    def telling_lags(self, values: Term, youngest: float, signal: Floats) -> list[Term]:
        """Return the lag from this age on that follows the signal best, if one surely does."""
        sample, evaluate = self._sample, self._sample.all_training_rows
        keys = [evaluate(key) for key in self._by]
        learnt = learn_history(
            evaluate.rows, evaluate(values), evaluate(self.time), youngest, *keys
        )
        ages = [self.older(youngest, n) for n in range(SCANNED_LAGS)]
        series = sample.values(self._by[0]) if self._by else None
        unknown, times = np.full(sample.n_rows, np.nan), sample.values(self.time)
        means, (first, *ends) = past(learnt, sample.rows, unknown, times, ages, series)
        lags = np.array([np.where(end > first, means[end - 1], np.nanmean(means)) for end in ends])
        scores = np.nan_to_num(abs(np.corrcoef(signal, lags)[0, 1:])) * np.sqrt(sample.n_rows)
        return [self.lag(values, ages[scores.argmax()])] if scores.max() > SIGNIFICANT_SCORE else []

    def seasons(self) -> list[float]:
        """List the cycles that are some steps long, and that the rows have been through."""
        lengths = SEASONS if self.time.op == DATE else [n * self.step for n in SEASONS_IN_STEPS]
        return [length for length in lengths if 3 * self.step < length < 0.9 * self.span]

    def _written(self, age: float) -> str | float:
        return as_span(age) if self.time.op == DATE else float(f"{age:.12g}")


def propose(pool: FormulaPool) -> Iterator[Term]:
    """Yield the parts of each date, and the past of the target and of the best columns."""
    yield from pool.sample.date_parts
    if not (timeline := pool.sample.timeline):
        return
    own = _naming_keys(pool, timeline) if timeline.series is None else timeline.series
    telling = _telling_keys(pool, timeline, own) if timeline.series is None else own
    series = _Series(pool, timeline, telling)
    if math.isnan(series.step):
        return
    if timeline.horizon:
        for target in pool.sample.target_terms[:2]:
            yield from _past_targets(series, target, timeline.horizon)
            if own or telling:  # all the series together may move first
                others = _Series(pool, timeline, () if own == telling else own)
                others.step, others.youngest = series.step, series.youngest
                yield from _past_targets(others, target, timeline.horizon, in_full=False)
        yield from _other_cycles(pool, series, timeline.horizon)
    if own and own != telling:
        series = _Series(pool, timeline, own)
    if not math.isnan(series.step):
        yield from _past_columns(pool, series, timeline.horizon or series.youngest)


def _past_columns(pool: FormulaPool, series: _Series, horizon: float) -> Iterator[Term]:
    """Yield each column's most telling lag, and how the best ones have moved of late."""
    own = (*series.keys, series.time)
    columns = [term for term in pool.columns if term.op == NUMBER and term not in own]
    for column in columns[:SCANNED_COLUMNS]:
        yield from series.telling_lags(column, series.youngest, pool.additive_residuals[:, 0])
    for column in columns[:MOVING_COLUMNS]:
        yield series.mean(column, series.youngest, WINDOWS[0])
        for age in dict.fromkeys([series.youngest, max(series.youngest, horizon)]):
            earlier = series.lag(column, age)
            # If a column keeps nothing of its past, its change says no more than it does itself.
            if (
                np.corrcoef(pool.sample.clipped(column), pool.sample.clipped(earlier))[0, 1]
                > MIN_MEMORY
            ):
                yield weighted_sum((column, 1), (earlier, -1))


def _other_cycles(pool: FormulaPool, series: _Series, horizon: float) -> Iterator[Term]:
    """Yield the lag that best explains what the recent past does not, of whatever length."""
    for target in pool.sample.target_terms[:1]:
        recent = [series.lag(target, horizon), series.mean(target, horizon, WINDOWS[1])]
        left = left_by_a_line(list(pool.sample.matrix(recent)), pool.target)
        yield from series.telling_lags(target, horizon, left[:, 0])


def _past_targets(
    series: _Series, target: Term, horizon: float, in_full: bool = True
) -> Iterator[Term]:
    latest = series.lag(target, horizon)
    yield latest
    yield weighted_sum((latest, 1), (series.lag(target, series.older(horizon, 1)), -1))
    yield series.mean(target, horizon, WINDOWS[0])
    if not in_full:
        return
    yield from (series.lag(target, series.older(horizon, n)) for n in range(1, RECENT_LAGS))
    yield from (series.mean(target, horizon, steps) for steps in WINDOWS[1:])
    for season in series.seasons():
        age = math.ceil(horizon / season - 1e-9) * season
        # The last is the value a season ago, moved by as much as the series has moved since.
        recent, then = (series.mean(target, at, WINDOWS[1]) for at in (horizon, horizon + age))
        once, twice = series.lag(target, age), series.lag(target, age + season)
        for term in (once, twice, weighted_sum((once, 1), (recent, 1), (then, -1))):
            yield series.filled(term, recent)


def _naming_keys(pool: FormulaPool, timeline: Timeline) -> Keys:
    """Return the keys of fewest levels that give each series one row a moment, if any do."""
    evaluate, keys = pool.sample.all_training_rows, pool.keys[:SERIES_KEYS]
    moments = np.unique(evaluate(timeline.time), return_inverse=True)[1].astype("u8")
    for options in ([()], combinations(pool.keys, 1), combinations(keys, 2)):
        for key_set in sorted(options, key=lambda keys: math.prod(map(pool.sample.n_levels, keys))):
            cells = by(moments, *(evaluate(call(BY, key)) for key in key_set))
            if len(np.unique(cells)) > MIN_UNIQUE_SHARE * len(cells):
                return key_set
    return ()


def _telling_keys(pool: FormulaPool, timeline: Timeline, own: Keys) -> Keys:
    """Return the keys whose recent past foretells the target clearly best, or else `own`."""
    sample, target = pool.sample, pool.target[:, 0]

    def error(keys: Sequence[Term]) -> float:
        series = _Series(pool, timeline, keys)
        if math.isnan(series.step) or not sample.target_terms:
            return math.inf
        recent = series.mean(
            sample.target_terms[0], timeline.horizon or series.youngest, WINDOWS[0]
        )
        return float(1 - np.nan_to_num(np.corrcoef(sample.clipped(recent), target)[0, 1]) ** 2)

    keys: Keys = ()
    best = error(keys)
    while errors := {
        key: error([*keys, key]) for key in pool.keys[:SERIES_KEYS] if key not in keys
    }:
        key = min(errors, key=lambda key: errors[key])
        if not errors[key] < BETTER_SERIES * best:
            break
        keys, best = (*keys, key), errors[key]
    return keys if best < BETTER_SERIES * error(own) else own


FAMILY = Family(propose, operations=(LAG, PAST_MEAN, OR_ELSE), for_trees="whole")
