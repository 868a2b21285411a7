"""The effects that a case on a whole table is judged by: metrics, decisions and slices."""

import math
from collections.abc import Iterator, Sequence

from ..comparison.decide import Limit
from ..comparison.effect import effect_between, paired_values, shown_values
from ..comparison.scores import metric_by_fit
from ..core.losses import NRMSD
from ..core.result import NEGLIGIBLE, Result, Scores, TableScores
from ..report.scores import target_spread
from ..store.results import Criteria
from . import limits, slices
from .changes import Change, Finding, Kind


def table_of(fits: Sequence[Result]) -> TableScores:
    return fits[0].table or TableScores()


def whole_scores(fits: Sequence[Result], metric: str) -> Scores:
    """Return a case's scores by block if it has them, and by fit if it does not."""
    return table_of(fits).whole.get(metric) or metric_by_fit(fits, metric)


def metric_findings(
    change: Change, metrics: Sequence[str], criteria: Criteria
) -> Iterator[Finding]:
    """Yield each metric on the whole table, and then on each slice that the user named."""
    old, new = _old_named_slices(change), table_of(change.new_fits).named
    wholes = {
        metric: (whole_scores(change.old_fits, metric), whole_scores(change.new_fits, metric))
        for metric in metrics
    }
    for metric, (before, after) in wholes.items():
        yield _metric_finding(change, metric, before, after, criteria)
    for key in (key for key in new if key in old):
        for metric, (old_whole, new_whole) in wholes.items():
            if (was := old[key].get(metric)) and (now := new[key].get(metric)):
                finding = _metric_finding(change, metric, was, now, criteria, abs(old_whole.value))
                finding.rows, finding.share = slice_name(key), now.rows / max(new_whole.rows, 1)
                yield finding


def _metric_finding(
    change: Change,
    metric: str,
    before: Scores,
    after: Scores,
    criteria: Criteria,
    fallback: float = 0,
) -> Finding:
    """The harm is a share of the old score, or of `fallback` where that was zero."""
    was, now = shown_values(before, after)
    scale = abs(was) or fallback
    if metric == NRMSD.name:
        scale = max(scale, NEGLIGIBLE)
    limit = limits.for_table(criteria.tolerance_of(change.model, metric))
    name, unit = _in_users_units(change, metric)
    effect = effect_between(before, after, scale)
    return Finding(
        Kind.METRIC, name, effect, limit, was * unit, now * unit, maximise=after.maximise
    )


def _in_users_units(change: Change, metric: str) -> tuple[str, float]:
    """Return the name to show, and the factor that takes a table's NRMSD to its RMSE."""
    if metric != NRMSD.name:
        return metric, 1.0
    return "RMSE", target_spread(change.old_fits + change.new_fits)


def slice_name(key: str) -> str:
    """Return the user's name for a slice, without the digest of its rows that follows it."""
    return key.rpartition("@")[0]


def _old_named_slices(change: Change) -> dict[str, dict[str, Scores | None]]:
    """Return the old side's named slices, by the keys that they have on the new side.

    On the same data, other rows mean another condition. On changed data, the name has to do.
    """
    old, new = table_of(change.old_fits).named, table_of(change.new_fits).named
    rows = change.new_fits[0].row_change
    if not (change.causes.columns or (rows and not rows.same)):
        return old
    by_name = {slice_name(key): scores for key, scores in old.items()}
    return {key: by_name[slice_name(key)] for key in new if slice_name(key) in by_name}


def slices_never_recorded(change: Change) -> list[str]:
    """Name the user's slices that the two sides cannot be compared on."""
    old, new = _old_named_slices(change), table_of(change.new_fits).named
    return [
        f"the slice {slice_name(key)}"
        for key in new
        if key not in old
        or any(old[key].get(metric) and not now for metric, now in new[key].items())
    ]


def recall_findings(change: Change, tolerance: float) -> Iterator[Finding]:
    """Yield how far the recall of each class fell, in points."""
    old, new = table_of(change.old_fits), table_of(change.new_fits)
    for position in (position for position in new.classes if position in old.classes):
        before, after = old.classes[position], new.classes[position]
        name = f"recall of class {new.class_names.get(position, f'#{position}')}"
        effect = effect_between(before, after, scale=1)
        limit = limits.for_recall(1 - before.value, tolerance)
        recalls = 1 - before.value, 1 - after.first_stream
        yield Finding(Kind.DECISIONS, name, effect, limit, *recalls, maximise=True, in_points=True)


def slice_rises(old_fits: Sequence[Result], new_fits: Sequence[Result]) -> list[slices.Rise]:
    """Measure each of our own slices by the main metric."""
    old, new, metric = table_of(old_fits), table_of(new_fits), new_fits[0].main_metric
    if not (old.found and new.found and new.whole):
        return []
    whole = paired_values(whole_scores(old_fits, metric), whole_scores(new_fits, metric))
    return slices.rises(old, new, metric, whole)


def slice_findings(change: Change, tolerance: float) -> list[Finding]:
    """Return the slices that may hold the added loss, with those that hold most of it first.

    Each is sure only if it rose more than the table did.
    """
    rises = slice_rises(change.old_fits, change.new_fits)
    name, unit = _in_users_units(change, change.new_fits[0].main_metric)
    limit = limits.for_safeguard(limits.SLICE_RISE, tolerance)
    findings = [
        Finding(
            Kind.SLICE,
            name,
            effect_between(rise.before, rise.after, rise.scale, null=rise.table_harm),
            limit if slices.matters(rise, rises) else Limit(math.inf),
            rise.before.value * unit,
            rise.after.first_stream * unit,
            rise.rows,
            rise.share,
            column=rise.column,
            maximise=change.maximise,
        )
        for rise in slices.shortlist(rises)
    ]
    change.passed_over[Kind.SLICE] = len(rises) - len(findings)
    return findings
