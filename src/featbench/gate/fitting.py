"""Running the gate's cases, with further fits only where the answer is still open."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

from ..core.case import CLEAN, Case
from ..core.result import OUTPUT, Key, Result
from ..core.scope import MIN_SEEDS
from ..data.tables import Folded
from ..run.runner import Runner, in_order
from ..stats.paired import Pairs
from . import bins, evidence
from .causes import Causes
from .comparison import Comparison, compare
from .plan import Plan
from .summary import case_line
from .verdicts import REGRESSIONS, Verdict, noise_bound, triage

STREAM_ROUNDS = (1, 2), (3, 4)


class Binner:
    """Bins each table once, in a worker of the stack whose columns should name the slices."""

    def __init__(self) -> None:
        self._binned: dict[tuple[str, bool], bins.Binned] = {}

    def summed(self, case: Case, result: Result, runner: Runner) -> Result:
        if result.errors is None or not isinstance(case.source, Folded):
            return result
        if (place := (case.feature, result.nrmsd is None)) not in self._binned:
            self._binned[place] = runner.call(partial(bins.binned, case.source, place[1]))
        return self._binned[place].summed(result)


class Fitting:
    """Fits a plan's cases, to record them or to judge them against its stored results."""

    def __init__(self, plan: Plan, runner: Runner, binner: Binner | None = None) -> None:
        self.plan, self.runner, self.binner = plan, runner, binner or Binner()
        self.found: dict[Key, list[Result]] = defaultdict(list)
        self._announced: set[str] = set()

    @property
    def results(self) -> list[Result]:
        return [result for found in self.found.values() for result in found]

    def on_every_seed(self) -> list[Result]:
        def others(result: Result) -> list[Case]:
            if result.prevented:
                self._announce(result.message)
            first = len(self.found[result.key]) == 1 and result.measured
            return self._on(result.key, self._seeds(result)[1:]) if first else []

        self._run(self._firsts(), others, len(self.plan.seeds))
        self._sum_by_bins(self.found)
        return self.results

    def until_decided(self, stop_at_failure: bool = False) -> Comparison:
        self._run(self._firsts(), self._next_seeds, 1, stop_at_failure)
        if stop_at_failure and self._announced:
            failed = [key for key in self.found if self._surely_fails(key)]
            self.plan = self.plan.only(failed)
            self.found = {key: self.found[key] for key in failed}
        self._sum_by_bins(key for key in self.found if len(self.found[key]) > 1)
        return self.with_streams()

    def with_streams(self) -> Comparison:
        """Judge what has been fitted, and fit the open cases again on other random streams."""
        comparison = self._compared()
        for streams in () if self.plan.criteria.exact else STREAM_ROUNDS:
            changes = evidence.still_open(comparison.changes, self.plan.criteria)
            cases = [
                replace(case, stream=stream, time_one_row=False)
                for change in changes
                for case in self._on(change.key, change.seeds)
                for stream in streams
            ]
            if not cases:
                break
            self._run(cases, lambda result: [], 1)
            self._sum_by_bins(change.key for change in changes)
            comparison = self._compared()
        return comparison

    def _compared(self) -> Comparison:
        comparison = compare(self.plan.before, self.results, self.plan.criteria, self.plan.lacking)
        scored = {result.model for result in self.results if result.measured}
        for change in comparison.changes:
            change.detail = self.plan.lacking.get(change.key, change.detail)
            case = self.plan.cases.get(change.key)
            never = (
                change.detail and case and not case.model.framework and change.model not in scored
            )
            if never and change.verdict is Verdict.IDENTICAL:  # nothing guards this model
                change.verdict = Verdict.NOT_MEASURED
        return comparison

    def _run(
        self,
        cases: list[Case],
        then: Callable[[Result], list[Case]],
        fits_each: int,
        stop: bool = False,
    ) -> None:
        def noted(result: Result) -> Iterable[Case]:
            self.found[result.key].append(result)
            return then(result)

        for _ in self.runner.run(cases, noted, fits_each):
            if stop and self._announced:
                break

    def _firsts(self) -> list[Case]:
        return [
            first
            for case in in_order(self.plan.cases.values())
            for first in self._on(case.key, [self.plan.seeds[0] if case.rows else 0])
        ]

    def _on(self, key: Key, seeds: Sequence[int]) -> list[Case]:
        digests = {result.seed: result.data for result in self.plan.stored.get(key, ())}
        case = self.plan.cases[key]
        return [replace(case, seed=seed, expected_data=digests.get(seed, "")) for seed in seeds]

    def _seeds(self, first: Result) -> Sequence[int]:
        return (
            [first.seed] if first.probe else self.plan.seeds if first.rows else range(first.folds)
        )

    def _next_seeds(self, result: Result) -> list[Case]:
        key, found = result.key, self.found[result.key]
        stored = self.plan.stored.get(key, [])
        seeds = [old.seed for old in stored]
        if (len(found) <= MIN_SEEDS or not result.measured) and self._surely_fails(key):
            self._announce(case_line(triage(key, stored, found)), key.model)
            return []
        if not found[0].measured:
            return []
        if len(seeds) < 2:  # new, or fixed
            return self._on(key, self._seeds(result)[1:]) if len(found) == 1 else []
        if stored[0].data != found[0].data:
            return []
        # A first seed that is far worse needs only a few others to make it sure.
        few = len(seeds) > MIN_SEEDS and self._far_worse(key, found[:1])
        if len(found) == 1 and not self._unchanged(stored[0], result):
            return self._on(key, seeds[1 : MIN_SEEDS if few else None])
        return self._on(key, seeds[MIN_SEEDS:]) if few and len(found) == MIN_SEEDS else []

    def _unchanged(self, old: Result, new: Result) -> bool:
        """Whether one seed can speak for the others."""
        causes = Causes.between(old, new)
        # Each seed samples other rows of a table, and a rare one may be what breaks a model.
        sampled = new.rows and isinstance(self.plan.cases[new.key].source, Folded)
        rare_row = sampled and new.condition == CLEAN.name
        strict = self.plan.criteria.exact or self.plan.criteria.max_slowdown
        known = causes.known and self.plan.trusts_one_seed
        return known and not (causes or rare_row or strict) and old.predicts_as(new)

    def _far_worse(self, key: Key, found: list[Result]) -> bool:
        stored = {old.seed: old for old in self.plan.stored.get(key, []) if old.measured}
        comparable = all(
            new.measured and new.seed in stored and stored[new.seed].metric == new.metric != OUTPUT
            for new in found
        )
        if not comparable or len(stored) < MIN_SEEDS or not key.rows:  # slices need every fold
            return False
        noise = noise_bound(list(stored.values()))
        pairs = Pairs.of([stored[new.seed] for new in found], found)
        return evidence.far_worse(pairs, evidence.FAR, noise) == len(found)

    def _surely_fails(self, key: Key) -> bool:
        found = self.found[key]
        if not all(result.measured for result in found):
            return triage(key, self.plan.stored.get(key, []), found).verdict in REGRESSIONS
        return len(found) == MIN_SEEDS and self._far_worse(key, found)

    def _announce(self, line: str, topic: str = "") -> None:
        if (topic or line) not in self._announced:
            self._announced.add(topic or line)
            self.runner.progress.say(line)

    def _sum_by_bins(self, keys: Iterable[Key]) -> None:
        for key in list(keys):
            summed = partial(self.binner.summed, self.plan.cases[key], runner=self.runner)
            self.found[key] = [summed(result) for result in self.found[key]]
