"""Two runs side by side: verdicts, times, and the exit code that they add up to."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median

from ..core.errors import Exit
from ..core.result import Key, Result, by_case
from ..store.results import Criteria
from .evidence import settle
from .verdicts import REGRESSIONS, UNDECIDED, Change, Verdict, triage

# What is timed, with the rise in seconds that is put down to the timer.
TIMED = {
    "fit": ("fit_seconds", 0.1),
    "predict": ("predict_seconds", 0.01),
    "one row": ("row_seconds", 0.00005),
}


@dataclass(frozen=True)
class Timing:
    """Seconds: each case's median over its seeds, summed over cases (one row: their mean)."""

    model: str
    what: str
    before: float
    after: float
    too_slow: bool


@dataclass
class Comparison:
    changes: list[Change]  # worst first
    times: list[Timing]
    criteria: Criteria
    complete: bool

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


def compare(
    before: Iterable[Result],
    after: Iterable[Result],
    criteria: Criteria | None = None,
    due: Iterable[Key] = (),
) -> Comparison:
    """`due` names cases that should have run, even if neither side has them."""
    criteria = criteria or Criteria()
    old = by_case(result for result in before if result.ran and not result.stream)
    new = by_case(after)
    keys = sorted(old.keys() | set(due) | {key for key in new if new[key][0].status != "skipped"})
    changes = [triage(key, old.get(key, []), new.get(key, [])) for key in keys]
    settle(changes, criteria)
    rank = {verdict: place for place, verdict in enumerate(Verdict)}
    # A real table leads, and then the largest change.
    changes.sort(
        key=lambda c: (rank[c.verdict], not c.split, -abs(c.change) if c.moved and c.metric else 0)
    )
    matched = [
        [
            (earlier, later)
            for earlier in old[key]
            for later in new[key]
            if (earlier.seed, 0) == (later.seed, later.stream)
        ]
        for key in old.keys() & new.keys()
    ]
    scored = [
        [pair for pair in pairs if pair[0].measured and pair[1].measured] for pairs in matched
    ]
    anything = any(later.measured for pairs in matched for _, later in pairs)
    return Comparison(changes, _times(filter(None, scored), criteria), criteria, anything)


def _times(cases: Iterable[list[tuple[Result, Result]]], criteria: Criteria) -> list[Timing]:
    medians = defaultdict(list)
    for pairs in cases:
        for what, (field, _) in TIMED.items():
            sides = [median(getattr(pair[side], field) for pair in pairs) for side in (0, 1)]
            if all(sides):
                medians[pairs[0][0].model, what].append([*sides, len(pairs)])
    times = []
    for (model, what), found in sorted(medians.items(), key=lambda item: item[0][0]):
        each = len(found) if what == "one row" else 1
        before, after = (sum(case[side] for case in found) / each for side in (0, 1))
        added = after - before if what == "one row" else sum((b - a) * n for a, b, n in found)
        slow = after > before * (criteria.max_slowdown or float("inf")) and added > TIMED[what][1]
        times.append(Timing(model, what, before, after, slow))
    return times
