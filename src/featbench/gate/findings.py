"""Listing the effects that each changed case is judged by."""

from collections.abc import Iterator

from ..comparison.effect import effect_between, shown_values
from ..comparison.scores import scores_by_fit
from ..core.losses import WRONG_LABELS
from ..store.results import Criteria
from . import limits, seed_findings, table_findings
from .changes import Change, Finding, Kind


def findings_of(change: Change, criteria: Criteria) -> list[Finding]:
    """List every effect that both sides can be compared on, with the main metric's first."""
    metrics = _comparable_metrics(change)
    tolerance = criteria.tolerance_of(change.model, metrics[0])
    labels = list(_label_findings(change, tolerance))
    if not change.split:
        return [*seed_findings.case_findings(change, metrics, criteria), *labels]
    return [
        *table_findings.metric_findings(change, metrics, criteria),
        *table_findings.recall_findings(change, tolerance),
        *labels,
        *table_findings.slice_findings(change, tolerance),
    ]


def never_recorded(change: Change) -> list[str]:
    """Name the metrics and slices that the user asks for, and that the old side does not have."""
    comparable = [*_comparable_metrics(change), WRONG_LABELS.name]
    metrics = [name for name in change.new_fits[0].scores if name not in comparable]
    return metrics + table_findings.slices_never_recorded(change)


def labels_went_unjudged(change: Change) -> bool:
    """Tell whether a classifier's old side lacks the scores of its labels."""
    old, new = (WRONG_LABELS.name in fits[0].scores for fits in (change.old_fits, change.new_fits))
    return new and not old


def _comparable_metrics(change: Change) -> list[str]:
    """Name the user's metrics that both sides have, with the main one first."""
    old, new = change.old_fits[0].scores, change.new_fits[0].scores
    shared = [name for name in new if name in old and old[name].maximise == new[name].maximise]
    return [name for name in shared if name != WRONG_LABELS.name]


def _label_findings(change: Change, tolerance: float) -> Iterator[Finding]:
    """Yield what happened to a classifier's labels, which a metric such as AUC never looks at."""
    sides = change.old_fits, change.new_fits
    if all(WRONG_LABELS.name in fits[0].scores for fits in sides):
        before, after = (table_findings.whole_scores(fits, WRONG_LABELS.name) for fits in sides)
        limit = limits.for_safeguard(limits.WRONG_LABELS_RISE, tolerance)
        effect, values = effect_between(before, after), shown_values(before, after)
        yield Finding(Kind.DECISIONS, WRONG_LABELS.name, effect, limit, *values)
    # A sample has no recall by class, nor has an old baseline. This is the nearest that they have.
    has_recalls = all(table_findings.table_of(fits).classes for fits in sides)
    if not has_recalls and any(fit.mislabelled for fit in change.new_fits):
        before, after = (scores_by_fit(fits, lambda fit: fit.mislabelled, False) for fits in sides)
        limit = limits.for_safeguard(limits.RECALL_DROPS[0], tolerance)
        name = "mean recall that predict keeps of predict_proba's"
        effect = effect_between(before, after, scale=1)
        kept = 1 - before.value, 1 - after.value
        yield Finding(Kind.DECISIONS, name, effect, limit, *kept, maximise=True, in_points=True)
