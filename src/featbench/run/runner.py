"""Turning cases into results, wherever the fits happen."""

import queue
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

from ..core.case import Case
from ..core.errors import BadInput, require_between
from ..core.result import Result
from . import pickling, standby
from .executors import ErrorHandler, Executor, InlineExecutor, ProcessExecutor
from .memory import GB, usable_memory
from .pool import WorkerSetup
from .progress import Progress
from .stack import Stack

MAX_JOBS = 512
WORKER_BYTES = 1.5 * GB  # what a TensorFlow worker needs, with room to spare
PROGRESS_SECONDS = 0.5  # the longest wait between two updates of the progress

T = TypeVar("T")


@dataclass(frozen=True)
class Workers:
    """The user's choices of where to fit, and under what limits. docs/workers.md explains each."""

    jobs: int | None = None  # 0 fits in this process; None and -1 choose by cores and memory
    timeout: float | None = None  # in seconds, for one fit
    memory: float | None = None  # in GB, for all of a machine's workers together
    scheduler: str | None = None  # the address of a Dask scheduler
    require: bool = False  # fail, instead of skipping, where a framework is not installed
    debug: bool = False  # fit in this process, and open the debugger where a model fails
    progress: Progress = field(default_factory=Progress)

    def __post_init__(self) -> None:
        if self.jobs is not None:
            require_between("the number of jobs", self.jobs, -1, MAX_JOBS)
        for name, value in (("timeout", self.timeout), ("memory", self.memory)):
            if value is not None and not 0.1 <= value <= 1e6:
                raise BadInput(f"--{name} is {value:g}, should be from 0.1 to 1,000,000")


