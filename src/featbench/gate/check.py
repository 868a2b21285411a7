"""Checking against a baseline, another revision, another model or a stored run."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TypeVar

from ..core.errors import BadInput
from ..core.migrations import without_free_text
from ..core.result import Key, Result, by_case
from ..report.outcome import Outcome, Ruling
from ..run.runner import Runner
from ..store.results import Criteria, Run
from . import summary
from .changes import UNDECIDED, Change
from .fitting import Fitting
from .judging import Comparison, judge, worst_first
from .plan import Plan
from .table_scoring import TableScorer

Keyed = TypeVar("Keyed", Change, Result)


@dataclass(repr=False)
class Verdicts(Outcome):
    """A check's answer: an outcome that is also a list of `Change`, one for each case.

    The worst case comes first. Look one up by its position or by its id, as in
    `verdicts["customers-churn-clean"]`.
    """

    changes: list[Change] = field(default_factory=list)

    def __iter__(self) -> Iterator[Change]:
        return iter(self.changes)

    def __len__(self) -> int:
        return len(self.changes)

    def __getitem__(self, which: int | str) -> Change:
        if isinstance(which, int):
            return self.changes[which]
        return {change.key.id: change for change in self.changes}[which]


@dataclass
class Checked:
    """A plan that has been fitted and judged, and not yet put in words."""

    plan: Plan
    comparison: Comparison
    run: Run

    @classmethod
    def of(cls, fitting: Fitting, comparison: Comparison) -> "Checked":
        """Keep both sides' results, without what they hold for each row."""
        plan, after = fitting.plan, [result.without_rows() for result in fitting.results]
        current = {result.key: result for result in after}
        before = [
            without_free_text(old.without_rows(), current.get(old.key)) for old in plan.before
        ]
        return cls(plan, comparison, Run(after, before=before, criteria=plan.criteria))

    def first_fits(self, key: Key) -> tuple[Result | None, Result | None]:
        """Return a case's first result on the old side and on the new."""
        old, new = (by_case(side).get(key) for side in (self.run.before, self.run.cases))
        return old[0] if old else None, new[0] if new else None

    def adopt(self, key: Key, other: "Checked") -> None:
        """Take one case's verdict and results from another check."""

        def swapped(mine: list[Keyed], theirs: list[Keyed]) -> list[Keyed]:
            return [one for one in mine if one.key != key] + [t for t in theirs if t.key == key]

        changes = swapped(self.comparison.changes, other.comparison.changes)
        self.comparison.changes = sorted(changes, key=worst_first)
        self.comparison.complete |= other.comparison.complete
        self.run.cases = swapped(self.run.cases, other.run.cases)
        self.run.before = swapped(self.run.before, other.run.before)

    def verdicts(self) -> Verdicts:
        return _verdicts(self.comparison, self.run, self.plan)


def check(plan: Plan, runner: Runner, stop_at_failure: bool = False) -> Verdicts:
    """Fit the plan's cases, and judge them against its stored results."""
    return checked(plan, runner, stop_at_failure).verdicts()


def checked(
    plan: Plan, runner: Runner, stop_at_failure: bool = False, scorer: TableScorer | None = None
) -> Checked:
    """Do all of `check` but the summary."""
    fitting = Fitting(plan, runner, scorer)
    return Checked.of(fitting, fitting.until_decided(stop_at_failure))


def between(before: Run, after: Run, criteria: Criteria) -> Verdicts:
    """Judge one stored run against another, without fitting."""
    kinds = [sorted({_kind(result) for result in run.cases}) for run in (before, after)]
    if not set(kinds[0]) & set(kinds[1]):
        first, second = (", ".join(kind) or "no cases" for kind in kinds)
        raise BadInput(f"the runs were made with other settings: {first}, against {second}")
    comparison = judge(before.cases, after.cases, criteria)
    comparison.complete &= before.complete and after.complete
    return _verdicts(comparison, after)


def _kind(result: Result) -> str:
    return f"{result.suite} results " + (f"at {result.rows:,} rows" if result.rows else "on tables")


def _verdicts(comparison: Comparison, run: Run, plan: Plan | None = None) -> Verdicts:
    rulings = {result.key: Ruling("skip", result.message) for result in run.cases}
    for change in comparison.changes:
        failed = comparison.fails(change) or change.verdict in UNDECIDED
        message = f"{summary.case_line(change)}\n{change.traceback}"
        rulings[change.key] = Ruling("fail", message) if failed else Ruling()
    blocks = summary.summary(comparison, plan)
    for change in comparison.changes:
        change.old_fits, change.new_fits = [], []  # they may hold a prediction for every row
    return Verdicts(comparison.exit, blocks, run, rulings, comparison.changes)
