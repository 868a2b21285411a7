"""From the effects of a whole run to a verdict on each of its changed cases."""

from collections import Counter
from collections.abc import Mapping, Sequence

from ..comparison.decide import Verdict, decide, is_suspect
from ..core.result import Result
from ..report.wording import interval, listed, number
from ..store.results import Criteria
from . import seed_findings, table_findings
from .changes import Breach, Change, Finding, Kind, Slice
from .findings import findings_of, labels_went_unjudged, never_recorded

OVER_SEEDS = (Kind.CASE, Kind.GROUP, Kind.MODEL)
# The luck of one fit has heavier tails than a t test allows for, so single seeds get less of the
# error rate than other kinds.
SEED_SHARE = 0.1
MOST_SLICES = 3  # of ours, in a summary
POOLED = "with the other cases of"


def judge_changes(changes: Sequence[Change], criteria: Criteria, runs: int = 1) -> None:
    """Give a verdict to each case whose scores moved. See `judging.judge` for `runs`."""
    moved = [change for change in changes if change.new_fits]
    for change in moved:
        change.findings = findings_of(change, criteria)
    pools = seed_findings.pools([change for change in moved if not change.split])
    among = _effects_sharing_the_error_rate(moved, [kind for kind, _ in pools], runs)
    for change in moved:
        for finding in change.findings:
            finding.verdict = decide(finding.effect, finding.limit, among[finding.kind])
        _conclude(change)
        change.needs_more_fits = _needs_more_fits(change, among)
    for (kind, name), members in sorted(pools.items(), key=lambda pool: len(pool[1])):
        _judge_pool(kind, name, members, among[kind])


def _effects_sharing_the_error_rate(
    changes: Sequence[Change], pools: list[Kind], runs: int
) -> dict[Kind, float]:
    """Count, for each kind, among how many effects one of that kind is judged."""
    counts = Counter(pools)
    for change in changes:
        counts += Counter(finding.kind for finding in change.findings) + change.passed_over
    # A case and its pools ask the same question, so those kinds split one error rate between them.
    share = dict.fromkeys(OVER_SEEDS, 1 / max(1, len(counts.keys() & set(OVER_SEEDS))))
    share[Kind.SEED] = SEED_SHARE
    return {kind: runs * count / share.get(kind, 1) for kind, count in counts.items()}


def _conclude(change: Change) -> None:
    """Give a case the worst verdict of its findings, or else that of its main metric."""
    main = change.findings[0]
    change.change, change.low, change.high, _ = main.effect
    if change.split:
        change.before, change.after = main.before, main.after
    for finding in change.findings:
        finding.is_traded = _is_a_trade(finding, change)
    counted = [finding for finding in change.findings if not finding.is_traded]
    failing = [finding for finding in counted if finding.verdict is Verdict.WORSE]
    change.slices = _slices(change.findings, failing)
    if failing:
        change.verdict = Verdict.WORSE
    elif any(finding.verdict is Verdict.INCONCLUSIVE for finding in counted):
        change.verdict = Verdict.INCONCLUSIVE
    elif absent := never_recorded(change):
        why = f"the old side has no score for {listed(absent)}; record it again on the old code"
        change.conclude(Verdict.NOT_MEASURED, why)
    elif main.verdict is not Verdict.NOISE:  # which leaves "fixed" as it is
        change.verdict = main.verdict
    reasons = [
        f"traded for {describe(finding)}" if finding.is_traded else describe(finding)
        for finding in change.findings[1:]
        if finding.needs_words(main)
    ]
    change.described = reasons.copy()
    if change.split and labels_went_unjudged(change) and not failing:
        reasons.append("its labels were only partly judged; record it again to have them in full")
    change.detail = "; ".join(filter(None, [change.detail, *reasons]))


def _is_a_trade(finding: Finding, change: Change) -> bool:
    """Tell whether a surely better model has paid for its gain on rows that nobody named.

    Labels count as traded only for a metric that looks at labels, such as balanced accuracy, and
    only if the recall of the average class has not fallen.
    """
    if change.findings[0].verdict is not Verdict.BETTER:
        return False
    if finding.kind is Kind.DECISIONS:
        drops = [recall.effect.change for recall in table_findings.recall_findings(change, 0)]
        return change.new_fits[0].reads_labels and bool(drops) and sum(drops) <= 0
    return finding.kind is Kind.SLICE


