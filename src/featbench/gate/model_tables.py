"""The two tables of a model's report: what happened to each metric, and on which rows.

Every change is a percentage of the old score, in the metric's own direction. So an AUC that got
worse is negative here, although its harm is positive.
"""

import math
from collections.abc import Iterable, Sequence

from ..comparison.decide import Verdict
from ..comparison.effect import Effect
from ..core.result import Result
from ..report.blocks import Tone
from ..report.document import Table
from ..report.scores import typical
from ..report.wording import HUGE, change_of_score, number, percent
from .changes import Change, Finding, Kind
from .seed_findings import pooled_effect

CHANGE = "change (95% interval)"
MOST_CASES = 8  # in a table of where
RESULTS = {
    Verdict.WORSE: "fails",
    Verdict.INCONCLUSIVE: "unsure",
    Verdict.BETTER: "better",
}
TONES: dict[str, Tone] = {"fails": "bad", "unsure": "doubt", "better": "good"}


def effect_of(cases: Sequence[Change]) -> Effect:
    """Return the harm to these cases together, or to the first if they cannot be pooled."""
    first = cases[0]
    if _can_be_pooled(cases):
        return pooled_effect(cases)
    return Effect(first.change, first.low, first.high, math.nan)


def _can_be_pooled(cases: Sequence[Change]) -> bool:
    return len(cases) > 1 and not cases[0].split and all(change.new_fits for change in cases)


def change_in_words(effect: Effect, maximise: bool, per: float = 1) -> str:
    """Write a harm as the change in its score. `per` is the old score, if the harm is in points."""
    if math.isnan(effect.change) or not per:
        return ""
    return change_of_score(effect.change / per, effect.low / per, effect.high / per, maximise)


def main_figures(cases: Sequence[Change]) -> list[str]:
    """Return the main metric's name, its score before and after, and its change."""
    first = cases[0]
    scores = [first.before, first.after]
    if _can_be_pooled(cases):
        scores = list(_pooled_scores(cases))
    change = change_in_words(effect_of(cases), first.maximise) if first.moved else ""
    return [first.metric, *map(number, scores), change]


def _pooled_scores(cases: Sequence[Change]) -> tuple[float, float]:
    """Average the cases before and after, on the seeds that their pooled change comes from."""
    seeds = set.intersection(*({fit.seed for fit in case.old_fits} for case in cases))

    def average(fits: Iterable[Result]) -> float:
        return typical([f.score for f in fits if not f.stream and (f.seed in seeds or not seeds)])

    return (
        average(fit for case in cases for fit in case.old_fits),
        average(fit for case in cases for fit in case.new_fits),
    )


def metrics_table(cases: Sequence[Change]) -> list[Table]:
    """Tabulate the user's metrics, and any safeguard on the labels that did not pass."""
    first = cases[0]
    if not first.metric or (len(cases) > 1 and not _can_be_pooled(cases)):
        return []
    header = ["metric", "before", "after", CHANGE, "limit", "result"]
    if not first.findings:
        rows = [[*main_figures(cases), "", ""]]
    elif len(cases) > 1:
        main = first.findings[0]
        rows = [
            [*main_figures(cases), _limit(main), _result(first.verdict, effect_of(cases), main)]
        ]
    else:
        main, *others = first.findings
        shown = [main, *(finding for finding in others if _is_worth_a_row(finding, main))]
        rows = [_finding_row(finding) for finding in shown]
    rows += [[name, "", number(score), "", bound, "fails"] for name, score, bound in first.breaches]
    return [_with_tones(header, rows)]


def _is_worth_a_row(finding: Finding, main: Finding) -> bool:
    is_users_metric = finding.kind in (Kind.METRIC, Kind.CASE) and not finding.rows
    return is_users_metric or finding.needs_words(main)


def _finding_row(finding: Finding) -> list[str]:
    name = f"{finding.metric} on {finding.rows}" if finding.rows else finding.metric
    scores = (None if math.isnan(score) else score for score in (finding.before, finding.after))
    change = change_in_words(finding.effect, finding.maximise, _old_score_if_in_points(finding))
    result = "traded" if finding.is_traded else _result(finding.verdict, finding.effect, finding)
    return [name, *map(number, scores), change, _limit(finding), result]


def _result(verdict: Verdict, effect: Effect, finding: Finding) -> str:
    """Say how an effect fares. One that is past its limit passes only because it may be luck."""
    passing = "may be luck" if effect.change > finding.limit.tolerance else "passes"
    return RESULTS.get(verdict, passing)


def _old_score_if_in_points(finding: Finding) -> float:
    return finding.before if finding.in_points else 1


def _limit(finding: Finding) -> str:
    limit = finding.limit.tolerance / (_old_score_if_in_points(finding) or math.nan)
    return percent(-limit if finding.maximise else limit) if limit < HUGE else ""


def where_table(cases: Sequence[Change]) -> list[Table]:
    """Tabulate the slices that got worse or, for several cases on formulas, the worst of those."""
    if len(cases) > 1:
        rows = [[change.key.id, *main_figures([change])[1:]] for change in cases[:MOST_CASES]]
        table = Table(["where", "before", "after", CHANGE], rows, compact=True)
        return [table] if any(change.metric for change in cases) else []
    (change,) = cases
    rows = [
        [
            found.rows,
            f"{found.share:.1%}",
            percent(-found.change if change.maximise else found.change),
            "fails" if found.fails else "",
        ]
        for found in change.slices
        if found.metric == change.findings[0].metric  # any other has a row among the metrics
    ]
    header = ["where", "share of rows", f"change in {change.metric}", "result"]
    return [_with_tones(header, rows)] if rows else []


def used_width(rows: Sequence[Sequence[str]]) -> int:
    """Count the columns up to the last one that has any text."""
    return 1 + max((at for row in rows for at, cell in enumerate(row) if cell), default=0)


def _with_tones(header: list[str], rows: list[list[str]]) -> Table:
    """Colour each row by its last cell, and leave out any last columns that are empty."""
    width = used_width(rows)
    tones = [TONES.get(row[-1], "") for row in rows]
    return Table(header[:width], [row[:width] for row in rows], compact=True, tones=tones)