def default_jobs(memory: float | None = None) -> int:
    """Return one worker for each core that we may use, or as many as fit in `memory` bytes."""
    from joblib import cpu_count

    fit_in_memory = int((memory or usable_memory()) // WORKER_BYTES)
    return max(1, min(int(cpu_count()), fit_in_memory))


class Runner:
    """Runs cases. Its workers start when first needed, and stop when the `with` block ends.

    `shared` holds data that many cases use, by token, so that each worker receives it only once.
    `on_error` is called with a model's exception, but only for fits in this process. With
    `keeps_workers`, a block that ends well leaves its workers on standby for the next such runner.
    """

    def __init__(
        self,
        workers: Workers,
        stack: Stack = Stack(),  # noqa: B008
        shared: Mapping[str, object] | None = None,
        on_error: ErrorHandler | None = None,
        keeps_workers: bool = False,
    ) -> None:
        self.workers, self.progress = workers, workers.progress
        self.results: list[Result] = []  # all that have arrived, without what they hold by row
        self._stack, self._shared = stack, shared or {}
        self._on_error = on_error or (_open_debugger if workers.debug else None)
        self._executor: Executor | None = None
        self._keeps_workers = keeps_workers
        self._surroundings: object = None  # in which the workers started

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *details: object) -> None:
        if self._keeps_workers and not error and isinstance(self._executor, ProcessExecutor):
            standby.keep(self._executor, self._surroundings)
            self._executor = None
        self.close()

    def close(self) -> None:
        """Stop the workers. They start again if the runner is given more work."""
        executor, self._executor = self._executor, None
        self.progress.close()
        if executor:
            executor.close()

    @property
    def inline(self) -> bool:
        """Whether the user asked for fits in this process."""
        return self.workers.jobs == 0 or self.workers.debug

    @property
    def parallelism(self) -> int:
        """Roughly how many calls can run at once. An executor keeps one slot for waiting."""
        return max(1, self._started_executor().slots - 1)

    def call(self, function: Callable[[], T]) -> T:
        """Call a function where the cases run, on the same stack, and return its result."""
        return self._started_executor().call(function)

    def call_all(self, functions: Sequence[Callable[[], T]]) -> list[T]:
        """Call several functions where the cases run, as many at once as there are workers."""
        if not functions:
            return []
        executor = self._started_executor()
        if executor.slots == 1:
            return [executor.call(function) for function in functions]
        waiters = ThreadPoolExecutor(executor.slots)
        try:
            return list(waiters.map(executor.call, functions))
        finally:  # without waiting, so that Ctrl-C need not outlast the calls
            waiters.shutdown(wait=False, cancel_futures=True)

    def run(
        self,
        cases: Iterable[Case],
        then: Callable[[Result], Iterable[Case]] = lambda result: (),
        fits_each: int = 1,
    ) -> Iterator[Result]:
        """Run the cases, and yield each result as it arrives.

        `then` is called with each result, and returns follow-up cases, which go to the front of
        the queue. `fits_each` is how many fits each of `cases` is expected to lead to, itself
        included. It serves to estimate the progress, and to start workers before they are needed.
        """
        waiting = deque((case, fits_each) for case in cases)
        running: dict[Future[Result], tuple[Case, int]] = {}
        finished: queue.SimpleQueue[Future[Result]] = queue.SimpleQueue()
        fits_done, fits_total = 0, fits_each * len(waiting)
        cost_done, cost_total = 0.0, sum(case.cost * fits_each for case, _ in waiting)
        is_starting = True
        while waiting or running:
            executor = self._started_executor()
            while waiting and len(running) < executor.slots:
                case, expected_fits = waiting.popleft()
                future = executor.submit(case)
                running[future] = case, expected_fits
                future.add_done_callback(finished.put)
            if is_starting:  # idle workers can import while the first fits run
                expected = [case for case, _ in running.values()] * (fits_each - 1)
                self.prepare(expected[: max(0, self.parallelism - len(running))])
                is_starting = False
            self.progress.update(cost_done, cost_total, f"{fits_done:,} of {fits_total:,} fits")
            try:
                future = finished.get(timeout=PROGRESS_SECONDS)
            except queue.Empty:
                continue
            result = future.result()
            case, expected_fits = running.pop(future)
            if result.status == "skipped" and self.workers.require:
                raise BadInput(f"{result.message} (--require)")
            self.results.append(result.without_rows())
            follow_ups = list(then(result))
            waiting.extendleft((follow_up, 1) for follow_up in reversed(follow_ups))

            fits_done += 1
            cost_done += case.cost
            # In the totals, the real follow-ups take the place of those that were expected.
            expected_follow_ups = expected_fits - 1
            follow_up_cost = sum(follow_up.cost for follow_up in follow_ups)
            fits_total += len(follow_ups) - expected_follow_ups
            cost_total += follow_up_cost - case.cost * expected_follow_ups
            yield result

    def prepare(self, cases: Sequence[Case]) -> None:
        """Have a local worker do the imports for each of these cases, without waiting for that."""
        if isinstance(executor := self._started_executor(), ProcessExecutor):
            for case in cases:
                executor.prepare(case)

    def _started_executor(self) -> Executor:
        if self._executor is None:
            self._executor = self._new_executor()
        return self._executor

    def _new_executor(self) -> Executor:
        workers = self.workers
        if self.inline and not workers.scheduler:
            return InlineExecutor(self._stack, self._shared, self._on_error)
        memory = None if workers.memory is None else workers.memory * GB
        setup = WorkerSetup(self._stack, workers.timeout, memory, pickling.dumps(self._shared))
        if workers.scheduler:
            from .cluster import DaskExecutor

            return DaskExecutor(workers.scheduler, setup)
        jobs = default_jobs(memory) if workers.jobs in (None, -1) else workers.jobs or 1
        if not self._keeps_workers:
            return ProcessExecutor(jobs, setup)
        self._surroundings = standby.surroundings(jobs, setup)
        return standby.take(jobs, setup)


def on_seeds(cases: Iterable[Case], seeds: list[int], runner: Runner) -> Iterator[Result]:
    """Run each case on the first seed, and on the other seeds only if that one gives a score."""
    by_key = {case.key: case for case in cases}

    def on_other_seeds(result: Result) -> list[Case]:
        if result.status == "refused":
            raise BadInput(result.message)
        if not result.measured or result.seed != seeds[0]:
            return []
        return [replace(by_key[result.key], seed=seed) for seed in seeds[1:]]

    on_first_seed = [replace(case, seed=seeds[0]) for case in by_key.values()]
    return runner.run(on_first_seed, on_other_seeds, len(seeds))


def in_order(cases: Iterable[Case]) -> list[Case]:
    """Sort cases into the order in which they should run.

    One case for each of the user's own models and data sets goes first, so that a mistake in them
    shows at once. The rest go slowest first, so that the workers finish at about the same time.
    """
    slowest_first = sorted(cases, key=lambda case: -case.cost)
    representatives: dict[tuple[str, str | None], Case] = {}
    for case in slowest_first:
        if case.own:
            own_data = case.feature if case.source.own else None
            representatives.setdefault((case.model.name, own_data), case)
    first = set(representatives.values())
    return sorted(slowest_first, key=lambda case: case not in first)


def _open_debugger(error: BaseException) -> None:
    import pdb

    print(f"{type(error).__name__}: {error}")
    pdb.post_mortem(error.__traceback__)
