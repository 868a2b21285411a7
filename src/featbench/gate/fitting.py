"""Running the gate's cases, with further fits only where the answer is still open."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from importlib import import_module
from threading import Thread

from ..comparison.decide import Verdict
from ..comparison.splits import FOLDS
from ..core import migrations
from ..core.case import CLEAN, Case
from ..core.result import Key, Result, by_case
from ..run.runner import Runner, in_order
from .causes import Causes
from .changes import REGRESSIONS
from .judging import Comparison, judge
from .plan import Plan
from .refresh.added_rows import measure_added_rows
from .summary import case_line
from .table_scoring import TableScorer, can_be_scored
from .triage import complete_streams, one_fit_is_enough

WORKER_START_SECONDS = 1  # at the least, for its imports
STREAM_ROUNDS = (1, 2), (3, 4)  # the further random streams that an open case is fitted on


class Fitting:
    """Fits a plan's cases, to record them or to judge them against its stored results."""

    def __init__(self, plan: Plan, runner: Runner, scorer: TableScorer | None = None) -> None:
        self.plan, self.runner, self.scorer = plan, runner, scorer or TableScorer()
        self.fits: dict[Key, list[Result]] = defaultdict(list)
        self._awaited: dict[Key, int] = dict.fromkeys(plan.cases, 1)  # fits that are under way
        # A check must split each table as its stored results did. A new record need not.
        self._ignores_stored_splits = False
        self._failed: list[Key] = []
        self._announced: set[str] = set()

    @property
    def results(self) -> list[Result]:
        return [result for fits in self.fits.values() for result in fits]

    def on_every_seed(self, start_all_workers: bool = True) -> list[Result]:
        """Fit each case on all its seeds or folds, unless the first gives no score.

        Without `start_all_workers`, a worker starts only once there is a fit for it.
        """
        self._ignores_stored_splits = True

        def other_seeds(result: Result) -> list[Case]:
            if result.prevented:
                self._announce(result.message)
            is_first = len(self.fits[result.key]) == 1 and result.measured
            return self._cases(result.key, self._seeds(result)[1:]) if is_first else []

        self._run(
            self._first_cases(), other_seeds, self._fits_expected() if start_all_workers else 1
        )
        return self.results

    def for_baseline(self) -> list[Result]:
        """Fit every seed, and add all the scores that a later check may be held to."""
        self.on_every_seed()
        tables = [
            (self.plan.cases[key], fits) for key, fits in self.fits.items() if can_be_scored(fits)
        ]
        self.scorer.score_for_baseline(tables, self.runner)
        return [result.without_rows() for result in self.results]

    def until_decided(self, stop_at_failure: bool = False) -> Comparison:
        """Fit what it takes to judge each case against the stored results."""
        # A preset that has not changed takes only one fit, and quick fits do not repay a worker.
        seconds = sum(fit.fit_seconds + fit.predict_seconds for fit in self.plan.before)
        is_long = seconds > WORKER_START_SECONDS and all(c.own for c in self.plan.cases.values())
        if not (is_long or self.runner.inline):  # a core is free for the statistics' slow import
            Thread(target=import_module, args=["scipy.special"]).start()
        fits_each = self._fits_expected() if is_long else 1
        self._run(self._first_cases(), self._after_fit, fits_each, stop_at_failure)
        if stop_at_failure and self._failed:
            self.plan = self.plan.only(self._failed)
            self.fits = {key: self.fits[key] for key in self._failed}
        for key, (first, *others) in self.fits.items():
            if self._has_added_rows(first):
                new_rows = measure_added_rows(self._cases(key, [0])[0], self.runner)
                self.fits[key] = [first.but(new_rows=new_rows), *others]
        return self._with_further_streams()

    def against_stored(self) -> Comparison:
        """Judge what `on_every_seed` has fitted."""
        for key in self.fits:
            self._score_table(key)
        return self._with_further_streams()

    def _fits_expected(self) -> int:
        """Guess how many fits each case will take."""
        is_sampled = any(case.rows for case in self.plan.cases.values())
        return len(self.plan.seeds) if is_sampled else FOLDS

    def _has_added_rows(self, first: Result) -> bool:
        """Tell whether a table has grown, on a case that can be compared and has no condition."""
        has_grown = first.row_change and first.row_change.added and first.measured
        is_clean = first.condition == CLEAN.name
        return bool(has_grown and is_clean and self.plan.stored[first.key][0].data == first.data)

    def _with_further_streams(self) -> Comparison:
        comparison = self._judged()
        for streams in () if self.plan.criteria.exact else STREAM_ROUNDS:
            still_open = [
                change
                for change in comparison.changes
                if change.needs_more_fits and not self.plan.cases[change.key].model.fitted
            ]
            if not still_open:
                break
            cases = [
                replace(case, stream=stream, time_one_row=False)
                for change in still_open
                for case in self._cases(change.key, [fit.seed for fit in change.old_fits])
                for stream in streams
            ]
            self._run(cases, lambda result: [])
            for change in still_open:
                self._score_table(change.key)
            comparison = self._judged()
        return comparison

    def _judged(self) -> Comparison:
        comparison = judge(self.plan.before, self.results, self.plan.criteria, self.plan.lacking)
        scored = {result.model for result in self.results if result.measured}
        for change in comparison.changes:
            change.detail = self.plan.lacking.get(change.key, change.detail)
            case = self.plan.cases.get(change.key)
            # A known break passes, unless it leaves one of the user's models with no score at all.
            unguarded = case and not case.model.framework and change.model not in scored
            if unguarded and change.detail and change.verdict is Verdict.IDENTICAL:
                change.verdict = Verdict.NOT_MEASURED
        return comparison

    def _run(
        self,
        cases: list[Case],
        next_cases: Callable[[Result], list[Case]],
        fits_each: int = 1,
        stop_at_failure: bool = False,
    ) -> None:
        def keep(result: Result) -> Iterable[Case]:
            self.fits[result.key] = by_case([*self.fits[result.key], result])[result.key]
            return next_cases(result)

        for _ in self.runner.run(cases, keep, fits_each):
            if stop_at_failure and self._failed:
                break

    def _first_cases(self) -> list[Case]:
        return [
            first
            for case in in_order(self.plan.cases.values())
            for first in self._cases(case.key, [self.plan.seeds[0] if case.rows else 0])
        ]

    def _cases(self, key: Key, seeds: Sequence[int]) -> list[Case]:
        """Return the case on each of these seeds, tied to the rows of its stored results."""
        case = self.plan.cases[key]
        is_free = self._ignores_stored_splits and not case.rows
        fits = [] if is_free else self.plan.stored.get(key, [])
        stored = {fit.seed: _lightened(fit, fits[0]) for fit in fits}
        return [replace(case, seed=seed, recorded=stored.get(seed)) for seed in seeds]

    def _seeds(self, first: Result) -> Sequence[int]:
        if first.probe:
            return [first.seed]
        return self.plan.seeds if first.rows else range(first.folds)

    def _after_fit(self, result: Result) -> list[Case]:
        """Return the fits that a first one calls for, and finish a case once it has them all."""
        key = result.key
        is_first = len(self.fits[key]) == 1
        following = self._cases(key, self._other_seeds(result)) if is_first else []
        self._awaited[key] += len(following) - 1
        if not self._awaited[key]:
            del self._awaited[key]
            self._score_table(key)
            if self._awaited:
                self._announce_if_failed(key)
        return following

    def _other_seeds(self, first: Result) -> Sequence[int]:
        stored = self.plan.stored.get(first.key, [])
        if not first.measured:
            return []
        if len(stored) < 2:  # the case is new, or had no score
            return self._seeds(first)[1:]
        if stored[0].data != first.data or self._speaks_for_all_seeds(stored[0], first):
            return []
        return [old.seed for old in stored[1:]]

    def _speaks_for_all_seeds(self, old: Result, new: Result) -> bool:
        strict = self.plan.criteria.exact or self.plan.criteria.max_slowdown
        ours = not self.plan.cases[new.key].own and one_fit_is_enough(new)
        return ours and not (strict or Causes.between(old, new)) and old.predicts_as(new)

    def _score_table(self, key: Key) -> None:
        """Add the scores by block and slice to both sides, if the verdict will need them."""
        old, fits = self.plan.stored.get(key, []), self.fits[key]
        first = [fit for fit in fits if not fit.stream]
        new = first + complete_streams(fits, first)
        if not can_be_scored(new) or (old and old[0].data != new[0].data):
            return
        (case,) = self._cases(key, [0])
        unchanged = len(old) == len(new) and all(map(Result.predicts_as, old, new))
        # A fitted model's score is not the mean of its batches, so it is always worked out.
        if unchanged and not case.model.fitted:
            fits[0] = fits[0].but(table=old[0].table)
            return
        self.scorer.score_pair(case, old, new, self.runner)
        fits[0] = new[0]

    def _announce_if_failed(self, key: Key) -> None:
        """Show a failure that is sure whatever the cases that are still running turn out to be."""
        stored, cases = self.plan.stored.get(key, []), len(self.plan.cases)
        for change in judge(stored, self.fits[key], self.plan.criteria, runs=cases).changes:
            if change.verdict in REGRESSIONS and not change.needs_more_fits:
                self._failed.append(key)
                self._announce(case_line(change), topic=key.model)

    def _announce(self, line: str, topic: str = "") -> None:
        if (topic or line) not in self._announced:
            self._announced.add(topic or line)
            self.runner.progress.say(line)


def _lightened(stored: Result, first: Result) -> Result:
    """Keep what says which rows a stored result used, since a worker needs no more of it."""
    record = migrations.table_record(first)
    return stored.without_rows().but(table=None, parameters={}, versions={}, table_record=record)
