"""Checking against a baseline, another revision, another model or a stored run."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..core.errors import BadInput, Exit
from ..core.result import Result
from ..report.outcome import Outcome, Ruling
from ..run.runner import Runner
from ..store.results import Criteria, Run
from . import summary
from .causes import Causes, without_free_text
from .comparison import Comparison, compare
from .fitting import Binner, Fitting
from .plan import Plan
from .verdicts import OTHER_DATA, UNDECIDED, Change, Verdict


@dataclass(repr=False)
class Verdicts(Outcome):
    """A check's answer. Iterate over its cases, worst first, or look one up by its id."""

    changes: list[Change] = field(default_factory=list)

    def __iter__(self) -> Iterator[Change]:
        return iter(self.changes)

    def __len__(self) -> int:
        return len(self.changes)

    def __getitem__(self, which: int | str) -> Change:
        if isinstance(which, int):
            return self.changes[which]
        return {change.key.id: change for change in self.changes}[which]


def check(
    plan: Plan, runner: Runner, stop_at_failure: bool = False, binner: Binner | None = None
) -> Verdicts:
    fitting = Fitting(plan, runner, binner)
    comparison = fitting.until_decided(stop_at_failure)
    current = {result.key: result for result in fitting.results}
    before = [without_free_text(old, current.get(old.key)) for old in fitting.plan.before]
    run = Run(fitting.results, before=before, criteria=plan.criteria)
    return verdicts(comparison, run, _next_commands(comparison, plan))


def between(before: Run, after: Run, criteria: Criteria) -> Verdicts:
    """Of two stored runs."""
    kinds = [sorted({_kind(result) for result in run.cases}) for run in (before, after)]
    if not set(kinds[0]) & set(kinds[1]):
        first, second = (", ".join(kind) or "no cases" for kind in kinds)
        raise BadInput(f"the runs were made with other settings: {first}, against {second}")
    comparison = compare(before.cases, after.cases, criteria)
    comparison.complete &= before.complete and after.complete
    return verdicts(comparison, after)


def _kind(result: Result) -> str:
    return f"{result.suite} results " + (f"at {result.rows:,} rows" if result.rows else "on tables")


def verdicts(comparison: Comparison, run: Run, commands: Sequence[str] = ()) -> Verdicts:
    rulings = {result.key: Ruling("skip", result.message) for result in run.cases}
    for change in comparison.changes:
        failed = comparison.fails(change) or change.verdict in UNDECIDED
        told = f"{summary.case_line(change)}\n{change.traceback}"
        rulings[change.key] = Ruling("fail", told) if failed else Ruling()
    blocks = summary.summary(comparison, commands)
    return Verdicts(comparison.exit, blocks, run, rulings, comparison.changes)


def _next_commands(comparison: Comparison, plan: Plan) -> list[str]:
    """How to find the cause, and how to accept the change."""
    if plan.path is None:
        return []
    failing = [
        c for c in comparison.changes if comparison.fails(c) or c.verdict is Verdict.INCONCLUSIVE
    ]
    moved = [c for c in comparison.changes if c.detail.startswith(OTHER_DATA)]
    names = [change.model for change in [*failing, *moved, *comparison.too_slow]]  # type: ignore[attr-defined]
    if comparison.exit is Exit.OK:
        names = [c.model for c in comparison.having(Verdict.BETTER, Verdict.FIXED, Verdict.NEW)]
    options: list[Any] = [plan.scope.shown(plan.path), f"--model={','.join(dict.fromkeys(names))}"]
    options += plan.scope.options("feature", "condition")
    commands = [["accept", *options, "--reason", "why this is right"]] * bool(names)
    if Causes.joined(change.causes for change in failing).versions:
        commands.insert(0, ["scan", *options])
    if moved:  # which judges the old code and the new on today's rows
        commands.insert(0, ["check", "--against", "origin/main", *options[1:]])
    return [shlex.join(["featbench", *command]) for command in commands]
