"""What a reviewer can do about one model's verdict."""

import shlex
from collections.abc import Sequence

from ..comparison.decide import Verdict
from ..report.document import Block, Code, Text
from .causes import Causes
from .changes import UNDECIDED, Change
from .judging import Comparison
from .plan import Plan
from .triage import OTHER_DATA

WORTH_KEEPING = (Verdict.BETTER, Verdict.FIXED, Verdict.NEW)


def next_step(cases: Sequence[Change], comparison: Comparison, plan: Plan | None) -> list[Block]:
    """Say what to do about cases that share a verdict. With a baseline, give the commands."""
    first = cases[0]
    is_slow = any(timing.model == first.model for timing in comparison.too_slow)
    fails = comparison.fails(first) or is_slow
    is_unsure = first.verdict is Verdict.INCONCLUSIVE
    if plan is None or plan.path is None:
        if first.verdict is Verdict.WORSE:
            return [Text("Next: mend the cause, or raise the limit if the loss is meant.")]
        if is_unsure and not first.notes:
            return [Text("Next: judge it on more rows or seeds.")]
        return []

    models = ",".join(dict.fromkeys(case.model for case in cases))
    selection = [f"--model={models}", *plan.scope.options("feature", "condition")]
    baseline = plan.scope.shown(plan.path)
    accept = ["accept", baseline, *selection, "--reason", "why this is right"]
    if any(map(_is_on_other_data, cases)):
        advice = "judge the old code and the new on today's rows, and then accept those rows."
        commands = [["check", "--against", "origin/main", *selection], accept]
    elif (fails or is_unsure) and Causes.joined(case.causes for case in cases).versions:
        advice = "find the release that did it, or accept the change if it is meant."
        commands = [["scan", baseline, *selection], accept]
    elif fails or is_unsure:
        advice, commands = "mend the cause, or accept the change if it is meant.", [accept]
    elif first.verdict in WORTH_KEEPING or (first.rows_added and first.verdict not in UNDECIDED):
        advice, commands = "accept it, so that later checks are held to this result.", [accept]
    else:
        return []
    lines = (shlex.join(["featbench", *command]) for command in commands)
    return [Text(f"Next: {advice}"), Code("\n".join(lines))]


def _is_on_other_data(change: Change) -> bool:
    has_lost_rows = bool(change.rows_dropped) and change.verdict in UNDECIDED
    return has_lost_rows or change.detail.startswith(OTHER_DATA)
