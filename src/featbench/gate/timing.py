"""How long each model took before and after, and whether that is too slow."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from .triage import Pair

ONE_ROW = "one row"
# What is timed, with its field in a result and the rise in seconds that is put down to the timer.
TIMED = {
    "fit": ("fit_seconds", 0.1),
    "predict": ("predict_seconds", 0.01),
    ONE_ROW: ("row_seconds", 0.00005),
}


@dataclass(frozen=True)
class Timing:
    """One model's seconds: each case's median over seeds, summed over cases (one row: the mean)."""

    model: str
    what: str
    before: float
    after: float
    too_slow: bool


class _Medians(NamedTuple):
    before: float
    after: float
    fits: int


def timings(cases: Iterable[list[Pair]], max_slowdown: float | None) -> list[Timing]:
    """Compare the times of each model, given each case's pairs of fits that have scores."""
    medians = defaultdict(list)
    for pairs in cases:
        for what, (field, _) in TIMED.items():
            before, after = (
                median(getattr(pair[side], field) for pair in pairs) for side in (0, 1)
            )
            if before and after:
                medians[pairs[0][0].model, what].append(_Medians(before, after, len(pairs)))
    found = []
    for (model, what), by_case in sorted(medians.items(), key=lambda item: item[0][0]):
        before, after = sum(case.before for case in by_case), sum(case.after for case in by_case)
        added = sum((case.after - case.before) * case.fits for case in by_case)
        if what == ONE_ROW:
            before, after = before / len(by_case), after / len(by_case)
            added = after - before
        too_slow = after > before * (max_slowdown or math.inf) and added > TIMED[what][1]
        found.append(Timing(model, what, before, after, too_slow))
    return found
