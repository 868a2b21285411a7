"""Two runs side by side: their verdicts and times, and the exit code that those add up to."""

from collections.abc import Iterable
from dataclasses import dataclass

from ..comparison.decide import Verdict
from ..core.errors import Exit
from ..core.result import Key, Result, by_case
from ..store.results import Criteria
from .changes import REGRESSIONS, UNDECIDED, Change
from .data_verdicts import hold_to_data
from .timing import Timing, timings
from .triage import Pair, triage
from .verdicts import hold_to_bounds, judge_changes

RANK = {verdict: place for place, verdict in enumerate(Verdict)}


@dataclass
class Comparison:
    """The verdict on every case of two runs."""

    changes: list[Change]  # worst first
    times: list[Timing]
    criteria: Criteria
    complete: bool  # whether both runs finished, and some score was compared

    def having(self, *verdicts: Verdict) -> list[Change]:
        return [change for change in self.changes if change.verdict in verdicts]

    def fails(self, change: Change) -> bool:
        return change.verdict in REGRESSIONS or (self.criteria.exact and change.moved)

    @property
    def too_slow(self) -> list[Timing]:
        return [timing for timing in self.times if timing.too_slow]

    @property
    def exit(self) -> Exit:
        if any(map(self.fails, self.changes)) or self.too_slow:
            return Exit.REGRESSION
        return Exit.OK if self.complete and not self.having(*UNDECIDED) else Exit.NOT_MEASURED


def judge(
    before: Iterable[Result],
    after: Iterable[Result],
    criteria: Criteria | None = None,
    due: Iterable[Key] = (),
    runs: int = 1,
) -> Comparison:
    """Judge one run's results against another's, without fitting anything.

    `due` names cases that should have run, even if neither side has them. Where the results are
    only one of several equal parts of a run, `runs` says of how many.
    """
    criteria = criteria or Criteria()
    old = by_case(result for result in before if result.ran and not result.stream)
    new = by_case(after)
    keys = sorted(old.keys() | set(due) | {key for key in new if new[key][0].status != "skipped"})
    changes = [triage(key, old.get(key, []), new.get(key, [])) for key in keys]
    judge_changes(changes, criteria, runs)
    for change in changes:
        hold_to_bounds(change, new.get(change.key, []), criteria)
    hold_to_data(changes, old, new, criteria, runs)
    changes.sort(key=worst_first)

    matched = [_pairs(old[key], new[key]) for key in old.keys() & new.keys()]
    scored = [
        [pair for pair in pairs if pair[0].measured and pair[1].measured] for pairs in matched
    ]
    compared = any(later.measured for pairs in matched for _, later in pairs)
    times = timings(filter(None, scored), criteria.max_slowdown)
    return Comparison(changes, times, criteria, compared)


def worst_first(change: Change) -> tuple[int, bool, float]:
    """Within a verdict, a real table leads, and then the largest change."""
    size = abs(change.change) if change.moved and change.metric else 0
    return RANK[change.verdict], not change.split, -size


def _pairs(old: list[Result], new: list[Result]) -> list[Pair]:
    earlier = {result.seed: result for result in old}
    return [
        (earlier[later.seed], later) for later in new if not later.stream and later.seed in earlier
    ]