def _slices(findings: list[Finding], failing: list[Finding]) -> list[Slice]:
    """List each named slice that failed, and the one of ours in each column that holds most."""
    named = [f for f in failing if f.is_slice and f.kind is Kind.METRIC]
    ours = [f for f in findings if f.kind is Kind.SLICE and f.verdict is not Verdict.NOISE]
    ours = [finding for finding in ours if finding.effect.change > findings[0].limit.tolerance]
    if findings[0] not in failing:  # then a slice that fails the model must be among those shown
        ours.sort(key=lambda finding: finding not in failing)
    shown = [*_first_of_each(named, "rows"), *_first_of_each(ours, "column")[:MOST_SLICES]]
    return [Slice(f.rows, f.share, f.effect.change, f in failing, f.metric) for f in shown]


def _first_of_each(findings: list[Finding], attribute: str) -> list[Finding]:
    firsts: dict[str, Finding] = {}
    for finding in findings:
        firsts.setdefault(getattr(finding, attribute), finding)
    return list(firsts.values())


def describe(finding: Finding) -> str:
    """Put a finding in words, such as "recall on students 0.61 → 0.3"."""
    where = f" on {finding.rows}" if finding.rows else ""
    text = f"{finding.metric}{where} {number(finding.before)} → {number(finding.after)}"
    if finding.kind not in (Kind.METRIC, Kind.CASE):  # whose harm may be in points
        return text
    return f"{text}, harm {interval(*finding.effect[:3])}"


def _needs_more_fits(change: Change, among: Mapping[Kind, float]) -> bool:
    """Tell whether fits on other random streams could change the verdict."""
    if not change.split:
        return change.verdict is not Verdict.WORSE and any(
            is_suspect(case.effect, case.limit, among[Kind.CASE])
            or case.effect.high > case.limit.large
            for case in change.findings
            if case.kind is Kind.CASE
        )
    if change.new_fits[-1].stream:
        return False
    # A single pass over the table shows the luck of fits for the whole, but not for a slice.
    failing = [finding for finding in change.findings if finding.verdict is Verdict.WORSE]
    only_slices = all(finding.is_slice for finding in failing) and change.new_fits[0].passes == 1
    return change.verdict is Verdict.INCONCLUSIVE or (
        change.verdict is Verdict.WORSE and only_slices
    )


def _judge_pool(kind: Kind, name: str, members: list[Change], among: float) -> None:
    """Judge together the cases that were not sure alone. Each that moved that way follows suit."""
    members = [
        change for change in members if change.verdict not in (Verdict.WORSE, Verdict.BETTER)
    ]
    if len(members) < 2:
        return
    effect, limit = seed_findings.pooled_effect(members), members[0].findings[0].limit
    verdict = decide(effect, limit, among)
    for change in members:
        if verdict in (Verdict.NOISE, Verdict.INCONCLUSIVE):
            change.needs_more_fits |= is_suspect(effect, limit, among)
        elif change.change * effect.change > 0:
            change.findings.append(
                Finding(
                    kind,
                    change.metric,
                    effect,
                    limit,
                    rows=name,
                    verdict=verdict,
                    maximise=change.maximise,
                )
            )
            tolerated = verdict is Verdict.WORSE and change.change <= limit.tolerance
            own = Verdict.TOLERATED if tolerated else verdict
            if own is Verdict.WORSE or change.verdict in (Verdict.NOISE, Verdict.TOLERATED):
                change.conclude(own, f"{POOLED} {name}")
                change.needs_more_fits = False


def hold_to_bounds(change: Change, fits: Sequence[Result], criteria: Criteria) -> None:
    """Fail a case whose score is under a metric's `min` or over its `max`, changed or not."""
    scored = [fit for fit in fits if fit.measured and not (fit.stream or fit.probe)]
    if not scored or len(scored) < scored[0].folds or change.verdict is Verdict.BROKEN:
        return
    for metric, bounds in criteria.limits.get(change.model, {}).items():
        if metric in scored[0].scores:
            score = table_findings.whole_scores(scored, metric).first_stream
            if bounds.min is not None and score < bounds.min:
                breach = f"{metric} is {score:.4g}, under its min of {bounds.min:g}"
                change.breaches.append(Breach(metric, score, f"min {bounds.min:g}"))
            elif bounds.max is not None and score > bounds.max:
                breach = f"{metric} is {score:.4g}, over its max of {bounds.max:g}"
                change.breaches.append(Breach(metric, score, f"max {bounds.max:g}"))
            else:
                continue
            change.conclude(Verdict.WORSE, "; ".join(filter(None, [breach, change.detail])))
            change.needs_more_fits = False
